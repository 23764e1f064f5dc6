"""Compares the outcome that prose implies, such as a lock that clicks open, with this turn's rolls."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from rpd.features.narration_check.claims import get_clause_prefix, is_factual
from rpd.features.narration_check.evidence import Attempt, Evidence
from rpd.features.narration_check.language import Language, get_groups, normalize_text
from rpd.features.narration_check.roll_claims import describe_results

LOOKAHEAD_SENTENCES = 2
"""How many later sentences can cancel a false outcome by narrating the true one: a lock holds, and then opens."""


@dataclass(frozen=True)
class FalseOutcome:
    attempt: Attempt
    sentence: str
    sentence_index: int


class ImpliedOutcomeChecker:
    def __init__(self, evidence: Evidence, player_input: str) -> None:
        self._evidence = evidence
        self._player_input = player_input
        self._narrated: set[int] = set()
        """The ids of the attempts whose true outcome was narrated. Later sentences describe other events."""
        self._tasks: dict[Language, list[tuple[Mapping[str, Any], list[Attempt]]]] = {}
        """The tasks that this turn rolled for, each with its attempts."""
        self._sentence_count = 0
        self.false_outcome: FalseOutcome | None = None

    @property
    def is_confirmed(self) -> bool:
        """Whether no later sentence can cancel `false_outcome`."""
        outcome = self.false_outcome
        return outcome is not None and self._sentence_count - outcome.sentence_index >= LOOKAHEAD_SENTENCES

    def add_sentence(self, sentence: str, text: str, language: Language) -> None:
        """Set or cancel `false_outcome`. `text` is the rewritten `sentence`."""
        self._sentence_count += 1
        contradicted: list[Attempt] = []
        for match, is_success, attempts in self._iter_cues(text, language):
            if matching := [attempt for attempt in attempts if attempt.is_success == is_success]:
                self._narrated.update(map(id, matching))
            elif not language.get_filter("concession").search(text, match.end()):
                contradicted += attempts
        if self.false_outcome and id(self.false_outcome.attempt) in self._narrated:
            self.false_outcome = None
        attempt = next((each for each in contradicted if id(each) not in self._narrated and not each.is_secret), None)
        if attempt and not self.false_outcome and is_factual(text, language):
            self.false_outcome = FalseOutcome(attempt, sentence, self._sentence_count)

    def describe_error(self, attempt: Attempt) -> str:
        if attempt.is_attack:
            return describe_results(self._evidence, f"The attack {'hit' if attempt.is_success else 'missed'}.")
        return describe_results(self._evidence, f"The roll was a {'success' if attempt.is_success else 'failure'}.")

    def _iter_cues(self, text: str, language: Language) -> Iterator[tuple[re.Match[str], bool, list[Attempt]]]:
        """Yield each cue in `text`, whether it implies success, and the attempts that it may describe."""
        if language not in self._tasks:
            self._tasks[language] = [
                (task, attempts)
                for task in language.tasks
                if (attempts := [each for each in self._evidence.attempts if self._is_task(each, task, language)])
            ]
        for task, attempts in self._tasks[language]:
            for outcome in ("success", "failure"):
                for match in filter(None, (language.get_pattern(source).search(text) for source in task[outcome])):
                    if not language.get_filter("unreal").search(get_clause_prefix(match)):
                        groups = _find_roles(match, task, language)
                        yield match, outcome == "success", self._select_attempts(attempts, groups)

    def _is_task(self, attempt: Attempt, task: Mapping[str, str], language: Language) -> bool:
        if attempt.is_attack or "reason" not in task:
            return attempt.is_attack and "reason" not in task
        # A ruleset names only the skill, so the player's message says what the only roll was for.
        is_only_engine_roll = self._evidence.has_engine_results and len(self._evidence.attempts) == 1
        description = f"{attempt.description} {self._player_input if is_only_engine_roll else ''}"
        return bool(language.get_pattern(task["reason"]).search(normalize_text(description)))

    def _select_attempts(self, attempts: list[Attempt], groups: Mapping[str, str]) -> list[Attempt]:
        """Keep the attempts that fit the groups `who` and `target`. One with no known actor counts as the party's."""
        index = self._evidence.index
        targets = set(index.resolve_placeholder(groups.get("target")))
        subjects = set(index.resolve_placeholder(groups.get("who")))
        is_harmed = any(self._evidence.has_damage_without_attack(target) for target in targets)
        return [
            attempt
            for attempt in attempts
            if (actors := set(attempt.actors or index.party))
            and (not subjects or actors & subjects)
            and (not targets or (attempt.target in targets if attempt.target else not actors & targets))
            and not is_harmed
        ]


def _find_roles(match: re.Match[str], task: Mapping[str, str], language: Language) -> dict[str, str]:
    """Return the groups of `match`. If it names no creature, use the last match of the task's `actor` up to its end."""
    if (groups := get_groups(match)) or "actor" not in task:
        return groups
    actors = list(language.get_pattern(task["actor"]).finditer(match.string))
    preceding = [actor for actor in actors if actor.start() < match.end()]
    return get_groups((preceding or actors)[-1]) if actors else {}
