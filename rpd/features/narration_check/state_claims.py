"""Verifies claims about hit points, money and death. Each function returns what is wrong, or None.

A quantity that the state does not track is never contradicted.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate

from rpd.features.narration_check.claims import Claim
from rpd.features.narration_check.creatures import Creature, find_currency
from rpd.features.narration_check.evidence import COPPER_VALUES, Evidence, extract_numbers
from rpd.features.narration_check.language import matches_filter
from rpd.game.state.facts import Fact

ADVICE = "If it happens, make the tool call that records it first. Otherwise narrate what is on record."


def verify_hit_point_change(claim: Claim, evidence: Evidence) -> str | None:
    tracked = [creature for creature in claim.subjects if creature.is_tracked]
    creatures = tracked or evidence.index.creatures
    if any(_is_amount_supported(claim, creature, evidence) for creature in creatures):
        return None
    amounts = [amount for creature in creatures for amount in list_amounts(claim, creature, evidence)]
    if not tracked:
        was_rolled = any(matches_filter(f"{claim.kind}_reason", reason) for reason in evidence.roll_reasons)
        names_tracked_foe = any(foe.is_tracked and foe not in evidence.index.party for foe in claim.mentions)
        is_known = amounts and (evidence.has_engine_results or claim.kind == "healing" or not claim.subjects)
        hits_party = "hazard" in claim.groups and any(member.is_tracked for member in evidence.index.party)
        is_checkable = was_rolled or is_known or hits_party or (claim.kind == "damage" and names_tracked_foe)
        if claim.number in evidence.rolled_numbers or not is_checkable:
            return None
    recorded = _format_amounts(amounts) if amounts else "none"
    return f"The {claim.kind} on record this turn is {recorded}, not {claim.number}. {_describe(tracked)}{ADVICE}"


def list_amounts(claim: Claim, creature: Creature, evidence: Evidence) -> list[float]:
    """Return the damage or healing, whichever `claim` states, that `creature` received this turn."""
    sign = -1 if claim.kind == "damage" else 1
    return [sign * change for change in evidence.changes.get((creature, "hit_points"), ()) if sign * change > 0]


def verify_hit_points(claim: Claim, evidence: Evidence) -> str | None:
    maximum = int(claim.groups["max"]) if "max" in claim.groups else None
    creatures = claim.subjects or [
        creature for creature in evidence.index.creatures if creature.hit_points and creature.hit_points.max == maximum
    ]
    if not (claim.subjects or (creatures and maximum)):
        creatures = [] if "unattributed" in claim.groups else evidence.index.party
    counters = [(creature, creature.hit_points) for creature in creatures if creature.hit_points]
    for creature, counter in counters:
        # A fight is narrated in order, so the value after any of this turn's changes is true.
        # The initial value is true only in a sentence that also states the current one.
        start_index = 0 if counter.value in extract_numbers(claim.sentence) else 1
        changes = evidence.changes.get((creature, "hit_points"), [])[start_index:]
        if claim.number in _list_values(counter, changes) and maximum in (None, counter.max or maximum):
            return None
    return f"{_describe(creatures)}{ADVICE}" if counters else None


def verify_hit_point_figure(claim: Claim, evidence: Evidence) -> str | None:
    """Verify a number of hit points whose role is unknown: it must be some value, maximum, change or roll."""
    has_untracked_mention = any(not creature.hit_points for creature in claim.mentions if creature.name)
    if has_untracked_mention or not (claim.mentions or evidence.changes):
        return None
    figures = evidence.rolled_numbers
    for creature in evidence.index.creatures:
        if (creature, "hit_points") in evidence.unknown_changes:
            return None
        changes = evidence.changes.get((creature, "hit_points"), [])
        figures.update(map(abs, _list_sums(changes)))
        if counter := creature.hit_points:
            figures.update(_list_values(counter, changes), [counter.max or 0])
    tracked = [creature for creature in claim.mentions or evidence.index.party if creature.hit_points]
    if claim.number in figures or not tracked:
        return None
    return f"No hit point value or change on record is {claim.number}. {_describe(tracked)}{ADVICE}"


def verify_money_figure(claim: Claim, evidence: Evidence) -> str | None:
    """Verify an amount of the party's money whose role is unknown: it must be a gain, a payment or a balance."""
    kinds = ("money_gain", "money_loss", "money_balance")
    if not all(verify_money(replace(claim, kind=kind), evidence) for kind in kinds):
        return None
    return f"No gain, payment or balance on record is {claim.number}. {_describe(evidence.index.party)}{ADVICE}"


def verify_money(claim: Claim, evidence: Evidence) -> str | None:
    currency = find_currency(claim.groups["unit"]) or "any"
    owners = claim.subjects or evidence.index.party
    if set(owners) & set(evidence.index.party):  # The party may share a purse.
        owners = evidence.index.party
    purses = [
        (owner, name, fact)
        for owner in owners
        for name, fact in owner.money.items()
        if currency == name or "any" in (currency, name) or (owner, "copper") in evidence.changes
    ]
    if not purses:
        return None
    if claim.kind == "money_balance":
        balances = [fact.value for _, _, fact in purses]
        if set(balances) & set(extract_numbers(claim.sentence)):  # The sentence may also state the initial balance.
            balances += [fact.value - sum(evidence.changes.get((owner, name), ())) for owner, name, fact in purses]
        if any(claim.number in (balance, int(balance)) for balance in (*balances, sum(balances[: len(purses)]))):
            return None
        return f"{_describe(owners)}{ADVICE}"
    sign, amounts = 1 if claim.kind == "money_gain" else -1, list[float]()
    for owner in owners:
        for name in {*owner.money, "copper"}:
            if (owner, name) in evidence.unknown_changes:
                return None
            rate = COPPER_VALUES[name] / COPPER_VALUES[currency] if "any" not in (name, currency) else 1
            amounts += [sign * change * rate for change in evidence.changes.get((owner, name), ()) if sign * change > 0]
    numbers = _list_derived_amounts(claim)
    if any(_matches_money(number, currency, amount) for amount in _list_sums(amounts) for number in numbers):
        return None
    direction, recorded = "gained" if sign > 0 else "spent", _format_amounts(amounts) if amounts else "none"
    return f"The money {direction} this turn is {recorded}, not {claim.number}. {_describe(owners)}{ADVICE}"


def verify_death(claim: Claim, evidence: Evidence) -> str | None:
    if not claim.subjects or not all(_is_alive(creature, evidence) for creature in claim.subjects):
        return None
    names = ", ".join(creature.name for creature in claim.subjects if creature.name)
    return f"{names or 'The character'} is not dead. {_describe(claim.subjects)}{ADVICE}"


def verify_survival(claim: Claim, evidence: Evidence) -> str | None:
    """A death in this turn contradicts nothing, because the sentence may describe an earlier moment of the turn."""
    for creature in claim.subjects:
        if not creature.is_marked_dead or len(evidence.changes.get((creature, "hit_points"), ())) > 1:
            return None
    return f"{claim.subjects[0].name} is dead. Narrate what is on record." if claim.subjects else None


def format_counters(facts: Iterable[Fact]) -> str:
    return ", ".join(
        f"{fact.whose} {fact.name} {fact.value:g}{f'/{fact.max:g}' if fact.max else ''}".strip() for fact in facts
    )


def list_counters(creatures: Iterable[Creature]) -> list[Fact]:
    return [fact for creature in creatures for fact in (creature.hit_points, *creature.money.values()) if fact]


def _is_amount_supported(claim: Claim, creature: Creature, evidence: Evidence) -> bool:
    amounts, counter = list_amounts(claim, creature, evidence), creature.hit_points
    if (creature, "hit_points") in evidence.unknown_changes or claim.number in _list_sums(amounts):
        return True
    if not amounts:
        return claim.number == 0
    was_rolled = claim.number in evidence.totals
    is_clamped = counter and (counter.value <= 0 if claim.kind == "damage" else counter.value == counter.max)
    if claim.number > sum(amounts):
        return bool(is_clamped) and (was_rolled or not (evidence.roll_texts or evidence.has_engine_results))
    return was_rolled and not evidence.has_engine_results  # One call may record the sum of several rolls.


def _is_alive(creature: Creature, evidence: Evidence) -> bool:
    status = evidence.statuses.get(creature)
    if status == "death" or creature.is_marked_dead:
        return False
    if status == "down":
        return creature in evidence.index.party
    return creature.hit_points.value > 0 if creature.hit_points else creature.has_health_band


def _list_derived_amounts(claim: Claim) -> set[int]:
    """Return the claimed number, and its sum, difference and product with each other number of the sentence.

    These are the totals of an itemised bill, a payment with change, and a unit price.
    """
    number, numbers = claim.number, extract_numbers(claim.sentence)
    others = [other for index, other in enumerate(numbers) if other != number or number in numbers[:index]]
    derived = (amount for other in others for amount in (number + other, abs(number - other), number * other))
    return {number, sum(numbers), *filter(None, derived)}


def _matches_money(number: int, currency: str, amount: float) -> bool:
    """`amount` may have a remainder in smaller coins, and an unspecified coin may be any of a ruleset's."""
    rates = COPPER_VALUES.values() if currency == "any" else (1,)
    return any(number == int(amount / rate + 1e-9) for rate in rates)


def _list_values(counter: Fact, changes: Sequence[float]) -> list[float]:
    """Return the value of `counter` now, and before each of its latest `changes`."""
    return [max(counter.value - total, 0) for total in accumulate(reversed(changes), initial=0)]


def _list_sums(amounts: Sequence[float]) -> set[float]:
    """Return the sum of every run of consecutive `amounts`."""
    return {total for start in range(len(amounts)) for total in accumulate(amounts[start:])}


def _format_amounts(amounts: Iterable[float]) -> str:
    return " and ".join(f"{amount:g}" for amount in amounts)


def _describe(creatures: Sequence[Creature]) -> str:
    bands = (f"{creature.name} is {creature.status.strip()}" for creature in creatures if creature.has_health_band)
    text = ", ".join(filter(None, [format_counters(list_counters(creatures)), *bands]))
    return f"On record: {text}. " if text else ""
