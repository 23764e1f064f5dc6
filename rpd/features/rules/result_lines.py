"""Converts the public facts of a result to translatable lines, with one line for each action."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rpd.sessions.display_blocks import NoteBlock, TerminalLine, TextBlock
from rpd.web.assets import WebAssets
from rpd.web.i18n import load_translator

type Fact = Mapping[str, Any]
type Roll = Mapping[str, Any]

_ASSETS = (WebAssets(__name__.rpartition(".")[0]),)
_CONSEQUENCE_KINDS = frozenset({"damage", "down", "death", "effect", "save"})
"""The facts that continue a line without repeating the name of the creature that it affected last."""
_OUTCOME_KINDS = _CONSEQUENCE_KINDS | {"healing", "effect_ended", "stable"}
"""The facts that continue the line of a spell or a feature, whichever creature they affect."""
_ZERO_HIT_POINTS_EFFECT = "0 hit points"
_KIND_ALIASES = frozendict(heal="healing", condition_added="effect", condition_removed="effect_ended")
_STATUS_KINDS = frozendict(dying="down", dead="death", stable="stable", fled="fled", active="recovered")
_FIELD_ALIASES = frozendict(rating="label", condition="name", item="name", resource="name")
"""The names that TOML rulesets use, mapped to those of the messages."""


@dataclass(frozen=True)
class ResultLine(TextBlock):
    template = "rules/result_lines.html"

    rolls: tuple[Roll, ...] = ()
    is_critical: bool = False
    casualties: tuple[NoteBlock, ...] = ()
    """A phrase for each creature that dropped or died, which stays visible when the line is collapsed."""
    is_footer: bool = False
    """Whether it is exempt from collapsing."""
    translations: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """Those of a TOML ruleset, by language code and English text."""

    def format_terminal_lines(self) -> list[TerminalLine]:
        return [(f"◆ {self.text}", "bold yellow" if self.is_critical else "cyan")]


@dataclass
class _FactGroup:
    """The facts of one line."""

    facts: list[Fact] = field(default_factory=list)
    phrases: list[NoteBlock] = field(default_factory=list)
    rolls: list[Roll] = field(default_factory=list)

    def add_fact(self, fact: Fact, section: str) -> None:
        if not (section == "more" and self._is_implied(fact)):
            self.phrases += _build_phrases(fact, section)
        self.facts.append(fact)

    def _is_implied(self, fact: Fact) -> bool:
        """Return whether `fact` is an effect of dropping to 0 hit points, or of the spell that was just named."""
        has_dropped = any(other["kind"] == "down" and other["target"] == fact.get("target") for other in self.facts)
        return fact["kind"] == "effect" and (has_dropped or fact["name"] == self.facts[-1].get("name"))

    def select_section(self, fact: Fact) -> str | None:
        """Return the locale table with which `fact` continues this line, or None if it starts another."""
        first, kind = self.facts[0], fact["kind"]
        if fact.get("label") == "death save":
            return None
        if kind in _CONSEQUENCE_KINDS and _get_subject(fact) == _get_subject(self.facts[-1]):
            return "more"
        if first["kind"] not in ("cast", "use"):
            return None
        if kind == "attack" and fact["actor"] == first["actor"]:
            return "more"
        if kind in ("cast", "use") and first["kind"] == "cast" and self.facts[-1]["kind"] in ("cast", "use"):
            return "line"  # A reaction interrupts the spell, whose outcomes follow.
        return "line" if kind in _OUTCOME_KINDS else None

    def to_line(self) -> ResultLine:
        casualties = (fact for fact in self.facts if fact["kind"] in ("down", "death"))
        return build_line(
            self.phrases,
            rolls=tuple(self.rolls),
            is_critical=any(fact.get("critical") and fact.get("hit") for fact in self.facts),
            casualties=tuple(_build_phrases(fact, "line")[0] for fact in casualties),
        )


def build_result_lines(result: Mapping[str, Any]) -> list[ResultLine]:
    """Return the engine's own public lines if `result` has no fact, or a fact that has no message."""
    rolls = [roll for roll in result["rolls"] if roll["label"] != "initiative" or result["type"] == "check"]
    try:
        groups = _group_facts(_merge_damage(_iter_normalized_facts(result["facts"])))
        if groups or result["type"] in ("start", "add", "end", "end_turn"):
            _assign_rolls(groups, rolls)
            return [*_build_initiative_lines(result), *(group.to_line() for group in groups)]
    except KeyError:
        pass
    return [
        ResultLine(text, rolls=() if index else tuple(result["rolls"])) for index, text in enumerate(result["lines"])
    ]


def build_line(phrases: Sequence[NoteBlock], **fields: Any) -> ResultLine:
    """Raises `KeyError` if a phrase has no message, or lacks one of its parameters."""
    translate = load_translator("en", _ASSETS)
    text = " · ".join(translate(phrase.message_key, **phrase.parameters) for phrase in phrases)
    return ResultLine(text, tuple(phrases), **fields)


def _build_initiative_lines(result: Mapping[str, Any]) -> list[ResultLine]:
    rolls = tuple(roll for roll in result["rolls"] if roll["label"] == "initiative")
    return [build_line([NoteBlock("rules.line.encounter_started")], rolls=rolls)] if result["type"] == "start" else []


def _iter_normalized_facts(facts: Sequence[Fact]) -> Iterator[Fact]:
    """Yield each fact with its `index`, in one vocabulary. An attack absorbs the checks that decided it."""
    checks: list[Fact] = []
    for index, raw_fact in enumerate(facts):
        fact = {_FIELD_ALIASES.get(name, name): value for name, value in raw_fact.items()}
        fact["index"] = index
        kind = fact["kind"]
        fact["kind"] = _STATUS_KINDS[fact["status"]] if kind == "status" else _KIND_ALIASES.get(kind, kind)
        if kind == "use" and _is_cast_of(fact, facts[index + 1 : index + 2]):
            continue
        if kind in ("effect", "effect_ended") and fact["name"] == _ZERO_HIT_POINTS_EFFECT:
            continue
        if "outcome" in fact:
            checks.append(fact)
            continue
        if kind == "attack":
            fact |= {"checks": [check for check in checks if check["actor"] in (fact["actor"], fact["target"])]}
        yield from (check for check in checks if check not in fact.get("checks", ()))
        yield fact
        checks = []
    yield from checks


def _merge_damage(facts: Iterable[Fact]) -> list[Fact]:
    """Sum consecutive damage of the same types to one target, such as the darts of Magic Missile."""
    merged: list[Fact] = []
    for fact in facts:
        keys = ("kind", "actor", "target", "types")
        if fact["kind"] == "damage" and merged and all(fact.get(key) == merged[-1].get(key) for key in keys):
            merged.append({**fact, "amount": merged.pop()["amount"] + fact["amount"]})
        else:
            merged.append(fact)
    return merged


def _is_cast_of(use: Fact, next_facts: Sequence[Fact]) -> bool:
    """A reaction spell is reported both as the use of a reaction and as a cast."""
    return any(fact["kind"] == "cast" and fact["name"] == use["name"] for fact in next_facts)


def _group_facts(facts: Iterable[Fact]) -> list[_FactGroup]:
    groups: list[_FactGroup] = []
    for fact in facts:
        if not (section := groups[-1].select_section(fact) if groups else None):
            groups.append(_FactGroup())
        groups[-1].add_fact(fact, section or "line")
    return groups


def _assign_rolls(groups: Sequence[_FactGroup], rolls: Iterable[Roll]) -> None:
    """A roll belongs to the line of the first later fact that names its creature, or else of the last earlier one."""
    for roll in rolls:
        candidates = [
            (group, fact["index"] >= roll["fact_index"])
            for group in groups
            for fact in group.facts
            if roll["actor"] in (fact.get("actor"), fact.get("target"))
        ]
        fallback = [group for group, _ in candidates] or groups
        for group in [group for group, is_later in candidates if is_later][:1] or fallback[-1:]:
            group.rolls.append(roll)


def _get_subject(fact: Fact) -> str | None:
    return fact.get("target") or fact.get("actor")


def _build_phrases(fact: Fact, section: str) -> list[NoteBlock]:
    parameters = {name: value for name, value in fact.items() if type(value) in (str, int) and name != "index"}
    key, total_key = str(parameters.pop("kind")), "total"
    match key:
        case "attack":
            key = ("critical" if fact.get("critical") else "hit") if fact["hit"] else "miss"
            total_key = "attack_total"
        case "check" if "outcome" in fact:
            key = "outcome"
        case "check" | "save" if fact.get("success") is not None:
            key += "_success" if fact["success"] else "_failure"
        case "damage" if not fact["amount"]:
            key = "no_damage"
        case "damage":
            parameters["types"] = "/".join(filter(None, fact.get("types", ())))
            key = "typed_damage" if parameters["types"] else key
        case "item":
            key, parameters["quantity"] = "item_gained" if fact["quantity"] > 0 else "item_lost", abs(fact["quantity"])
        case "rest":
            key = f"{fact['rest']}_rest"
    phrases = [NoteBlock(f"rules.{section}.{key}", parameters)]
    if fact.get("total") is not None:
        phrases.append(NoteBlock(f"rules.more.{total_key}", {"total": fact["total"]}))
    for check in fact.get("checks", ()):
        if "total" in check:
            phrases.append(NoteBlock("rules.more.rating", {"label": check["label"], "total": check["total"]}))
    return phrases
