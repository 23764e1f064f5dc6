"""Scripted playtests: games run through the real daemon, with scripted model replies."""

SUFFIXES = (".playtest.yaml", ".playtest.yml")
