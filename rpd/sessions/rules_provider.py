"""The extension through which a rules engine serves the core's `ruleset`, `actions` and sheet references."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rpd.config.presets import Preset
from rpd.loop.events import AttachedCall
from rpd.loop.records import Records
from rpd.loop.tools import ToolContext
from rpd.sessions.extensions import ExtensionBase


class ResolvedDice(NamedTuple):
    notation: str
    is_secret: bool = False
    """Whether `notation` contains a number that players must not see."""


@dataclass(frozen=True, slots=True)
class RulesetSummary:
    name: str
    title: str
    description: str


@dataclass(frozen=True)
class RulesProvider(ExtensionBase):
    """Each function raises `RpdError` to reject its input."""

    validate_ruleset: Callable[[str, Preset], Awaitable[str]]
    """Returns the canonical name of a ruleset that a session of the preset can use."""
    build_call: Callable[[Sequence[Mapping[str, Any]], ToolContext], tuple[AttachedCall, str]]
    """Checks that the caller may send the actions. Returns their call, and the text for a message that has none."""
    check_call: Callable[[AttachedCall, Records], Awaitable[None]]
    """Rejects a call that is illegal in the given records, without disclosing or consuming the session's dice."""
    resolve_dice: Callable[[str, str, Records], Awaitable[ResolvedDice]]
    """Takes dice notation with sheet references, and a character's name or "" for the default character."""
    list_rulesets: Callable[[str], Awaitable[list[RulesetSummary]]]
    """Takes a language code. Returns the rulesets that a new session can use."""
