"""The pure functions and types of the map. They do no I/O."""
