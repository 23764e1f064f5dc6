"""Multiplayer sessions: seats, per-viewer visibility and rounds."""
