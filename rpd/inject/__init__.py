"""Hooks that inject campaign context into the system prompt and into each turn."""
