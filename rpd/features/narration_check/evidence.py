"""What a turn's results and the game state establish, in one form for free-form and ruleset campaigns."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from rpd.features.narration_check.creatures import Creature, CreatureIndex, find_currency, is_money
from rpd.features.narration_check.language import PLACEHOLDER, matches_filter, normalize_text
from rpd.game.state.facts import DERIVED_STATE
from rpd.loop.events import ToolAnswered, UserOperationEvent
from rpd.tools.roll_tools import is_roll

type Result = ToolAnswered | UserOperationEvent

COPPER_VALUES = frozendict(gold=100, silver=10, copper=1)
_DICE_TOOL_NAME = re.compile("roll|dice")
_NUMBER = re.compile(r"\d{1,9}")


@dataclass(frozen=True)
class Attempt:
    """A check, a save or an attack."""

    is_success: bool
    actors: list[Creature]
    """Empty if the actor is unknown."""
    description: str = ""
    target: Creature | None = None
    is_attack: bool = False
    is_critical: bool | None = None
    is_secret: bool = False


class Evidence:
    def __init__(self, index: CreatureIndex, results: Iterable[Result]) -> None:
        self.index = index
        self.faces: set[float] = set()
        self.totals: set[float] = set()
        self.roll_parameters: set[float] = set()
        """The target, margin and modifier of each roll."""
        self.roll_texts: list[str] = []
        self.roll_reasons: list[str] = []
        self.attempts: list[Attempt] = []
        self.changes = defaultdict[tuple[Creature, str], list[float]](list)
        """Signed amounts in order, by creature and by `hit_points` or currency. A ruleset's money is in `copper`."""
        self.unknown_changes: set[tuple[Creature, str]] = set()
        """The keys of `changes` that also changed by an amount that no result states."""
        self.statuses: dict[Creature, str] = {}
        """`down` or `death`, for each creature that a ruleset reported so."""
        self.has_engine_results = False
        for result in results:
            self._add_result(result)

    @property
    def rolled_numbers(self) -> set[float]:
        return self.faces | self.totals

    def add_reported_rolls(self, text: str) -> None:
        """Accept every number in `text` as a roll."""
        self.faces.update(extract_numbers(text))

    def has_damage_without_attack(self, creature: Creature) -> bool:
        """Return whether `creature` took damage that no hit explains, as from a spell that needs no attack roll."""
        was_hit = any(attempt.target is creature and attempt.is_success for attempt in self.attempts)
        return self.has_engine_results and not was_hit and min(self.changes.get((creature, "hit_points"), [0])) < 0

    def _add_result(self, result: Result) -> None:
        value = result.value or {}
        if is_roll(result.tool, result.value):
            for outcome in value.get("rolls") or [value]:
                self._add_roll(outcome, value)
            self.totals.add(value.get("total", 0))
        elif _DICE_TOOL_NAME.search(result.tool):
            self.add_reported_rolls(str(value))
        for change in value.get("changed", ()) if result.tool == "rp_state" else ():
            self._add_state_change(change)
        for engine_result in results if isinstance(results := value.get("results"), list) else ():
            if isinstance(engine_result, Mapping) and "facts" in engine_result:
                self._add_engine_result(engine_result)
        for record in (change.value for change in result.changes if change.collection == DERIVED_STATE):
            if record and record["what"] == "counter" and (creature := self.index.find_creature(record["whose"])):
                key = creature, "copper" if is_money("counter", record["name"]) else "hit_points"
                if key not in self.changes:
                    self.unknown_changes.add(key)

    def _add_roll(self, outcome: Mapping[str, Any], value: Mapping[str, Any]) -> None:
        reason = value.get("reason", "")
        self.roll_reasons.append(reason)
        self.roll_texts.append(f"{reason}: {outcome['text']}" if reason else outcome["text"])
        self.totals.add(outcome.get("total", 0))
        if isinstance(target := value.get("target"), int | float):
            self.roll_parameters.update((target, abs(outcome.get("total", 0) - target)))
        for group in outcome.get("groups", ()):
            self.roll_parameters.update(abs(outcome.get("total", 0) - die["value"]) for die in group["dice"])
            self.faces.update(face for die in group["dice"] for face in (die["value"], *die.get("faces", ())))
            self.totals.add(sum(die["value"] for die in group["dice"]))
        if "success" in outcome:
            first_name = PLACEHOLDER.match(self.index.replace_names(normalize_text(reason).removeprefix("the ")))
            actors = self.index.resolve_placeholder(first_name and first_name[0])
            is_attack, is_secret = matches_filter("attack_reason", reason), bool(value.get("secret"))
            self.attempts.append(Attempt(outcome["success"], actors, reason, is_attack=is_attack, is_secret=is_secret))

    def _add_state_change(self, change: Mapping[str, Any]) -> None:
        if not (creature := self.index.find_creature(change["whose"])):
            return
        if change["what"] == "counter" and matches_filter("hit_point_counter", change["name"]):
            key = creature, "hit_points"
        elif is_money(change["what"], change["name"]):
            key = creature, find_currency(change["name"]) or "any"
        else:
            return
        if change["old"] is None and change["what"] == "counter":
            self.unknown_changes.add(key)
        else:
            self.changes[key].append((change["new"] or 0) - (change["old"] or 0))

    def _add_engine_result(self, result: Mapping[str, Any]) -> None:
        self.has_engine_results = True
        self.roll_texts += result["lines"]
        self.roll_parameters.update(extract_numbers(" ".join(result["lines"])))
        for roll in result["rolls"]:
            self.faces.update(face for _sides, face in roll["dice"])
            self.totals.update((roll["total"], sum(face for _sides, face in roll["dice"])))
        for fact in result["facts"]:
            self._add_fact(fact)

    def _add_fact(self, fact: Mapping[str, Any]) -> None:
        actor, target = (self.index.find_creature(fact.get(role) or "\0") for role in ("actor", "target"))
        actors = [actor or Creature(fact.get("actor") or "")]
        self.totals.add(fact.get("total") or 0)
        match fact["kind"]:
            case "attack":
                self.attempts.append(Attempt(fact["hit"], actors, "", target, True, fact.get("critical")))
            case "check" | "save" | "push" if fact.get("success") is not None:
                description = f"{fact.get('label') or fact.get('rating') or ''} {fact['kind']}"
                self.attempts.append(Attempt(fact["success"], actors, description))
            case "contest":
                self.attempts.append(Attempt(fact["winner"] == fact["actor"], actors))
            case "damage" if target:
                self.changes[target, "hit_points"].append(-fact["amount"])
            case "healing" | "heal" if target:
                self.changes[target, "hit_points"].append(fact["amount"])
            case "money" if actor:
                self.changes[actor, "copper"].append(fact["amount"])
            case "down" | "death" if target:
                self.statuses[target] = fact["kind"]


def extract_numbers(text: str) -> list[int]:
    return [int(number) for number in _NUMBER.findall(text)]
