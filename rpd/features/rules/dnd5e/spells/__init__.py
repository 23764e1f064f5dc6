"""Spells and casting."""
