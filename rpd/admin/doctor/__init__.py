"""Diagnostic checks of everything that a game depends on."""
