"""Plays the scenes of `rpd.features.model_benchmark` against a real model, and scores each turn."""
