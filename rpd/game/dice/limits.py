"""Size limits for rolls. An expression that would not terminate is rejected before evaluation."""

from itertools import pairwise

from rpd.errors import Invalid, TooLarge
from rpd.game.dice.syntax_tree import DiceGroup

MAX_NOTATION_CHARS = 500
MAX_NESTING_DEPTH = 20
MAX_THROWS = 1_000
MAX_SIDES = 1_000_000
MAX_TOTAL = 10**15  # Below JavaScript's `Number.MAX_SAFE_INTEGER`.


def validate_limit(amount: float, limit: int, unit: str) -> None:
    if amount > limit:
        raise TooLarge("dice_too_large", f"A roll may have at most {limit:,} {unit}. Make it smaller.")


def validate_throw_count(throw_count: float) -> None:
    validate_limit(throw_count, MAX_THROWS, "dice, counting repeats and likely rerolls and explosions")


def compute_expected_throws(group: DiceGroup) -> float:
    """Return the mean number of throws for `group`, ignoring modifiers that apply only once."""
    terminal_ranges = [face_range for face_range in _split_face_ranges(group) if group.is_final_face(face_range.start)]
    if group.explosion and not group.explosion.once:
        terminal_ranges = [
            face_range for face_range in terminal_ranges if face_range.start not in group.explosion.faces
        ]
    if not terminal_ranges:
        raise Invalid(
            "endless_dice",
            f"{group.notation} would never stop: every face is rerolled or explodes. "
            "Leave at least one face that does neither.",
        )
    return group.count * len(group.faces) / sum(map(len, terminal_ranges))


def _split_face_ranges(group: DiceGroup) -> list[range]:
    """Partition the faces into ranges that the modifiers treat identically, so that the cost is independent of the side
    count.
    """
    conditions = [group.faces, *group.reroll, *([group.explosion.faces] if group.explosion else [])]
    edges = {edge for faces in conditions for edge in (faces.start, faces.stop)}
    boundaries = sorted(edge for edge in edges if group.faces.start <= edge <= group.faces.stop)
    return [range(start, stop) for start, stop in pairwise(boundaries)]
