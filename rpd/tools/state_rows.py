"""Apply the `party` and `others` rows of an `rp_state` call to a `StateEditor`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from rpd.game.state.conditions import add_conditions, remove_conditions, replace_conditions
from rpd.game.state.editing import HiddenUpdate, StateEditor
from rpd.game.state.facts import SHEET_KINDS, SHEET_TEXT_KINDS, Fact
from rpd.game.state.rendering import format_fact, format_list
from rpd.game.state.visibility_markers import parse_visibility_marker
from rpd.loop.tools import Actor
from rpd.tools.state_arguments import (
    CharacterRowArguments,
    CounterArguments,
    ItemStackArguments,
)

_CONDITION_FIELDS = {"conditions", "add_conditions", "remove_conditions"}
_CONTENT_FIELDS = {*SHEET_TEXT_KINDS, *_CONDITION_FIELDS, "inventory", "counters"}


def apply_row(
    editor: StateEditor, row: CharacterRowArguments, hidden: HiddenUpdate, actor: Actor, *, in_party: bool
) -> None:
    """`in_party` is True for a row of the `party` argument and False for a row of `others`."""
    if row.remove:
        editor.remove_sheet(row.character)
        return
    _update_membership(editor, row, hidden, actor, in_party=in_party)
    for kind in SHEET_TEXT_KINDS:
        if kind != "conditions" and (text := getattr(row, kind)) is not None:
            apply_value(editor, editor.build_fact(kind, text, owner_name=row.character), hidden)
    _apply_conditions(editor, row, hidden, actor)
    for counter in row.counters:
        apply_counter(editor, counter, row.character, counter.resolve_hidden(hidden))
    if row.inventory is not None:
        _apply_inventory(editor, row.character, row.inventory, hidden, actor)


def apply_value(editor: StateEditor, fact: Fact, hidden: HiddenUpdate) -> None:
    if isinstance(fact.value, str):
        text, hidden = parse_visibility_marker(fact.value, hidden)
        fact = replace(fact, value=text)
    editor.put_fact(fact, hidden)


def apply_counter(editor: StateEditor, counter: CounterArguments, owner: str, hidden: HiddenUpdate) -> None:
    fact = editor.build_fact("counter", "" if counter.remove else counter.value, counter.name, owner)
    if fact.value == "":
        editor.put_fact(fact)
    else:
        editor.adjust_counter(fact, counter.add, counter.spend, (counter.min, counter.max), hidden)


def _update_membership(
    editor: StateEditor, row: CharacterRowArguments, hidden: HiddenUpdate, actor: Actor, *, in_party: bool
) -> None:
    member = editor.build_fact("party", owner_name=row.character)
    fields = {name for name in _CONTENT_FIELDS & row.model_fields_set if name != "counters" or row.counters}
    if not fields:
        if in_party:
            editor.join_party(row.character, hidden, update_visibility=True)
        else:
            editor.put_fact(replace(member, value=""))
        editor.set_owner_visibility(member, hidden)
    elif editor.list_facts(member):
        return
    elif editor.is_player(member) or (in_party and _implies_membership(editor, member, fields, actor)):
        editor.join_party(row.character, hidden, update_visibility=False)
    else:
        if in_party:
            editor.notes.append(
                f'{member.whose} is not in the party. To add them, send a party row with only "character".'
            )
        if row.resolve_hidden() is False or (hidden and not editor.has_public_facts(member.character_id)):
            editor.set_owner_visibility(member, hidden)


def _implies_membership(editor: StateEditor, member: Fact, fields: set[str], actor: Actor) -> bool:
    """Whether a `party` row that sets `fields` adds a non-member, as opposed to updating a foe."""
    kinds = {fact.what for fact in editor.initial_state.facts.values() if fact.character_id == member.character_id}
    if actor == "model" and (fields <= _CONDITION_FIELDS or not kinds.isdisjoint(SHEET_KINDS)):
        return False
    return not (kinds and fields <= {"status", *_CONDITION_FIELDS})


def _apply_conditions(editor: StateEditor, row: CharacterRowArguments, hidden: HiddenUpdate, actor: Actor) -> None:
    """A non-empty `conditions` from the model is merged, since models omit the existing entries."""
    if row.conditions is not None:
        text, text_hidden = parse_visibility_marker(row.conditions, hidden)
        if actor == "model" and text:
            add_conditions(editor, row.character, [(text, text_hidden)])
        else:
            replace_conditions(editor, row.character, text, text_hidden, scope=hidden)
    if row.remove_conditions:
        remove_conditions(editor, row.character, [entry.name for entry in row.remove_conditions])
    if row.add_conditions:
        entries = [(entry.name, entry.resolve_hidden(hidden)) for entry in row.add_conditions]
        add_conditions(editor, row.character, entries)


def _apply_inventory(
    editor: StateEditor, owner: str, stacks: Sequence[ItemStackArguments], hidden: HiddenUpdate, actor: Actor
) -> None:
    """Replace the inventory with `stacks` if `actor` is "person". Merge them into it if `actor` is "model"."""
    template = editor.build_fact("item", owner_name=owner)
    items = [(replace(template, value=stack.quantity, name=stack.name), stack) for stack in stacks]
    totals: Counter[str] = Counter()
    for item, _ in items:
        totals[item.key] += item.value
    if actor == "person":
        entries = [(replace(item, value=totals[item.key]), stack.resolve_hidden()) for item, stack in items]
        editor.replace_list(template, entries, hidden)
        return
    existing_items = {item.key: item for item in editor.list_facts(template)}
    for item, stack in items:
        if item.key in existing_items and "quantity" not in stack.model_fields_set:
            totals[item.key] = max(totals[item.key], existing_items[item.key].value)
        editor.put_fact(replace(item, value=totals[item.key]), stack.resolve_hidden(hidden))
    if omitted := [format_fact(item) for key, item in existing_items.items() if key not in totals]:
        editor.notes.append(f'{owner} still has: {format_list(omitted)}. Remove with items and "from".')
