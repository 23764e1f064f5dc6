"""Parses one dice group with its modifiers, such as `4d6r1kh3`."""

from dataclasses import replace

from rpd.game.dice.limits import MAX_SIDES, MAX_TOTAL, validate_limit
from rpd.game.dice.scanner import DiceScanner
from rpd.game.dice.syntax_tree import DiceGroup, DiceSelection, Explosion

FATE_FACES = range(-1, 2)
COMPARISON = "[<>]=?|[=≤≥]"


def parse_group(scanner: DiceScanner) -> DiceGroup | None:
    start = scanner.position
    match = scanner.consume_pattern(r"([0-9]*)\s*d\s*([0-9]+|%|f)")
    if not match:
        return None
    group = DiceGroup("", int(match[1] or 1), _parse_faces(match[2]))
    while modified := _parse_modifier(scanner, group):
        group = modified
    if not group.faces:
        raise scanner.build_error("a die needs at least one side.")
    if group.kept_count < 1:
        raise scanner.build_error("it leaves no dice to count. Roll and keep at least one.")
    if group.failure is not None and group.success is None:
        raise scanner.build_error("failures are taken from a count of successes, as in 6d10>=8f1.")
    if group.minimum is not None and group.maximum is not None and group.minimum > group.maximum:
        raise scanner.build_error("its min is above its max.")
    return replace(group, notation=scanner.get_text_since(start).replace("df", "dF"))


def _parse_faces(sides: str) -> range:
    if sides == "f":
        return FATE_FACES
    side_count = 100 if sides == "%" else int(sides)
    validate_limit(side_count, MAX_SIDES, "sides to a die")
    return range(1, side_count + 1)


def _parse_modifier(scanner: DiceScanner, group: DiceGroup) -> DiceGroup | None:
    for parser in (_parse_reroll, _parse_explosion, _parse_bound, _parse_success_count, _parse_selection):
        if modified := parser(scanner, group):
            return modified
    return None


def _parse_reroll(scanner: DiceScanner, group: DiceGroup) -> DiceGroup | None:
    if scanner.consume_pattern("ro"):
        return replace(group, reroll_once=(*group.reroll_once, _parse_condition(scanner, group.faces[:1])))
    if scanner.consume_pattern("rr?"):
        return replace(group, reroll=(*group.reroll, _parse_condition(scanner, group.faces[:1])))
    return None


def _parse_explosion(scanner: DiceScanner, group: DiceGroup) -> DiceGroup | None:
    # `x` means explode in Foundry and multiply in rule books. In `3d6 x 10` it is left to be parsed as an operator.
    match = scanner.consume_pattern(r"![!po]?|xo|x(?!\s*[0-9(d])")
    if not match:
        _reject_ambiguous_x(scanner, group)
        return None
    _reject_duplicate_modifier(scanner, group.explosion)
    kind = match[0].strip()[1:]
    faces = _parse_condition(scanner, group.faces[-1:])
    explosion = Explosion(faces, once=kind == "o", compounds=kind == "!", penetrates=kind == "p")
    return replace(group, explosion=explosion)


def _reject_ambiguous_x(scanner: DiceScanner, group: DiceGroup) -> None:
    start = scanner.position
    if (match := scanner.consume_pattern(r"(?<!\s)x([0-9]+)")) and int(match[1]) in group.faces:
        face = match[1]
        raise scanner.build_error(f"x{face} has two meanings. Write *{face} to multiply or !{face} to explode.")
    scanner.position = start


def _parse_bound(scanner: DiceScanner, group: DiceGroup) -> DiceGroup | None:
    if bound := scanner.consume_pattern(r"min?\s*([0-9]+)"):
        _reject_duplicate_modifier(scanner, group.minimum)
        return replace(group, minimum=int(bound[1]))
    if bound := scanner.consume_pattern(r"max?\s*([0-9]+)"):
        _reject_duplicate_modifier(scanner, group.maximum)
        return replace(group, maximum=int(bound[1]))
    return None


def _parse_success_count(scanner: DiceScanner, group: DiceGroup) -> DiceGroup | None:
    if scanner.consume_pattern(f"cs|(?={COMPARISON})"):
        _reject_duplicate_modifier(scanner, group.success)
        return replace(group, success=_parse_condition(scanner, group.faces[-1:]))
    if scanner.consume_pattern("d?f"):
        _reject_duplicate_modifier(scanner, group.failure)
        return replace(group, failure=_parse_condition(scanner, group.faces[:1]))
    return None


def _parse_selection(scanner: DiceScanner, group: DiceGroup) -> DiceGroup | None:
    # A bare `d` must not follow whitespace, because "8d6 d4" is more likely a missing plus than a drop modifier.
    match = scanner.consume_pattern(r"(k[hl]?|d[hl]|(?<!\s)d(?=[0-9]))([0-9]*)")
    if not match:
        return None
    selection = DiceSelection(match[1][0] == "k", match[1] in ("k", "kh", "dh"), int(match[2] or 1))
    return replace(group, selections=(*group.selections, selection))


def _parse_condition(scanner: DiceScanner, default: range) -> range:
    """Return the range of values that match a condition such as `>=8` or `1`, or `default` if there is none."""
    condition = scanner.consume_pattern(rf"({COMPARISON})\s*(-?[0-9]+)|(?<!\s)([0-9]+)")
    if not condition:
        if scanner.consume_pattern(COMPARISON):
            raise scanner.build_error("a comparison needs a number, as in 6d10>=8.")
        return default
    value = int(condition[2] or condition[3])
    match condition[1]:
        case "<":
            return range(-MAX_TOTAL, value)
        case "<=" | "≤":
            return range(-MAX_TOTAL, value + 1)
        case ">":
            return range(value + 1, MAX_TOTAL)
        case ">=" | "≥":
            return range(value, MAX_TOTAL)
    return range(value, value + 1)


def _reject_duplicate_modifier(scanner: DiceScanner, previous_value: object) -> None:
    if previous_value is not None:
        raise scanner.build_error("it repeats a modifier. Give each one once.")
