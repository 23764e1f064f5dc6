"""Serves the core's `ruleset`, a message's `actions`, and sheet references in dice notation."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from pydantic import ValidationError

from rpd.config.presets import Preset
from rpd.errors import Invalid
from rpd.features.rules.arguments import ResolveArguments
from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.storage import ENCOUNTERS
from rpd.features.rules.engine import RulesEngine, require_ruleset_name
from rpd.features.rules.permissions import restrict_actions
from rpd.features.rules.reactions import RESOLVE_TOOL_NAME
from rpd.loop.events import AttachedCall
from rpd.loop.records import Records
from rpd.loop.tools import ToolContext
from rpd.sessions.rules_provider import ResolvedDice, RulesetSummary, RulesProvider
lazy from rpd.features.rules import operations
lazy from rpd.features.rules.core.records import PARTY
lazy from rpd.features.rules.core.resolver import validate_batch_size
lazy from rpd.features.rules.core.state import GameState

_LABEL_OR_REFERENCE = re.compile(r"\[[^\]]*\]|\b(?P<reference>[^\W\d]{2,}(?: [^\W\d]{2,})*)\b")
_CHECK_DIE = re.compile(r"^\d*d[^+-]+")


def create_rules_provider(engine: RulesEngine) -> RulesProvider:
    async def check_call(call: AttachedCall, records: Records) -> None:
        arguments = ResolveArguments.model_validate(call.arguments)
        await engine.read_state(records, lambda state: operations.check_batch(state, arguments))

    async def resolve_dice(notation: str, character: str, records: Records) -> ResolvedDice:
        return await engine.read_state(records, partial(_resolve_references, notation, character))

    async def list_rulesets(language: str) -> list[RulesetSummary]:
        return await asyncio.to_thread(lambda: engine.catalog.list_rulesets(language))

    return RulesProvider(partial(validate_ruleset, engine), _build_call, check_call, resolve_dice, list_rulesets)


async def validate_ruleset(engine: RulesEngine, name: str, preset: Preset) -> str:
    if RESOLVE_TOOL_NAME not in preset.tools:
        message = f"This session's copy of the preset {preset.id} lacks {RESOLVE_TOOL_NAME}, so it can have no ruleset."
        raise Invalid("ruleset_unsupported", message)
    return await asyncio.to_thread(lambda: engine.catalog.get_ruleset(name).name)


def _build_call(raw_actions: Sequence[Mapping[str, Any]], context: ToolContext) -> tuple[AttachedCall, str]:
    require_ruleset_name(context.records)
    try:
        actions = ResolveArguments.model_validate({"actions": list(raw_actions)}).actions
    except ValidationError as error:
        raise Invalid.from_validation(error) from error
    validate_batch_size(actions)
    arguments: dict[str, Any] = {}
    if context.is_player and context.seat:
        arguments["player_character"] = context.seat.character_name
        actions = restrict_actions(actions, arguments["player_character"])
    arguments["actions"] = [action.model_dump(mode="json", exclude_defaults=True) for action in actions]
    call = AttachedCall(RESOLVE_TOOL_NAME, arguments, is_immediate=bool(context.records[ENCOUNTERS]))
    return call, " · ".join(map(_describe_action, actions))


def _describe_action(action: Action) -> str:
    subject = action.weapon or action.spell or action.feature or action.item or action.skill or action.ability
    destination = ", ".join(action.target_names) or action.zone
    label = ": ".join(filter(None, [action.type.replace("_", " ").capitalize(), subject or action.kind]))
    return f"{label} → {destination}" if destination else label


def _resolve_references(notation: str, character: str, state: GameState) -> ResolvedDice:
    """`stealth` alone is a whole check. Inside an expression, as in `2d20kh1+stealth`, it is the check's modifier."""
    characters = [creature for creature in state.list_party() if creature.is_player]
    creature = characters[0] if len(characters) == 1 and not character else state.get_actor(character)

    def replace_reference(match: re.Match[str]) -> str:
        value = match["reference"] and state.ruleset.resolve_reference(state, creature, match["reference"])
        return (_CHECK_DIE.sub("", value).removeprefix("+") or "0") if value else match[0]

    resolved = state.ruleset.resolve_reference(state, creature, notation.strip())
    resolved = resolved or _LABEL_OR_REFERENCE.sub(replace_reference, notation)
    return ResolvedDice(re.sub(r"-\s*-", "+", re.sub(r"\+\s*-", "-", resolved)), creature.side != PARTY)
