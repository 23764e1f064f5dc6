"""The game state: a flat set of facts, each of which is stored, changed and hidden independently."""
