"""Extends `rp_random` with references to a character's sheet, such as `d20+STR` or `stealth`."""

from dataclasses import replace
from typing import Any

from pydantic.json_schema import SkipJsonSchema

from rpd.errors import Forbidden, RpdError
from rpd.game import dice
from rpd.game.setting import RULESET, SETTING
from rpd.loop.records import Records
from rpd.loop.tools import Outcome, Tool, ToolContext
from rpd.sessions.rules_provider import ResolvedDice, RulesProvider
from rpd.tools.coercion import Name
from rpd.tools.random import RANDOM_TOOL, RandomArguments
from rpd.tools.rolling import REQUESTED_DICE
lazy from rpd.sessions.services import Services

MAX_REFERENCE_NOTATION_CHARS = 200


class SheetRollArguments(RandomArguments):
    character: Name = ""
    """The owner of the sheet. By default the caller's character, the only character, or the one whose turn it is."""


class _FreeFormArguments(SheetRollArguments):
    character: SkipJsonSchema[Name] = ""


async def resolve_notation(services: Services, notation: str, character: str, records: Records) -> ResolvedDice:
    """Return valid dice notation. Sheets are consulted only if `notation` is not valid by itself."""
    try:
        dice.parse_expression(notation)
    except RpdError:
        if RULESET not in records[SETTING] or len(notation) > MAX_REFERENCE_NOTATION_CHARS:
            raise
    else:
        return ResolvedDice(notation)
    resolved = await services.registry.get_extension(RulesProvider).resolve_dice(notation, character, records)
    dice.parse_expression(resolved.notation)
    return resolved


def create_random_tool(services: Services) -> Tool[Any]:
    async def run_tool(arguments: SheetRollArguments, context: ToolContext) -> Outcome:
        fields = arguments.model_dump(exclude={"character"}, exclude_unset=True)
        if arguments.dice and RULESET in context.records[SETTING]:
            character = arguments.character or (context.seat.character if context.seat else "")
            if context.is_player and context.seat:
                character = context.seat.character_name
            fields["dice"], is_secret = await resolve_notation(services, arguments.dice, character, context.records)
            if is_secret and context.is_player:
                raise Forbidden("not_your_character", f"{character} is not a player character.")
            if fields["dice"] != arguments.dice:
                fields = {"reason": arguments.dice} | fields | ({"secret": True} if is_secret else {})
        outcome = await RANDOM_TOOL.run(RandomArguments(**fields), context)
        if fields.get("dice") == arguments.dice:
            return outcome
        return replace(outcome, value=outcome.value | {REQUESTED_DICE: arguments.dice})

    tool: Tool[Any] = RANDOM_TOOL
    return replace(tool, arguments=_FreeFormArguments, run=run_tool)
