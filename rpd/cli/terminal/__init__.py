"""Terminal input and output for commands. Imported lazily."""
