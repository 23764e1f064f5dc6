"""The agent loop: turns, steps, hooks and compaction. It has no role-play logic."""
