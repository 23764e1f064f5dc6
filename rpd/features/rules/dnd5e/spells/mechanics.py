"""The schema of `data/*.toml`, which holds the mechanics that the SRD package lacks, by spell index.

A key that `Mechanics` does not declare is a field of `schema.Ability`. The name, cost, range, concentration and the
duration of effects default to the SRD entry. Formulas can use the variables of `casting.build_spell_variables`.
"""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from pydantic import BaseModel, ConfigDict

from rpd.features.rules.dnd5e.schema import ActionCost, Hook


class Mechanics(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True)

    note: str = ""
    """The part of the spell that code does not enforce."""
    choices: tuple[str, ...] = ()
    """The values of `options.choice`, which replaces `$CHOICE` in every string. The first is the default."""
    variants: dict[str, dict[str, Any]] = {}
    """The ability fields that each value of `options.choice` replaces. The first is the default."""
    durations: dict[int, str] = {}
    """The duration from each slot level upwards."""
    last_concentration_level: int = 9
    repeat: ActionCost | None = None
    """The cost at which the caster can `use` the ability again while the spell lasts."""
    zone_hooks: tuple[Hook, ...] = ()
    """The events on which the ability applies to an enemy in the zone of the spell."""
    follows_caster: bool = False
    """Whether the zone of the spell is always that of the caster."""
    later: dict[str, Any] = {}
    """The ability fields that differ when `repeat` or `zone_hooks` applies it. `false` removes a field."""
    is_deferred: bool = False
    """Whether only `repeat` and `zone_hooks` apply the ability, and the casting does not."""
    parts: dict[str, dict[str, Any]] = {}
    """Further abilities by name, which handlers apply."""
    amount: str = ""
    """A formula that the handler rolls."""
    variables: dict[str, int] = {}
    """Initial values of formula variables, such as a `COUNT` that triggers increment."""


@cache
def load_mechanics() -> dict[str, dict[str, Any]]:
    """Return the unvalidated entry of each spell that has one."""
    paths = sorted((files(__package__) / "data").iterdir(), key=lambda path: path.name)
    return {index: entry for path in paths for index, entry in tomllib.loads(path.read_text("utf-8")).items()}
