"""Verifies claims about dice, success and attacks. Each function returns what is wrong, or None."""

from rpd.features.narration_check.claims import Claim
from rpd.features.narration_check.evidence import Attempt, Evidence
from rpd.features.narration_check.language import extract_keywords, matches_filter
from rpd.text import truncate_text

MAX_RESULT_TOKENS = 200
NO_ROLL = "Nothing was rolled this turn. Make the roll with a tool call, or narrate without it."


def verify_dice(claim: Claim, evidence: Evidence) -> str | None:
    is_other_roller = claim.subjects and not set(claim.subjects) & set(evidence.index.party)
    if (is_other_roller and not evidence.roll_texts) or matches_filter("other_dice", claim.sentence):
        return None
    if "ambiguous" in claim.groups and claim.number in evidence.roll_parameters:
        return None
    face = int(claim.groups.get("face", claim.number))
    # A roll whose faces are unknown, such as a number from a range, has only a total.
    faces = evidence.faces if face == claim.number and "face" in claim.groups else evidence.rolled_numbers
    if claim.number in evidence.rolled_numbers and face in (faces or evidence.totals):
        return None
    return describe_results(evidence, f"No roll gave {face if claim.number in faces else claim.number}.")


def verify_outcome(claim: Claim, evidence: Evidence) -> str | None:
    is_success = claim.kind == "success"
    attempts = _select_attempts(claim, evidence)
    if task := claim.groups.get("task"):
        attempts = [attempt for attempt in attempts if extract_keywords(task) & extract_keywords(attempt.description)]
    if any(attempt.is_success == is_success for attempt in attempts):
        return None
    # The DM may disguise the outcome of a secret roll. A free-form attack may be a foe's, which the subject evades.
    if any(not (attempt.is_secret or (attempt.is_attack and claim.subjects)) for attempt in attempts):
        return describe_results(evidence, f"The roll was a {'failure' if is_success else 'success'}.")
    return NO_ROLL if "test" in claim.groups and not (evidence.rolled_numbers or evidence.attempts) else None


def verify_attack(claim: Claim, evidence: Evidence) -> str | None:
    is_hit = claim.kind == "hit"
    attacks = [attempt for attempt in _select_attempts(claim, evidence) if attempt.is_attack]
    attacks = [attack for attack in attacks if attack.target in claim.targets] or attacks
    matching = [attack for attack in attacks if attack.is_success == is_hit]
    if matching and "critical" in claim.groups and all(attack.is_critical is False for attack in matching):
        return describe_results(evidence, "No hit was critical.")
    if matching or not attacks or (is_hit and any(map(evidence.has_damage_without_attack, claim.targets))):
        return None
    return describe_results(evidence, f"The attack {'missed' if is_hit else 'hit'}.")


def _select_attempts(claim: Claim, evidence: Evidence) -> list[Attempt]:
    """Return the attempts of the claim's subject. An attempt with no known actor counts as the party's."""
    if not claim.subjects:
        return evidence.attempts
    return [
        attempt for attempt in evidence.attempts if set(attempt.actors or evidence.index.party) & set(claim.subjects)
    ]


def describe_results(evidence: Evidence, error: str) -> str:
    if not (evidence.roll_texts or evidence.attempts):
        return NO_ROLL
    results = truncate_text("; ".join(evidence.roll_texts), MAX_RESULT_TOKENS)
    return f"{error} This turn's results stand: {results}"
