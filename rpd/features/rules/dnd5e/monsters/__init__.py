"""Monsters, their tactics and their experience value."""
