"""The TOML ruleset format. `docs/rulesets.md` is its reference, and `validation.py` checks its cross-references."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from rpd.features.rules.core.records import Status

MAX_TABLE_ENTRIES = 200
MAX_LIST_ENTRIES = 20
MAX_NAME_CHARS = 60
MAX_NUMBER = 999_999

type Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME_CHARS)]
type Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]
type Number = Annotated[int, Field(ge=-MAX_NUMBER, le=MAX_NUMBER)]
type Count = Annotated[int, Field(ge=0, le=MAX_NUMBER)]
type Formula = Annotated[
    str,
    StringConstraints(max_length=200),
    BeforeValidator(lambda value: str(value) if type(value) is int else value),
]
type Table[Value] = Annotated[dict[Name, Value], Field(max_length=MAX_TABLE_ENTRIES)]
type ShortList[Value] = Annotated[tuple[Value, ...], Field(max_length=MAX_LIST_ENTRIES)]
type Tactic = Literal["aggressive", "ranged", "cautious", "manual"]


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Step(StrictModel):
    """A change to one creature. It applies if `when` is true and the creature then fails the check `unless`."""

    when: Formula | None = None
    unless: Name | None = None
    resource: Name | None = None
    change: Formula = "0"
    add_condition: Name | None = None
    duration: Formula | None = None
    remove_condition: Name | None = None
    status: Status | None = None
    text: Text = ""


class RatingGroup(StrictModel):
    label: Name
    min: Number
    max: Number
    defaults: Table[Number]
    budget: Number | None = None
    """The maximum sum of (rating - default) for a new character."""
    picks: ShortList[Number] = ()
    """The ratings assigned, in order, when a list of names is given."""
    unlisted: Number | None = None
    """The rating of a name that is not in `defaults`. None rejects such names."""


class Resource(StrictModel):
    max: Formula
    start: Formula | None = None
    is_rating: bool = False
    on_loss: ShortList[Step] = ()
    on_gain: ShortList[Step] = ()


class Outcome(StrictModel):
    name: Name
    rank: Number
    """Positive for a success, 0 for a failure, and negative for a failure that cannot be retried."""
    when: Formula | None = None
    text: Text = ""
    damage: Formula = "DAMAGE"
    damage_taken: Formula | None = None
    steps: ShortList[Step] = ()


class RollRule(StrictModel):
    count: Formula = "1"
    sides: int = Field(ge=2, le=1000)
    success_face: Count | None = None
    total: Formula = "ROLL"
    prefer: Literal["high", "low"] = "high"
    advantage: Literal["keep_best", "tens_die", "pool"] = "keep_best"
    max_advantage: int = Field(default=1, ge=0, le=10)
    dc: Number | None = None
    difficulties: Table[Number] = {}
    push: Text | None = None
    advantage_resource: Name | None = None
    adjustment_resource: Name | None = None
    outcomes: ShortList[Outcome] = Field(min_length=1)


class Condition(StrictModel):
    text: Text = ""
    modifier: Number = 0
    advantage: Number = 0
    applies_to: ShortList[Name] = ()
    is_incapacitating: bool = False


class Attack(StrictModel):
    name: Name = "Attack"
    rating: Name
    damage: Formula
    range: Count = 0


class Item(StrictModel):
    text: Text = ""
    price: Count | None = None
    attack: Attack | None = None
    armor: Count = 0
    on_use: ShortList[Step] = ()
    is_consumed: bool = False


class Foe(StrictModel):
    hit_points: int = Field(ge=1, le=MAX_NUMBER)
    ratings: Table[Number] = {}
    armor: Count = 0
    attack: Attack | None = None
    tactic: Tactic = "aggressive"
    text: Text = ""


class Combat(StrictModel):
    initiative: Formula = "0"
    unarmed: Attack
    dc: Formula | None = None
    defense: Name | None = None
    foes_roll: bool = True
    on_turn: ShortList[Step] = ()


class Rest(StrictModel):
    duration: Formula
    steps: ShortList[Step] = ()


class Equipment(StrictModel):
    currency: Name = "Money"
    money: Count = 0
    items: ShortList[Name] = ()


class Definition(StrictModel):
    title: Name
    description: Text
    hit_points: Name
    """The key in `resources` that damage reduces."""
    abilities: RatingGroup
    skills: RatingGroup | None = None
    resources: Table[Resource]
    roll: RollRule
    combat: Combat
    conditions: Table[Condition] = {}
    equipment: Equipment = Equipment()
    items: Table[Item] = {}
    foes: Table[Foe] = {}
    rests: Table[Rest] = {}
    rules: Table[Text] = {}
    translations: Table[Annotated[dict[Text, Text], Field(max_length=1000)]] = {}

    @cached_property
    def rating_groups(self) -> dict[str, RatingGroup]:
        return {"abilities": self.abilities} | ({"skills": self.skills} if self.skills else {})

    @cached_property
    def default_ratings(self) -> dict[str, int]:
        return {name: value for group in self.rating_groups.values() for name, value in group.defaults.items()}

    @cached_property
    def rollable_resources(self) -> list[str]:
        return [name for name, resource in self.resources.items() if resource.is_rating]

    def translate_text(self, text: str) -> dict[str, str]:
        """Return `text` by language code. A missing translation is `text` itself."""
        return {"en": text} | {language: table.get(text, text) for language, table in self.translations.items()}


def format_variable(name: str) -> str:
    """Return the formula variable of `name`: `Read People` gives `READ_PEOPLE`."""
    return name.upper().replace(" ", "_").replace("-", "_")
