"""The schema that SRD equipment, magic items and custom items share."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from rpd.features.rules.dnd5e.schema import Ability, Damage, Modifier

type AbilityIndex = Literal["str", "dex", "con", "int", "wis", "cha"]
type Score = Annotated[int, Field(ge=1, le=30)]
type WeaponProperty = Literal[
    "ammunition",
    "finesse",
    "heavy",
    "light",
    "loading",
    "monk",
    "reach",
    "special",
    "thrown",
    "two-handed",
    "versatile",
]


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Weapon(StrictModel):
    damage: tuple[Damage, ...]
    """The ability modifier and the magic bonus are added to the first part."""
    category: Literal["simple", "martial"] = "simple"
    is_ranged: bool = False
    properties: tuple[WeaponProperty, ...] = ()
    versatile_dice: str = ""
    range_feet: int | None = None
    long_range_feet: int | None = None
    ammunition: str = ""
    """The name of the item that an attack spends."""


class Armor(StrictModel):
    category: Literal["light", "medium", "heavy", "shield"]
    armor_class: int = Field(ge=0, le=30)
    minimum_strength: int = 0
    has_stealth_disadvantage: bool = False


class Item(StrictModel):
    name: str
    base: str = ""
    """The SRD index of the equipment that this item is a form of."""
    price: int | None = Field(default=None, ge=0)
    """In copper, for `bundle_size` units. None is unlisted."""
    bundle_size: int = Field(default=1, ge=1)
    weapon: Weapon | None = None
    armor: Armor | None = None
    bonus: int = Field(default=0, ge=-10, le=10)
    """Added to the attack and damage rolls of a weapon, or to the armour class of armour."""
    tags: tuple[str, ...] = ()
    """Such as `magical` and `silvered`."""
    requires_attunement: bool = False
    modifiers: tuple[Modifier, ...] = ()
    minimum_scores: dict[AbilityIndex, Score] = {}
    consumable: Ability | None = None
    """Applied by `use`, which spends one unit."""
    spell: str = ""
    """The SRD index of the spell on a scroll."""

    @property
    def is_equippable(self) -> bool:
        return bool(self.weapon or self.armor or self.modifiers or self.minimum_scores or self.requires_attunement)
