"""The action model that tools, players and tactics share."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

type ReactionPolicy = Literal["ask", "auto", "never"]
type ParameterValue = int | str | None


class Action(BaseModel):
    """One attempted action. The handler of `type` validates the fields that it reads."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    type: str
    actor: str | None = None
    target: str | None = None
    targets: tuple[str, ...] = ()
    skill: str | None = None
    ability: str | None = None
    dc: int | None = None
    against: str | None = None
    weapon: str | None = None
    spell: str | None = None
    level: int | None = None
    feature: str | None = None
    item: str | None = None
    quantity: int = Field(default=1, ge=1)
    amount: int | str | None = None
    damage_type: str | None = None
    condition: str | None = None
    duration: int | str | None = None
    zone: str | None = None
    kind: str | None = None
    advantage: bool = False
    disadvantage: bool = False
    cover: Literal["half", "three_quarters", "total"] | None = None
    options: dict[str, JsonValue] = Field(default_factory=dict)
    """Ruleset-specific parameters, such as `{"ritual": true}`."""

    @property
    def target_names(self) -> tuple[str, ...]:
        return self.targets or ((self.target,) if self.target else ())


@dataclass(frozen=True, slots=True)
class LegalAction:
    """An action that is legal once its targets are added."""

    label: str
    action: Action
    cost: str = ""
    target_names: tuple[str, ...] = ()
    max_targets: int = 0
    is_area: bool = False
    """Whether it takes the `zone` of one of `target_names`."""


@dataclass(frozen=True, slots=True)
class ActionParameter:
    """A field of `Action` that the player chooses for a legal action."""

    field: str
    values: tuple[ParameterValue, ...]
    """The first is preselected. None leaves the field unset."""
    target_limits: tuple[int, ...] = ()
    """For each of `values`, the replacement of `LegalAction.max_targets`."""


@dataclass(frozen=True, slots=True)
class UnavailableAction:
    """An action that a creature has but cannot take now. Players read `reason`."""

    label: str
    type: str
    code: str
    reason: str
