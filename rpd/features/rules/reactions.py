"""Pauses a batch until its reaction prompts are answered. The tool then replays it with the answers."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from rpd.errors import RpdError
from rpd.features.rules.arguments import EncounterArguments, ResolveArguments
from rpd.features.rules.engine import Operation, RulesEngine
from rpd.loop.hooks import ALLOW, Guard, ToolUse, Verdict
from rpd.loop.log import SessionLog
from rpd.loop.tools import ToolContext
from rpd.sessions.multiplayer.prompts import find_prompt_answer
from rpd.sessions.multiplayer.tools import TableRegistry
from rpd.sessions.services import Services
from rpd.tools.dice_sequence import DiceSequence
lazy from rpd.features.rules import operations
lazy from rpd.features.rules.core.results import Result
lazy from rpd.features.rules.core.state import ReactionPending
lazy from rpd.features.rules.result_lines import build_result_lines

RESOLVE_TOOL_NAME = "resolve_actions"
ENCOUNTER_TOOL_NAME = "update_encounter"
CONTEXT_LINE_COUNT = 3


def find_reaction_answer(log: SessionLog, call_id: str, index: int, reaction: ReactionPending) -> bool | None:
    return find_prompt_answer(log, _format_prompt_key(call_id, index, reaction))


def create_reaction_guard(engine: RulesEngine, services: Services) -> Guard:
    """Wait in a guard, because a running tool blocks all other writes to the log."""

    async def wait_for_reactions(use: ToolUse) -> Verdict:
        log, prompt_keys = use.step.log, list[str]()

        def find_answer(index: int, reaction: ReactionPending) -> bool | None:
            prompt_keys.append(_format_prompt_key(use.call_id, index, reaction))
            return find_prompt_answer(log, prompt_keys[-1])

        while operation := _find_operation(use):
            dice = DiceSequence.from_context(ToolContext(log, "model"))
            try:
                resolution = await asyncio.to_thread(
                    engine.resolve_operation, log.state.records, dice, operation, find_answer
                )
            except RpdError:
                break  # The tool raises the same error and reports it.
            if not (reaction := resolution.pending_reaction):
                break
            lines = [text for result in resolution.results for line in result.lines if (text := line.public_text)]
            prompts = services.get_singleton(TableRegistry).tables_by_session[log.id].prompts
            await prompts.request_confirmation(
                prompt_keys[-1],
                reaction.creature_name,
                reaction.prompt,
                lines[-CONTEXT_LINE_COUNT:],
                _describe_reaction(reaction, resolution.results),
            )
        return ALLOW

    return Guard("rules-reactions", wait_for_reactions)


def _describe_reaction(reaction: ReactionPending, results: Sequence[Result]) -> dict[str, Any]:
    """Return the values from which the web app translates the prompt."""
    lines = [line for result in results for line in build_result_lines(result.to_json(is_public=True)) if line.phrases]
    return {
        "character": reaction.creature_name,
        "reaction": reaction.reaction,
        "cause": reaction.cause_name,
        "lines": [list(map(asdict, line.phrases)) for line in lines[-CONTEXT_LINE_COUNT:]],
    }


def _find_operation(use: ToolUse) -> Operation | None:
    if use.tool == RESOLVE_TOOL_NAME:
        return partial(operations.resolve_batch, arguments=ResolveArguments.model_validate(use.arguments))
    if use.tool == ENCOUNTER_TOOL_NAME and use.arguments["action"] != "get":
        return partial(operations.update_encounter, arguments=EncounterArguments.model_validate(use.arguments))
    return None


def _format_prompt_key(call_id: str, index: int, reaction: ReactionPending) -> str:
    """The key names the reaction, so that an edit during the wait cannot apply an answer to another prompt."""
    return f"{call_id}/{index}/{reaction.creature_name}/{reaction.reaction}"
