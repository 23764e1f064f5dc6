"""The tools that models and users call."""
