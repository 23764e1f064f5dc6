"""The engine's six tools."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from rpd.errors import Invalid
from rpd.features.rules.arguments import (
    CreateSheetArguments,
    EncounterArguments,
    GetSheetArguments,
    LookupArguments,
    ResolveArguments,
    UpdateSheetArguments,
)
from rpd.features.rules.collection import build_batch_counter_change
from rpd.features.rules.core.storage import ENCOUNTERS
from rpd.features.rules.engine import Operation, RulesEngine, has_ruleset
from rpd.features.rules.permissions import permit_sheet_update
from rpd.features.rules.prompt import GUIDANCE, LEAN_RESOLVE_SPEC
from rpd.features.rules.reactions import ENCOUNTER_TOOL_NAME, RESOLVE_TOOL_NAME, find_reaction_answer
from rpd.features.rules.values import (
    describe_encounter,
    describe_results,
    describe_sheet,
    describe_turn_order,
    render_encounter,
    render_results,
    render_rules,
    render_sheet,
)
from rpd.game.characters import CHARACTERS, Roster
from rpd.loop.records import Change
from rpd.loop.tools import Outcome, PlayerPermit, Tool, ToolContext, ToolValue
from rpd.text import truncate_text
from rpd.tools.dice_sequence import DICE_SEQUENCE, DiceSequence
from rpd.tools.state_privacy import get_audience
lazy from rpd.features.rules import operations
lazy from rpd.features.rules.core.state import GameState, ReactionPending
lazy from rpd.features.rules.derived_facts import build_derived_changes

MAX_NOTICE_TOKENS = 600


@dataclass(frozen=True)
class _RulesTools:
    engine: RulesEngine

    async def create_sheet(self, arguments: CreateSheetArguments, context: ToolContext) -> Outcome:
        roster = Roster.from_records(context.records[CHARACTERS])
        character_id, card = roster.apply_edits(arguments.character, {"player": True})
        arguments = arguments.model_copy(update={"character": card["name"]})
        outcome = await self._run_operation(
            context,
            lambda state: operations.create_sheet(state, arguments),
            lambda state: describe_sheet(state, arguments.character),
        )
        return replace(outcome, changes=[Change(CHARACTERS, character_id, card), *outcome.changes])

    async def get_sheet(self, arguments: GetSheetArguments, context: ToolContext) -> Outcome:
        read = partial(describe_sheet, name=arguments.character, is_public=context.is_player)
        return Outcome(await self.engine.read_state(context.records, read))

    async def update_sheet(self, arguments: UpdateSheetArguments, context: ToolContext) -> Outcome:
        def update_sheet(state: GameState) -> None:
            if context.is_player:
                operations.check_player_update(state, arguments)
            operations.update_sheet(state, arguments)

        return await self._run_operation(context, update_sheet, partial(describe_sheet, name=arguments.character))

    async def update_encounter(self, arguments: EncounterArguments, context: ToolContext) -> Outcome:
        if arguments.action == "get":
            return Outcome(await self.engine.read_state(context.records, describe_encounter))
        operation = partial(operations.update_encounter, arguments=arguments)
        return await self._run_batch(context, operation, describe_encounter, arguments.reactions)

    async def resolve_actions(self, arguments: ResolveArguments, context: ToolContext) -> Outcome:
        operation = partial(operations.resolve_batch, arguments=arguments)
        return await self._run_batch(context, operation, describe_turn_order, arguments.reactions)

    async def lookup_rule(self, arguments: LookupArguments, context: ToolContext) -> Outcome:
        entries = await self.engine.read_state(
            context.records, lambda state: state.ruleset.lookup_rule(arguments.query)
        )
        visible = (entry for entry in entries if not (context.is_player and entry.kind == "monster"))
        return Outcome({"results": list(map(asdict, visible))})

    async def _run_batch(
        self,
        context: ToolContext,
        operation: Operation,
        describe: Callable[[GameState], ToolValue],
        answers: list[bool],
    ) -> Outcome:
        outcome = await self._run_operation(
            context, operation, lambda state: describe_results(state) | describe(state), answers
        )
        return replace(
            outcome,
            changes=[*outcome.changes, build_batch_counter_change(context.records)],
            notice=truncate_text(render_results(outcome.value), MAX_NOTICE_TOKENS),
        )

    async def _run_operation(
        self,
        context: ToolContext,
        operation: Operation,
        describe: Callable[[GameState], ToolValue],
        answers: Sequence[bool] = (),
    ) -> Outcome:
        """Run `operation` atomically. A reaction prompt that has no answer is declined, and named in the value."""
        records, dice, unanswered = context.records, DiceSequence.from_context(context), list[str]()

        def find_answer(index: int, reaction: ReactionPending) -> bool:
            if context.actor == "model":
                answer = find_reaction_answer(context.log, context.call_id, index, reaction)
            else:
                answer = answers[index] if index < len(answers) else None
            if answer is None:
                unanswered.append(f"{reaction.creature_name}: {reaction.reaction}")
            return bool(answer)

        def build_outcome() -> Outcome:
            resolution = self.engine.resolve_operation(records, dice, operation, find_answer)
            if get_audience(context) and (records[ENCOUNTERS] or resolution.state.encounter):
                raise Invalid("private_turn", "An encounter is public, so a private turn cannot start or change one.")
            changes = [*(Change(*change) for change in resolution.changes), *build_derived_changes(records, resolution)]
            value = describe(resolution.state) | ({"unanswered_reactions": unanswered} if unanswered else {})
            if resolution.dice:
                value[DICE_SEQUENCE] = dice.build_record(resolution.dice)
                changes.append(dice.build_counter_change())
            return Outcome(value, changes)

        return await asyncio.to_thread(build_outcome)


def create_rules_tools(engine: RulesEngine) -> list[Tool[Any]]:
    tools = _RulesTools(engine)
    definitions: list[Tool[Any]] = [
        Tool(
            "create_sheet",
            "Make a player character, with legal defaults. abilities are str to cha, before racial bonuses. "
            "equipment replaces the starting kit.",
            CreateSheetArguments,
            tools.create_sheet,
            render_sheet,
            listed_parameters=("character", "class", "level", "race"),
        ),
        Tool(
            "get_sheet",
            "A character's or foe's numbers.",
            GetSheetArguments,
            tools.get_sheet,
            render_sheet,
            player_policy=lambda _seat, _arguments: PlayerPermit(),
            is_read_only=lambda _arguments: True,
        ),
        Tool(
            "update_sheet",
            "Change level, items, gold, spells or a foe's tactic. The fields of create_sheet replace their values. "
            "5e also takes the lists add_items, remove_items, equip, unequip, add_spells and prepared_spells, "
            'and improvement, such as {"str": 2}.',
            UpdateSheetArguments,
            tools.update_sheet,
            render_sheet,
            player_policy=permit_sheet_update,
            listed_parameters=("character",),
        ),
        Tool(
            ENCOUNTER_TOOL_NAME,
            "start rolls initiative and plays foes up to a player's turn; end awards XP.",
            EncounterArguments,
            tools.update_encounter,
            render_encounter,
            player_policy=lambda _seat, arguments: PlayerPermit() if arguments.action == "get" else None,
            is_read_only=lambda arguments: arguments.action == "get",
            listed_parameters=("action", "monsters"),
        ),
        Tool(
            RESOLVE_TOOL_NAME,
            "Types: attack, cast (level), use, check, save, move, dash, dodge, help, hide, grapple, shove, buy, sell, "
            "rest (kind), damage or heal (amount), add_condition (duration), remove_condition, end_turn. "
            "Also takes advantage, disadvantage, cover, against.",
            ResolveArguments,
            tools.resolve_actions,
            render_results,
            guidance=GUIDANCE,
            lean_spec=LEAN_RESOLVE_SPEC,
        ),
        Tool(
            "lookup_rule",
            "The text of a rule, spell, monster or item.",
            LookupArguments,
            tools.lookup_rule,
            render_rules,
            player_policy=lambda _seat, _arguments: PlayerPermit(),
            is_read_only=lambda _arguments: True,
        ),
    ]
    return [replace(tool, offered=has_ruleset) for tool in definitions]
