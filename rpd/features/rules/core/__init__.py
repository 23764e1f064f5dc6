"""The system-independent core. It performs no I/O and imports no ruleset."""
