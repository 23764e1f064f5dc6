"""Verifies individual rolls and accumulates the results."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rpd.errors import RpdError
from rpd.features.dice_audit.recorded_roll import RecordedRoll
from rpd.features.dice_audit.secret_index import DiceSecretIndex
from rpd.formats.bundle_manifest import BundleDiceSecret
from rpd.loop.tools import Actor, Outcome, ToolValue
from rpd.text import truncate_text
from rpd.tools.dice_sequence import DICE_SEQUENCE, DiceSequence
from rpd.tools.rolling import REQUESTED_DICE

MAX_EXCERPT_TOKENS = 40
SECRET_WITHHELD_REASON = "a backup withheld its secret"
CHOICES_MISSING_REASON = "the list that it chose from is not in this file"


class RollVerificationError(Exception):
    """The message is displayed after a prefix such as `Turn 3: `."""


class DiceAudit:
    def __init__(self, closed_secrets: Sequence[BundleDiceSecret]) -> None:
        self.secret_index = DiceSecretIndex(closed_secrets)
        self.problems: list[tuple[int, str]] = []
        self.turns_by_secret: defaultdict[bytes, list[int]] = defaultdict(list)
        """For each secret, the turn of each roll verified with it."""
        self.unchecked_turns: defaultdict[str, list[int]] = defaultdict(list)
        """The turns of unverifiable rolls, by reason."""
        self.seeded_count = 0
        self.branch_counts: Counter[str] = Counter()
        """The number of branch events, by `reason`."""

    @property
    def verified_count(self) -> int:
        return self.seeded_count + sum(map(len, self.turns_by_secret.values()))

    @contextmanager
    def capture_errors(self, turn: int) -> Iterator[None]:
        """Record errors as problems of `turn`. A tampered roll can have any invalid value or structure."""
        try:
            yield
        except RollVerificationError as error:
            self.problems.append((turn, str(error)))
        except RpdError, LookupError, TypeError, ValueError, AttributeError, ArithmeticError:
            self.problems.append((turn, "a roll is not one that rpd could have made"))

    async def verify_roll(self, roll: RecordedRoll, seq: int) -> Outcome | None:
        """Return the recomputed outcome of `roll`, or None if it cannot be recomputed."""
        is_seeded = bool(roll.value.get("seeded"))
        secret = b"" if is_seeded else self.secret_index.find_secret(seq)
        if secret is None:
            raise RollVerificationError("the secret of a roll is missing")
        if roll.arguments is None or not (is_seeded or secret):
            self.unchecked_turns[CHOICES_MISSING_REASON if roll.arguments is None else SECRET_WITHHELD_REASON].append(
                roll.turn
            )
            return None
        outcome = await roll.compute_outcome(secret)
        _assert_same_result(roll, outcome)
        if is_seeded:
            self.seeded_count += 1
        else:
            self.turns_by_secret[secret].append(roll.turn)
        return outcome

    def verify_sequence(self, value: ToolValue, turn: int, actor: Actor, position: int, seq: int) -> None:
        """Verify the dice sequence in `value`, and that each `dice` list in it is a contiguous part of the sequence."""
        secret = self.secret_index.find_secret(seq)
        if secret is None:
            raise RollVerificationError("the secret of a roll is missing")
        if not secret:
            self.unchecked_turns[SECRET_WITHHELD_REASON].append(turn)
            return
        sequence = DiceSequence(secret, turn, actor, position)
        generator = sequence.create_generator()
        dice = [(sides, generator.randbelow(sides) + 1) for sides, _ in value[DICE_SEQUENCE]["faces"]]
        if sequence.build_record(dice) != value[DICE_SEQUENCE]:
            raise RollVerificationError("the dice of a batch of actions were edited or moved")
        sequence_text = _format_dice(dice)
        if any(_format_dice(part) not in sequence_text for part in _iter_dice_lists(value)):
            raise RollVerificationError("a roll differs from the dice of its batch of actions")
        self.turns_by_secret[secret].append(turn)


def _format_dice(dice: Iterable[Sequence[int]]) -> str:
    return "".join(f"({sides} {face})" for sides, face in dice)


def _iter_dice_lists(value: Any) -> Iterator[list[list[int]]]:
    match value:
        case {"dice": [[_, _], *_] as dice}:
            yield dice
        case dict() | list():
            for item in value.values() if isinstance(value, dict) else value:
                yield from _iter_dice_lists(item)


def _assert_same_result(roll: RecordedRoll, outcome: Outcome) -> None:
    recorded, recomputed = roll.value, outcome.value
    if recorded.get("position") != recomputed.get("position"):
        raise RollVerificationError(
            f"a roll is at position {recorded.get('position')} and not {recomputed.get('position')}, "
            "so it was moved, or one before it was removed"
        )
    names = sorted((recorded.keys() | recomputed.keys()) - {"by", REQUESTED_DICE})
    if differing_fields := [name for name in names if recorded.get(name) != recomputed.get(name)]:
        expected_text = truncate_text(recomputed["text"], MAX_EXCERPT_TOKENS)
        raise RollVerificationError(
            f"a roll was edited ({', '.join(differing_fields)}). The dice give {expected_text!r}"
        )
