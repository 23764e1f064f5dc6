"""Edits a mutable copy of the state, so that a rejected edit has no effect."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from rpd.errors import Conflict, Invalid, NotFound, TooLarge
from rpd.game.names import normalize_name
from rpd.game.state.facts import MAX_FACTS, PRESENCE_KINDS, SHEET_KINDS, Fact, FactKind, GameState
from rpd.game.state.rendering import format_fact, format_list

HiddenUpdate = bool | None
"""None preserves a fact's visibility."""
BoundUpdate = float | Literal[""] | None
"""None preserves a counter's bound, and "" removes it."""


class StateEditor:
    def __init__(self, state: GameState) -> None:
        self.initial_state = state
        self._roster = state.roster
        self._facts = dict(state.facts)
        self._names = {fact.character_id: fact.whose for fact in self._facts.values()}
        self._owner_visibility: dict[str, bool] = {}
        """By character id: True if this edit hides the character, False if it reveals them."""
        self._overdrafts: list[tuple[Fact, float]] = []
        """Each counter that was decreased below its minimum, with the requested value."""
        self.notes: list[str] = []
        """Warnings for the caller about effects that the changes do not show."""

    def build_state(self) -> GameState:
        """Return the new state. Raise `Conflict` if the edit overdraws a counter and adds an item."""
        self._check_overdrafts()
        self._store_owner_visibility()
        return GameState(self._facts, self._roster)

    def build_fact(self, kind: FactKind, value: Any = True, name: str = "", owner_name: str = "") -> Fact:
        if not owner_name:
            return Fact(kind, value, name)
        id, canonical_name = self._roster.resolve_name(owner_name)
        if id not in self._roster.by_id:
            canonical_name = self._names.get(id) or self._register_name(id, owner_name)
        return Fact(kind, value, name, canonical_name, id)

    def put_fact(self, fact: Fact, hidden: HiddenUpdate = None) -> None:
        """Store `fact`, or remove it if its value is empty."""
        old = self._facts.get(fact.key)
        if fact.value == "":
            self._facts.pop(fact.key, None)
            return
        if old is None and len(self._facts) >= MAX_FACTS:
            raise TooLarge("state_too_large", f"The state holds at most {MAX_FACTS:,} facts. Clear some.")
        owner_hidden = old is not None and old.owner_hidden and hidden is not False
        if hidden is False and fact.what in (*PRESENCE_KINDS, "party"):
            self._owner_visibility[fact.character_id] = False
        if hidden is None:
            hidden = old.hidden if old else fact.what == "flag"
            hidden |= old is None and fact.what == "party" and self._is_owner_hidden(fact)
        name = old.name if old else fact.name
        self._facts[fact.key] = replace(fact, name=name, hidden=hidden, owner_hidden=owner_hidden)

    def replace_list(self, template: Fact, entries: Sequence[tuple[Fact, HiddenUpdate]], hidden: HiddenUpdate) -> None:
        """Replace the list that `template` belongs to.

        If `hidden` is not None, replace only the facts with that visibility.
        """
        new_keys = {fact.key for fact, _ in entries}
        for old in self.list_facts(template):
            was_hidden = self.initial_state.is_hidden(old) if old.what in PRESENCE_KINDS else old.hidden
            if old.key not in new_keys and hidden in (None, was_hidden):
                del self._facts[old.key]
        for fact, entry_hidden in entries:
            self.put_fact(fact, hidden if entry_hidden is None else entry_hidden)

    def join_party(self, owner_name: str, hidden: HiddenUpdate, *, update_visibility: bool) -> None:
        """Add `owner_name` to the party. An existing member's visibility changes only with `update_visibility`."""
        member = self.build_fact("party", owner_name=owner_name)
        if update_visibility or member.key not in self._facts:
            self.put_fact(member, hidden if update_visibility or not self.is_player(member) else None)

    def set_owner_visibility(self, owned: Fact, hidden: HiddenUpdate) -> None:
        """Hides or reveals the character that `owned` belongs to."""
        if hidden is None:
            return
        if not hidden and self._is_owner_hidden(owned):
            for kind in PRESENCE_KINDS:
                if entry := self._facts.get(Fact(kind, character_id=owned.character_id).key):
                    self.put_fact(entry, False)
        self._owner_visibility[owned.character_id] = hidden

    def has_public_facts(self, character_id: str) -> bool:
        return any(fact.character_id == character_id and not fact.hidden for fact in self._facts.values())

    def remove_sheet(self, owner_name: str) -> None:
        id = self.build_fact("party", owner_name=owner_name).character_id
        sheet = [fact for fact in self._facts.values() if fact.character_id == id and fact.what in SHEET_KINDS]
        if not sheet:
            owners = {fact.whose: None for fact in self._facts.values() if fact.what in SHEET_KINDS}
            raise NotFound("row_not_found", f"{owner_name} has no row. There are rows for: {format_list(owners)}.")
        for fact in sheet:
            del self._facts[fact.key]

    def adjust_counter(
        self, counter: Fact, add: float, spend: float, bounds: tuple[BoundUpdate, BoundUpdate], hidden: HiddenUpdate
    ) -> None:
        """Applies `add` and `spend` to `counter.value` or, if that is None, to the stored value.

        `add` is clamped to the bounds. `spend` raises `Conflict` below `min`, or below 0 without a `min`.
        """
        old = self._facts.get(counter.key)
        if old is None and counter.value is None:
            existing = format_list(map(format_fact, self.list_facts(counter)))
            raise NotFound(
                "counter_not_found",
                f'{counter.whose or "The campaign"} has no counter "{counter.name}". Give a value to start '
                f"it, or name its character. Counters there: {existing}.",
            )
        old = old or counter
        value = old.value if counter.value is None else counter.value
        low, high = _resolve_bound(bounds[0], old.min), _resolve_bound(bounds[1], old.max)
        if low is not None and high is not None and low > high:
            raise Invalid("invalid_bounds", f'The min of "{counter.name}" ({low}) is above its max ({high}).')
        requested = _normalize_number(value + add - spend)
        if requested < (low or 0):
            overdrawn = replace(counter, value=_normalize_number(old.value), min=low, max=high)
            if spend:
                raise _build_overdraft_error(overdrawn, requested)
            if requested < old.value and (add < 0 or low is not None):
                self._overdrafts.append((overdrawn, requested))
        value = requested if low is None else max(requested, low)
        value = value if high is None else min(value, high)
        if value != requested:
            self.notes.append(f"{counter.whose} {counter.name} stopped at {value}, not {requested}.".lstrip())
        self._put_owned_fact(replace(counter, value=value, min=low, max=high), hidden)

    def move_item(self, name: str, quantity: int, sender: str, recipient: str, hidden: HiddenUpdate) -> None:
        """Transfer an item. An empty `sender` creates it, and an empty `recipient` removes it."""
        if sender:
            removed = self._remove_item(self.build_fact("item", quantity, name, sender))
            name = removed.name
            leaves_hidden_owner = self._is_owner_hidden(removed) and not self._is_owner_hidden(
                self.build_fact("item", owner_name=recipient)
            )
            if hidden is None and (removed.hidden or leaves_hidden_owner):
                hidden = True
        if recipient:
            item = self.build_fact("item", quantity, name, recipient)
            existing = self._facts.get(item.key)
            self._put_owned_fact(replace(item, value=quantity + (existing.value if existing else 0)), hidden)

    def _check_overdrafts(self) -> None:
        """A counter with a `max`, owned by a character who gains no item, is damage and is not checked."""
        old_quantities = {item.key: item.value for item in self.initial_state.list_facts("item")}
        items = [fact for fact in self._facts.values() if fact.what == "item"]
        recipient_ids = {item.character_id for item in items if item.value > old_quantities.get(item.key, 0)}
        for counter, requested in self._overdrafts:
            is_damage = counter.max is not None and counter.character_id not in ("", *recipient_ids)
            if recipient_ids and not is_damage:
                hint = " If this is damage and not a payment, send it in a call that adds no item."
                raise _build_overdraft_error(counter, requested, hint)

    def _store_owner_visibility(self) -> None:
        """Sets `owner_hidden`, so that a character stays hidden after the fact that hid them is removed."""
        previous_ids = self.initial_state.hidden_character_ids
        revealed_ids = {id for id in previous_ids if self._owner_visibility.get(id) is False}
        for key, fact in list(self._facts.items()):
            if fact.character_id in revealed_ids and fact.what == "placeholder":
                del self._facts[key]
            elif fact.character_id in revealed_ids:
                self._facts[key] = replace(fact, owner_hidden=False)
        hidden_ids = previous_ids - revealed_ids | GameState(self._facts, self._roster).hidden_character_ids
        hidden_ids |= {id for id, hidden in self._owner_visibility.items() if hidden}
        for key, fact in self._facts.items():
            if fact.character_id in hidden_ids and fact != self.initial_state.facts.get(key):
                self._facts[key] = replace(fact, owner_hidden=True)
                if fact.what == "present" and not fact.hidden and key not in self.initial_state.facts:
                    self.notes.append(
                        f"{fact.whose} is still hidden from players. To reveal them, send a row with only "
                        f'"character": "{fact.whose} (public)".'
                    )
        for id in sorted(hidden_ids - GameState(self._facts, self._roster).hidden_character_ids):
            owner_name = self._roster.by_id[id].name if id in self._roster.by_id else self._names[id]
            placeholder = Fact("placeholder", whose=owner_name, character_id=id, hidden=True)
            self.put_fact(placeholder, True)
            self._facts[placeholder.key] = replace(placeholder, owner_hidden=True)

    def _is_owner_hidden(self, fact: Fact) -> bool:
        id = fact.character_id
        presence = self._facts.get(Fact("present", character_id=id).key)
        is_member = Fact("party", character_id=id).key in self._facts
        if presence and presence.hidden and not is_member and not self.is_player(fact):
            return True
        return self._owner_visibility.get(id, id in self.initial_state.hidden_character_ids)

    def _remove_item(self, item: Fact) -> Fact:
        plurals = (other for other in self.list_facts(item) if _is_plural_pair(other, item))
        existing = self._facts.get(item.key) or next(plurals, None)
        if existing is None or existing.value < item.value:
            inventory = (
                fact for fact in self.initial_state.list_facts("item") if fact.character_id == item.character_id
            )
            raise NotFound(
                "item_not_found",
                f"{item.whose} is short of {format_fact(item)}, so nothing was changed. "
                f"{item.whose} has: {format_list(map(format_fact, inventory))}.",
            )
        self.put_fact(replace(existing, value=existing.value - item.value or ""))
        return existing

    def _put_owned_fact(self, fact: Fact, hidden: HiddenUpdate) -> None:
        if self.is_player(fact):
            self.join_party(fact.whose, None, update_visibility=False)
        self.put_fact(fact, hidden)

    def is_player(self, fact: Fact) -> bool:
        return self.initial_state.is_player(fact.character_id)

    def list_facts(self, template: Fact) -> list[Fact]:
        """Return the facts of the same kind as `template` and, for `SHEET_KINDS`, of the same character."""
        same_kind = [fact for fact in self._facts.values() if fact.what == template.what]
        if template.what in SHEET_KINDS:
            return [fact for fact in same_kind if fact.character_id == template.character_id]
        return same_kind

    def _register_name(self, id: str, name: str) -> str:
        if similar := self._roster.list_partial_matches(name):
            self.notes.append(
                f'"{name}" was taken to be someone new. If it is {similar[0].name}, add the alias with '
                "rp_character, which joins the two."
            )
        self._names[id] = name
        return name


def _build_overdraft_error(counter: Fact, requested: float, hint: str = "") -> Conflict:
    return Conflict(
        "counter_overdrawn",
        f"{counter.whose or 'The campaign'} has {counter.name} {counter.value}. The result, {requested}, is "
        f"below the minimum of {counter.min or 0}, so nothing was changed.{hint}",
    )


def _resolve_bound(raw_value: BoundUpdate, old: float | None) -> float | None:
    if raw_value is None:
        return old
    return None if raw_value == "" else _normalize_number(raw_value)


def _normalize_number(number: float) -> float:
    rounded = round(number, 6)
    return int(rounded) if rounded == int(rounded) else rounded


def _is_plural_pair(first: Fact, second: Fact) -> bool:
    """Return whether the two names differ only by a plural suffix, as "torch" and "torches" do."""
    shorter, longer = sorted((normalize_name(first.name), normalize_name(second.name)), key=len)
    return longer in (shorter + "s", shorter + "es")
