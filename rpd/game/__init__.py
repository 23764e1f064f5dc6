"""Game rules as pure functions, with no I/O."""
