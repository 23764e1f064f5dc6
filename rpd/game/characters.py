"""A campaign's character cards, and lookup by name, alias or id."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from rpd.errors import Conflict, NotFound, TooLarge
from rpd.game.lore.cache import IdentityCache
from rpd.game.lore.keys import KeyMatcher
from rpd.game.names import derive_id, normalize_name
from rpd.text import truncate_text

CHARACTERS = "characters"
MAX_CHARACTERS = 5_000
MAX_NAME_LENGTH = 200
MAX_ALIASES = 50
MAX_FIELD_LENGTH = 500_000

# A card is truncated at its end, so the fields that tend to be long come last.
FIELD_LABELS = {
    "appearance": "Appearance",
    "personality": "Personality",
    "speech": "Speech",
    "behavior": "Behavior",
    "relations": "Relations",
    "description": "Description",
    "mes_example": "Example dialogue",
    "first_mes": "Greeting",
}

type CharacterRecord = Mapping[str, Any]

_roster_cache: IdentityCache[Roster] = IdentityCache(max_size=1024, max_unreferenced=1)


@dataclass(frozen=True)
class Character:
    id: str
    name: str
    aliases: Sequence[str] = ()
    always: bool = False
    player: bool = False
    appearance: str = ""
    personality: str = ""
    speech: str = ""
    behavior: str = ""
    relations: str = ""
    description: str = ""
    mes_example: str = ""
    first_mes: str = ""

    @classmethod
    def from_record(cls, id: str, record: CharacterRecord) -> Character:
        return cls(id, **{name: value for name, value in record.items() if name in _STORED_FIELDS})

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)

    @property
    def label(self) -> str:
        """A one-line summary for the character index."""
        notes = ["player character"] * self.player + [f"also {', '.join(self.aliases)}"] * bool(self.aliases)
        return f"{self.name} ({'; '.join(notes)})" if notes else self.name

    @cached_property
    def card(self) -> str:
        lines = ["Played by a player, never by you."] * self.player
        lines += [f"Also called: {', '.join(self.aliases)}"] * bool(self.aliases)
        lines += [f"{label}: {text}" for field, label in FIELD_LABELS.items() if (text := getattr(self, field))]
        return "\n".join(lines)


_STORED_FIELDS = {field.name for field in fields(Character)} - {"id"}


class Roster:
    """An immutable view over the characters' records."""

    def __init__(self, collection: Mapping[str, CharacterRecord]) -> None:
        self._records = dict(collection)
        self.by_id = {id: Character.from_record(id, record) for id, record in collection.items()}
        characters = self.by_id.values()
        self.always_included = [character for character in characters if character.always or character.player]
        self._by_name = {normalize_name(alias): character for character in characters for alias in character.aliases}
        self._by_name |= {normalize_name(character.name): character for character in characters}

    @staticmethod
    def from_records(collection: Mapping[str, CharacterRecord]) -> Roster:
        return _roster_cache.get_value(collection) or _roster_cache.put_value(collection, Roster(collection))

    def find_character(self, name: str) -> Character | None:
        """Return the character whose id, name or alias is `name`, or None."""
        return self.by_id.get(name) or self._by_name.get(normalize_name(name))

    def get_character(self, name: str) -> Character:
        if character := self.find_character(name):
            return character
        known_names = [character.name for character in self.list_partial_matches(name) or self.by_id.values()]
        hint = f"There are: {truncate_text(', '.join(known_names), 150)}" if known_names else "There are none yet."
        raise NotFound("character_not_found", f'No character is called "{name}". {hint}')

    def list_partial_matches(self, name: str) -> list[Character]:
        """Return the characters with `name` as one word of a name or alias, such as "Mara" for Mara Venn."""
        word = normalize_name(name)
        return list(
            {character.id: character for key, character in self._by_name.items() if word in key.split()}.values()
        )

    def resolve_name(self, name: str) -> tuple[str, str]:
        """Return the id and canonical name for `name`. Without a card, the id is the one that a new card would get."""
        character = self.find_character(name)
        return (character.id, character.name) if character else (derive_id(name, self.by_id), name)

    def find_mentions(self, text: str) -> list[tuple[Character, str]]:
        """Return each character that `text` mentions, with the name or alias that matched."""
        if not self.by_id:
            return []
        names = sorted(key[0] for key in self._matcher.scan_text(text))
        return [(self._by_name[normalize_name(name)], name) for name in names]

    def apply_edits(self, current_name: str, edits: CharacterRecord) -> tuple[str, CharacterRecord]:
        """Return the id and updated record of the character `current_name`, which is created if it does not exist.

        Fields absent from `edits` are unchanged, an empty value clears a field, and `name` renames the character.
        """
        id, name = self.resolve_name(current_name)
        if id not in self.by_id and len(self.by_id) >= MAX_CHARACTERS:
            raise TooLarge("too_many_characters", f"The limit is {MAX_CHARACTERS:,} characters. Remove some.")
        record = {"name": name, **self._records.get(id, {}), **edits}
        aliases = {normalize_name(alias): alias for alias in record.get("aliases", ())}
        aliases.pop(normalize_name(record["name"]), None)
        record["aliases"] = list(aliases.values())
        self._validate_names_unused(id, [edits.get("name", ""), *edits.get("aliases", ())])
        return id, {field: value for field, value in record.items() if value}

    def _validate_names_unused(self, id: str, names: Sequence[str]) -> None:
        for name in names:
            if (other := self._by_name.get(normalize_name(name))) and other.id != id:
                raise Conflict(
                    "name_taken",
                    f'"{name}" already means {other.name}. If they are one person, set name "{other.name}" '
                    "with new_name or aliases. If not, choose another name.",
                )

    @cached_property
    def _matcher(self) -> KeyMatcher:
        return KeyMatcher((name, (name, False, True)) for character in self.by_id.values() for name in character.names)
