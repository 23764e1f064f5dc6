"""Live sessions: the manager, turn scheduler, updates, timeline and extension registry."""
