"""The argument models of the engine's tools. A ruleset validates the fields that it defines."""

from collections import Counter
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, WithJsonSchema
from pydantic.json_schema import SkipJsonSchema

from rpd.features.rules.core.actions import Action, ReactionPolicy
from rpd.loop.tools import Arguments
from rpd.tools.coercion import Name, coerce_to_list, parse_json_string

MAX_ENTRIES = 500

_ACTION_FIELDS = [
    "type",
    "actor",
    "target",
    "weapon",
    "spell",
    "feature",
    "item",
    "skill",
    "ability",
    "condition",
    "zone",
]
# The model gets the common fields, with one type each. The tool's description names the others.
_ACTION_SCHEMA = {
    "type": "object",
    "properties": {name: {"type": "string"} for name in _ACTION_FIELDS}
    | {"targets": {"type": "array", "items": {"type": "string"}}, "dc": {"type": "integer"}},
    "additionalProperties": True,
}
_MONSTER_SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "count": {"type": "integer"}},
    "additionalProperties": True,
}


_OPTION_FIELDS = frozenset({"ritual", "metamagic", "form", "choice", "nonlethal", "temporary", "falling"})
"""The keys of `Action.options` that are also accepted as fields of the action."""
_IGNORED_FIELDS = frozenset({"reason", "description"})


def _normalize_action(raw_action: Any) -> Any:
    """Accept a bare type such as "end_turn", and drop the empty values with which small models fill unused fields."""
    if not isinstance(raw_action, dict):
        return {"type": raw_action} if isinstance(raw_action, str) else raw_action
    fields = {
        name: value for name, value in raw_action.items() if value not in (None, "", []) and name not in _IGNORED_FIELDS
    }
    if unknown := fields.keys() - Action.model_fields.keys() - _OPTION_FIELDS:
        raise ValueError(f"Unknown field {min(unknown)!r}. Legal options: {', '.join(Action.model_fields)}")
    if isinstance(options := fields.get("options", {}), dict):
        fields["options"] = options | {name: fields.pop(name) for name in sorted(_OPTION_FIELDS & fields.keys())}
    if isinstance(targets := parse_json_string(fields.get("targets", [])), str):
        targets = [targets]
    return fields | {"targets": targets}


def _index_quantities(raw_items: Any) -> Any:
    """Convert a list that holds `{"name": "Dagger", "quantity": 2}` to a mapping from names to quantities."""
    if not isinstance(raw_items, list) or not any(isinstance(item, dict) for item in raw_items):
        return raw_items
    quantities = Counter[str]()
    for item in raw_items:
        fields = {"quantity": 1} | (item if isinstance(item, dict) else {"name": item})
        match fields:
            case {"name": str(name), "quantity": int(quantity), **others} if not others:
                quantities[name] += quantity
            case _:
                raise ValueError("An item is a name, or an object with name and an integer quantity")
    return dict(quantities)


RequiredName = Annotated[Name, Field(min_length=1)]
Names = Annotated[list[Name], Field(max_length=MAX_ENTRIES), coerce_to_list()]
JsonObject = Annotated[dict[str, Any], BeforeValidator(parse_json_string), WithJsonSchema({"type": "object"})]
NamesOrValues = Annotated[
    JsonObject | Names,
    Field(union_mode="left_to_right"),
    WithJsonSchema({"type": "array", "items": {"type": "string"}}),
]
"""A list of names, or an object with a value for each name."""
Equipment = Annotated[NamesOrValues, BeforeValidator(_index_quantities)]
ReactionAnswers = SkipJsonSchema[Annotated[list[bool], Field(max_length=MAX_ENTRIES)]]
"""For a user's call outside a turn: the answers to the batch's reaction prompts, in order."""


class _RulesetArguments(Arguments):
    """Other fields are passed to the ruleset."""

    model_config = ConfigDict(extra="allow")

    def dump_fields(self, *excluded: str) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_unset=True, exclude=set(excluded))


class CreateSheetArguments(_RulesetArguments):
    character: RequiredName
    class_name: Name | None = Field(None, alias="class")
    level: int | None = None
    race: Name | None = None
    abilities: Annotated[JsonObject | Names, WithJsonSchema({"type": "object"})] | None = None
    skills: NamesOrValues | None = None
    equipment: Equipment | None = None
    spells: Names | None = None
    gold: int | float | None = None
    choices: JsonObject | None = None


class GetSheetArguments(Arguments):
    character: RequiredName


class UpdateSheetArguments(_RulesetArguments):
    character: RequiredName
    level: int | None = None
    choices: JsonObject | None = None
    equipment: SkipJsonSchema[Equipment | None] = None
    add_items: SkipJsonSchema[Equipment | None] = None
    remove_items: SkipJsonSchema[Equipment | None] = None
    reactions: Annotated[dict[RequiredName, ReactionPolicy], Field(max_length=MAX_ENTRIES)] | None = Field(
        None, description="By reaction name, or * for all"
    )
    tactic: Name | None = Field(None, description="Of a foe: aggressive, ranged, cautious or manual")
    target: Name | None = Field(None, description="The creature that a foe prefers to attack")


class MonsterArguments(_RulesetArguments):
    name: RequiredName
    count: int = 1
    zone: Name | None = None
    tactic: Name | None = None


Monster = Annotated[
    MonsterArguments,
    BeforeValidator(lambda raw_value: {"name": raw_value} if isinstance(raw_value, str) else raw_value),
    WithJsonSchema(_MONSTER_SCHEMA),
]


class EncounterArguments(Arguments):
    action: Literal["start", "add", "get", "end"]
    monsters: Annotated[list[Monster], Field(max_length=MAX_ENTRIES), coerce_to_list()] = Field([])
    auto: bool | None = Field(None, description="false: you play the foes")
    zones: Annotated[Names, Field(max_length=20)] = Field([], description="In a row; place a monster with zone")
    surprised: Names = Field([], description="Names, party or foes")
    reactions: ReactionAnswers = Field([])


class ResolveArguments(Arguments):
    actions: Annotated[
        list[Annotated[Action, BeforeValidator(_normalize_action), WithJsonSchema(_ACTION_SCHEMA)]],
        Field(min_length=1, max_length=MAX_ENTRIES),
        coerce_to_list(),
    ]
    reactions: ReactionAnswers = Field([])
    player_character: SkipJsonSchema[Name | None] = None
    """Applies a player's restrictions to the actions, which must all be this character's."""


class LookupArguments(Arguments):
    query: RequiredName
