"""The `SentenceChecker` of a narration."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from rpd.features.narration_check import roll_claims, state_claims
from rpd.features.narration_check.claims import QUOTATION, Claim, extract_claims, rewrite_sentence
from rpd.features.narration_check.creatures import Creature, CreatureIndex
from rpd.features.narration_check.evidence import Evidence, Result
from rpd.features.narration_check.implied_outcomes import ImpliedOutcomeChecker
from rpd.features.narration_check.language import (
    YOU,
    Language,
    detect_language,
    extract_keywords,
    matches_filter,
    normalize_text,
)
from rpd.features.narration_check.repetition import RepetitionDetector
from rpd.game.state.facts import Fact
from rpd.loop.events import Catch
from rpd.text import truncate_text

MAX_QUOTED_TOKENS = 80
MIN_ECHOED_FRACTION = 0.5
"""A line is the player's own if their message contains this part of its keywords."""
VERIFIERS: frozendict[str, tuple[str, Callable[[Claim, Evidence], str | None]]] = frozendict(
    dice=("dice", roll_claims.verify_dice),
    success=("outcome", roll_claims.verify_outcome),
    failure=("outcome", roll_claims.verify_outcome),
    hit=("attack", roll_claims.verify_attack),
    miss=("attack", roll_claims.verify_attack),
    damage=("damage", state_claims.verify_hit_point_change),
    healing=("healing", state_claims.verify_hit_point_change),
    hit_points=("hit_points", state_claims.verify_hit_points),
    money_gain=("money", state_claims.verify_money),
    money_loss=("money", state_claims.verify_money),
    money_balance=("money", state_claims.verify_money),
    hit_point_figure=("hit_points", state_claims.verify_hit_point_figure),
    money_figure=("money", state_claims.verify_money_figure),
    death=("death", state_claims.verify_death),
    survival=("death", state_claims.verify_survival),
)
"""The catch category and the verifier, by the kind of claim."""


@dataclass(frozen=True)
class TurnContext:
    """The functions are called only if a sentence needs them."""

    player_input: str
    results: Sequence[Result]
    previous_reply: str
    excluded_topics: Sequence[str]
    load_creatures: Callable[[], CreatureIndex]
    load_earlier_numbers: Callable[[], set[int]]
    """Returns the numbers in the results of the preceding turns."""
    load_public_record: Callable[[], tuple[list[str], list[Fact]]]
    """Returns the rolls of this turn and the party's counters that the turn's audience may see."""

    @cached_property
    def evidence(self) -> Evidence:
        evidence = Evidence(self.load_creatures(), self.results)
        if matches_filter("reported_roll", self.player_input):
            evidence.add_reported_rolls(self.player_input)
        return evidence

    @cached_property
    def topic_keywords(self) -> list[tuple[str, set[str]]]:
        return [(topic, keywords) for topic in self.excluded_topics if (keywords := extract_keywords(topic))]


class NarrationChecker:
    def __init__(self, context: TurnContext) -> None:
        self._context = context
        self._repetition = RepetitionDetector(context.previous_reply)
        self._previous_text = ""
        self._partial_sums = Counter[tuple[Creature, str]]()
        self._partial_catches: dict[tuple[Creature, str], Catch] = {}
        """The catches that later sentences can cancel, by narrating the rest of a recorded amount."""

    @property
    def is_undecided(self) -> bool:
        has_false_outcome = self._implied_outcomes and self._implied_outcomes.false_outcome
        return self._repetition.is_copying or bool(self._partial_catches or has_false_outcome)

    def check_sentence(self, sentence: str) -> Catch | None:
        text = normalize_text(sentence)
        language = detect_language(text)
        if (error := self._repetition.add_sentence(sentence)) and not self._is_requested("repeat_request"):
            return self._build_catch("repetition", sentence, error, language)
        if error := self._find_excluded_topic(text):
            return self._build_catch("topic", sentence, error, language)
        previous_text, self._previous_text = self._previous_text, text
        kinds = language.list_triggered_kinds(text)
        if not self._context.results:  # Only a recorded attack contradicts a hit or a miss.
            kinds = [kind for kind in kinds if kind not in ("hit", "miss")]
        if not (kinds or self._implied_outcomes):
            return None
        rewritten = rewrite_sentence(text, previous_text, language, self._context.evidence.index)
        claims = extract_claims(rewritten, kinds, language, self._context.evidence.index)
        if catch := self._check_claims(claims, sentence, text, language):
            return catch
        if not self._implied_outcomes:
            return None
        self._implied_outcomes.add_sentence(sentence, rewritten, language)
        return self._build_outcome_catch() if self._implied_outcomes.is_confirmed else None

    def finish_response(self) -> Catch | None:
        return next(iter(self._partial_catches.values()), None) or self._build_outcome_catch()

    def can_show_fragment(self, fragment: str) -> bool:
        checker = NarrationChecker(self._context)
        return not (matches_filter("fragment", fragment) or checker.check_sentence(fragment) or checker.is_undecided)

    @cached_property
    def _implied_outcomes(self) -> ImpliedOutcomeChecker | None:
        context = self._context
        if not (context.results and context.evidence.attempts) or self._is_requested("recap_request"):
            return None
        return ImpliedOutcomeChecker(context.evidence, context.player_input)

    def _build_outcome_catch(self) -> Catch | None:
        if not (self._implied_outcomes and (outcome := self._implied_outcomes.false_outcome)):
            return None
        category = "attack" if outcome.attempt.is_attack else "outcome"
        error = self._implied_outcomes.describe_error(outcome.attempt)
        return self._build_catch(category, outcome.sentence, error, detect_language(normalize_text(outcome.sentence)))

    def _check_claims(self, claims: Iterable[Claim], sentence: str, text: str, language: Language) -> Catch | None:
        evidence = self._context.evidence
        for claim in claims:
            if claim.kind == "speech":
                category, error = "speech", self._verify_speech(claim, text)
            else:
                category, verify = VERIFIERS[claim.kind]
                error = verify(claim, evidence)
            if error and not self._is_recap(claim):
                catch = self._build_catch(category, sentence, error, language)
                if not self._defer_partial_amount(claim, catch):
                    return catch
        return None

    def _defer_partial_amount(self, claim: Claim, catch: Catch) -> bool:
        """Return whether `claim` may be one of several hits or heals that were recorded as one sum."""
        evidence = self._context.evidence
        if claim.kind not in ("damage", "healing") or evidence.has_engine_results:
            return False
        for creature in claim.subjects or evidence.index.creatures:
            key, total = (creature, claim.kind), sum(state_claims.list_amounts(claim, creature, evidence))
            if self._partial_sums[key] + claim.number <= total:
                self._partial_sums[key] += claim.number
                self._partial_catches.setdefault(key, catch)
                if self._partial_sums[key] == total:
                    del self._partial_catches[key]
                return True
        return False

    def _is_recap(self, claim: Claim) -> bool:
        if claim.kind in ("hit_points", "money_balance"):
            return False
        if self._is_requested("recap_request"):
            return True
        return claim.is_past_tense and "number" in claim.groups and claim.number in self._context.load_earlier_numbers()

    def _verify_speech(self, claim: Claim, text: str) -> str | None:
        if claim.groups["who"] != YOU and not all(creature.is_player for creature in claim.subjects):
            return None
        keywords = extract_keywords(" ".join(QUOTATION.findall(text)))
        if len(keywords & extract_keywords(self._context.player_input)) >= MIN_ECHOED_FRACTION * len(keywords):
            return None
        return "It puts words in the mouth of a player's character. Only that player decides what they say."

    def _find_excluded_topic(self, text: str) -> str | None:
        for topic, keywords in self._context.topic_keywords:
            if all(keyword in text for keyword in keywords) and (
                not topic.isascii() or keywords <= extract_keywords(text)
            ):
                was_raised = keywords <= extract_keywords(self._context.player_input)
                if not (was_raised and matches_filter("acknowledgement", text)):
                    return f"The table has ruled out this topic: {topic}. Leave it out entirely."
        return None

    def _is_requested(self, filter_name: str) -> bool:
        return matches_filter(filter_name, self._context.player_input)

    def _build_catch(self, category: str, sentence: str, error: str, language: Language) -> Catch:
        rolls, counters = self._context.load_public_record()
        record = ""
        if category in ("dice", "outcome", "attack"):
            record = "; ".join(rolls)
        elif category not in ("repetition", "topic", "speech"):
            record = state_claims.format_counters(counters)
        text = truncate_text(sentence.strip(), MAX_QUOTED_TOKENS)
        return Catch(category, text, error, language.format_fallback(record))
