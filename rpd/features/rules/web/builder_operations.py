"""The builder's writes. Each one is checked under the log's write lock, against the records that it changes."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from rpd.errors import Conflict
from rpd.features.rules.arguments import CreateSheetArguments
from rpd.features.rules.engine import RulesEngine
from rpd.features.rules.web.seats import assign_character, execute_operation, require_own_character
from rpd.loop.records import Change, Records
from rpd.loop.tools import Arguments, Outcome, Tool, ToolContext, get_tool
from rpd.sessions.collection import ATOMIC_PATCHES, Collection
from rpd.sessions.display_blocks import NoteBlock
from rpd.sessions.multiplayer.viewer import HOST_SEAT_ID, Viewer
from rpd.sessions.session import Session
from rpd.sessions.tool_views import ToolView
from rpd.tools.dice_sequence import DICE_SEQUENCE, DiceSequence
lazy from rpd.features.rules.core.dice import Dice
lazy from rpd.features.rules.core.state import GameState
lazy from rpd.features.rules.dnd5e.characters.scores import STANDARD_ARRAY, roll_score
lazy from rpd.features.rules.web.builder_form import Draft
lazy from rpd.features.rules.web.builder_rulesets import build_form, check_player_character, require_leveled_character

ROLLED_SCORES = "rules_rolled_scores"
"""The scores by seat id. A rewind or an undo keeps them, so that it grants no second roll."""
ROLL_OPERATION = "roll_ability_scores"

ROLLED_SCORES_COLLECTION = Collection(
    ROLLED_SCORES,
    Annotated[list[Annotated[int, Field(ge=3, le=18)]], Field(min_length=6, max_length=6)],
    keep_user_edits_on_rewind=True,
    patch_policy=replace(ATOMIC_PATCHES, is_undoable=False),
)
ROLL_VIEW = ToolView(
    ROLL_OPERATION,
    lambda value, _seat: {"name": value["name"], "scores": value["scores"]},
    lambda value: [
        NoteBlock(
            "builder.rolled_by" if value["name"] else "builder.rolled",
            {"name": value["name"], "scores": ", ".join(map(str, value["scores"]))},
        )
    ],
)


def get_rolled_scores(records: Records, viewer: Viewer) -> list[int]:
    return list(records[ROLLED_SCORES].get(viewer.seat, ()))


async def roll_scores(session: Session, viewer: Viewer) -> None:
    """A player's seat rolls once, and the host once for each character. A further call changes nothing."""

    async def run_roll(_arguments: Arguments, context: ToolContext) -> Outcome:
        if get_rolled_scores(context.records, viewer):
            return Outcome({})
        sequence = DiceSequence.from_context(context)
        dice = Dice(sequence.create_generator().randbelow)
        scores = await asyncio.to_thread(lambda: [roll_score(dice) for _ in STANDARD_ARRAY])
        name = context.seat.name if context.seat and context.is_player else ""
        value = {"name": name, "scores": scores, DICE_SEQUENCE: sequence.build_record(dice.history)}
        return Outcome(value, [Change(ROLLED_SCORES, viewer.seat, scores), sequence.build_counter_change()])

    await execute_operation(session, viewer, Tool(ROLL_OPERATION, "", Arguments, run_roll))


async def create_character(session: Session, viewer: Viewer, fields: Mapping[str, Any], *, is_own: bool) -> None:
    """`fields` are the arguments of `create_sheet`. A player's character is always that of their seat."""
    tool, engine = get_tool(session.tools, "create_sheet"), session.services.get_singleton(RulesEngine)
    seat = None if viewer.is_host else session.table.find_seat(viewer)
    name = seat.character if seat and seat.character else fields.get("character")
    arguments: CreateSheetArguments = tool.parse_arguments({**fields, "character": name})

    async def check_arguments(records: Records) -> None:
        def check_state(state: GameState) -> None:
            creature = state.ruleset.create_character(state, arguments.character, sheet_fields)
            check_player_character(state, creature, get_rolled_scores(records, viewer))

        await engine.read_state(records, check_state)

    async def run_creation(_arguments: Arguments, context: ToolContext) -> Outcome:
        if context.seat and context.is_player:
            await check_arguments(context.records)
            own_fields = {**sheet_fields, "character": context.seat.character}
            return await tool.run(tool.parse_arguments(own_fields), context)
        outcome = await tool.run(arguments, context)
        return replace(outcome, changes=[*outcome.changes, Change(ROLLED_SCORES, HOST_SEAT_ID)])

    sheet_fields = arguments.dump_fields("character")
    if seat:
        # Without `abilities`, the method `rolled` would roll a second set of scores.
        sheet_fields.pop("ability_method", None)
        # A seat's character is final, so an invalid sheet must be rejected before it is assigned.
        await check_arguments(session.log.state.records)
        await assign_character(session, viewer, arguments.character)
    created = await execute_operation(session, viewer, replace(tool, run=run_creation))
    if is_own and viewer.is_host:
        await assign_character(session, viewer, created["name"])


async def apply_level_up(session: Session, viewer: Viewer, name: str, level: int, draft: Draft) -> None:
    """`level` is the character's level when the form was opened, so that a repeated request adds no second level."""
    tool, engine = get_tool(session.tools, "update_sheet"), session.services.get_singleton(RulesEngine)
    require_own_character(session, viewer, name)

    def build_arguments(state: GameState) -> dict[str, Any]:
        creature = require_leveled_character(state, name)
        if state.encounter and not viewer.is_host:
            raise Conflict("level_up_in_encounter", "A player cannot level up during an encounter.")
        if (current_level := state.ruleset.describe_sheet(state, creature)["level"]) != level:
            raise Conflict("level_changed", f"{creature.name} is now level {current_level}. Reload the page.")
        return build_form(state, draft, name).arguments | {"character": creature.name}

    async def run_level_up(_arguments: Arguments, context: ToolContext) -> Outcome:
        arguments = await engine.read_state(context.records, build_arguments)
        return await tool.run(tool.parse_arguments(arguments), context)

    await execute_operation(session, viewer, replace(tool, run=run_level_up))
