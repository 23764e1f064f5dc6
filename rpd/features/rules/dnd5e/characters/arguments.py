"""The arguments of `create_sheet` and `update_sheet`. None is an omitted argument."""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BeforeValidator, Field, JsonValue, StringConstraints, model_validator

from rpd.features.rules.dnd5e.characters.item_schema import StrictModel

MAX_QUANTITY = 1_000_000
SUBCLASS_FEATURES = (
    "subclass", "primal path", "bard college", "divine domain", "druid circle", "martial archetype",
    "monastic tradition", "sacred oath", "ranger archetype", "roguish archetype", "sorcerous origin",
    "otherworldly patron", "arcane tradition",
)  # fmt: skip
CHOICE_FIELDS = frozendict.fromkeys(SUBCLASS_FEATURES, "subclass") | {
    "expertise": "expertise",
    "ability score increase": "racial_abilities",
    "ability score improvement": "improvements",
}
OVERRIDE_FIELDS = ("hit_points", "temporary_hit_points", "max_hit_points", "armor_class", "speed")


def _wrap_single_value(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


type Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
type Names = Annotated[tuple[Name, ...], BeforeValidator(_wrap_single_value), Field(max_length=400)]
type Equipment = Names | Annotated[dict[Name, Annotated[int, Field(ge=1, le=MAX_QUANTITY)]], Field(max_length=400)]
type Increase = dict[Name, int]
type Increases = Annotated[tuple[Increase, ...], BeforeValidator(_wrap_single_value), Field(max_length=20)]


class SheetArguments(StrictModel):
    class_name: Name | None = Field(default=None, alias="class")
    subclass: Name | None = None
    level: int | None = None
    classes: dict[Name, int] | None = Field(default=None, min_length=1)
    """The levels of a multiclass character, starting class first."""
    race: Name | None = None
    subrace: Name | None = None
    background: Name | None = None
    """Any name other than Acolyte is a custom background, with any two skills."""
    abilities: dict[Name, int] | None = None
    ability_method: Literal["manual", "standard_array", "point_buy", "rolled"] = "manual"
    racial_abilities: Names | None = None
    improvements: Increases | None = None
    skills: Names | None = None
    expertise: Names | None = None
    choices: dict[Name, Names] = Field(default={}, max_length=50)
    spells: Names | None = None
    prepared_spells: Names | None = None
    equipment: Equipment | None = None
    equipped: Names | None = None
    attuned: Names | None = None
    custom_items: dict[Name, dict[str, JsonValue]] = Field(default={}, max_length=100)
    gold: float | None = Field(default=None, ge=0, le=1e9)
    experience: int | None = Field(default=None, ge=0, le=10**9, validation_alias=AliasChoices("experience", "xp"))
    leveling: Literal["xp", "milestone"] = "xp"
    overrides: dict[Name, JsonValue] = Field(default={}, validation_alias=AliasChoices("overrides", "override"))
    homebrew: bool = False

    @model_validator(mode="before")
    @classmethod
    def move_choices_to_fields(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Accept the features of `CHOICE_FIELDS` in `choices`, although they have their own arguments."""
        if not isinstance(choices := data.get("choices"), dict):
            return data
        moved = {field: value for key, value in choices.items() if (field := CHOICE_FIELDS.get(str(key).casefold()))}
        kept = {key: value for key, value in choices.items() if str(key).casefold() not in CHOICE_FIELDS}
        return moved | data | {"choices": kept}


class UpdateArguments(SheetArguments):
    """`choices`, `abilities`, `custom_items` and `overrides` are merged by key. Other inherited fields replace."""

    level_up: Name | Literal[True] | None = None
    """The class that gains one level. True selects the starting class."""
    improvement: Increase | None = None
    add_spells: Names = ()
    add_items: Equipment = ()
    remove_items: Equipment = ()
    equip: Names = ()
    unequip: Names = ()
    choose_defaults: bool = False
    """Whether every pending choice takes its default."""

    @model_validator(mode="before")
    @classmethod
    def normalize_update(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Move `OVERRIDE_FIELDS` to `overrides`. An improvement in `choices` is added to the earlier ones."""
        data = dict(data)
        if isinstance(choices := data.get("choices"), dict):
            data["choices"] = kept = dict(choices)
            for key in choices:
                if CHOICE_FIELDS.get(str(key).casefold()) == "improvements":
                    data["improvement"] = kept.pop(key)
        if data.keys() & OVERRIDE_FIELDS and isinstance(overrides := data.get("overrides", {}), dict):
            data["overrides"] = overrides | {name: data.pop(name) for name in OVERRIDE_FIELDS if name in data}
        return data
