"""A character's conditions, stored as two comma-separated texts: one public and one hidden."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rpd.errors import TooLarge
from rpd.game.names import normalize_name, split_list
from rpd.game.state.editing import HiddenUpdate, StateEditor
from rpd.game.state.facts import MAX_TEXT_LENGTH
from rpd.game.state.rendering import format_list

_HIDDEN_FACT_NAME = "hidden"
_PARENTHESIZED_SUFFIX = re.compile(r"[(（].*")

type Conditions = dict[str, tuple[str, bool]]
"""The text and the `hidden` value of each condition, by `normalize_name`."""


def add_conditions(editor: StateEditor, owner_name: str, entries: Sequence[tuple[str, HiddenUpdate]]) -> None:
    conditions = _read_conditions(editor, owner_name)
    for text, hidden in entries:
        for name in _split_conditions(text):
            stored_name, was_hidden = conditions.get(normalize_name(name), (name, False))
            conditions[normalize_name(name)] = (stored_name, was_hidden if hidden is None else hidden)
    _write_conditions(editor, owner_name, conditions)


def remove_conditions(editor: StateEditor, owner_name: str, names: Sequence[str]) -> None:
    """The name "poisoned" also matches "poisoned (3 rounds)". A name with no match adds a note."""
    conditions = _read_conditions(editor, owner_name)
    requested = {normalize_name(name): name for name in names}
    matching_keys = {key: {key, _strip_suffix(key)} for key in conditions}
    known_keys = set[str]().union(*matching_keys.values())
    if unknown := [f'"{name}"' for key, name in requested.items() if key not in known_keys]:
        current = format_list(text for text, _ in conditions.values())
        editor.notes.append(f"{owner_name} has no condition {format_list(unknown)}. Current conditions: {current}.")
    remaining = {key: entry for key, entry in conditions.items() if requested.keys().isdisjoint(matching_keys[key])}
    _write_conditions(editor, owner_name, remaining)


def replace_conditions(
    editor: StateEditor, owner_name: str, text: str, hidden: HiddenUpdate, scope: HiddenUpdate
) -> None:
    """Replaces the conditions whose visibility is `scope`, or all of them if `scope` is None."""
    previous = _read_conditions(editor, owner_name)
    all_hidden = {was_hidden for _, was_hidden in previous.values()} == {True}
    conditions = {key: entry for key, entry in previous.items() if scope not in (None, entry[1])}
    for name in _split_conditions(text):
        _, was_hidden = previous.get(normalize_name(name), (name, all_hidden))
        conditions[normalize_name(name)] = (name, was_hidden if hidden is None else hidden)
    _write_conditions(editor, owner_name, conditions, text)


def _read_conditions(editor: StateEditor, owner_name: str) -> Conditions:
    return {
        normalize_name(name): (name, fact.hidden)
        for fact in editor.list_facts(editor.build_fact("conditions", owner_name=owner_name))
        for name in _split_conditions(fact.value)
    }


def _write_conditions(editor: StateEditor, owner_name: str, conditions: Conditions, source_text: str = "") -> None:
    """Keeps the separators of `source_text` or of a stored text that lists the same conditions."""
    template = editor.build_fact("conditions", owner_name=owner_name)
    known_texts = [source_text, *(fact.value for fact in editor.list_facts(template))]
    for hidden in (False, True):
        names = [name for name, is_hidden in conditions.values() if is_hidden == hidden]
        text = next((text for text in known_texts if _split_conditions(text) == names), ", ".join(names))
        if len(text) > MAX_TEXT_LENGTH:
            message = f"The conditions of {owner_name} exceed {MAX_TEXT_LENGTH:,} characters. Remove some."
            raise TooLarge("state_too_large", message)
        fact = replace(template, value=text, name=_HIDDEN_FACT_NAME if hidden else "")
        editor.put_fact(fact, hidden)


def _split_conditions(text: str) -> list[str]:
    return [name for part in split_list(text) if (name := part.strip())]


def _strip_suffix(key: str) -> str:
    return _PARENTHESIZED_SUFFIX.sub("", key).rstrip()
