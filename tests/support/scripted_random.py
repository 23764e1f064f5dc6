"""A `DeterministicRandom` whose results the test specifies."""

from rpd.game.deterministic_random import DeterministicRandom


class ScriptedRandom(DeterministicRandom):
    """Returns `faces` in order, where 1 is a die's lowest face."""

    def __init__(self, *faces):
        self.remaining_faces = list(faces)

    def randbelow(self, limit):
        face = self.remaining_faces.pop(0)
        assert 1 <= face <= limit
        return face - 1
