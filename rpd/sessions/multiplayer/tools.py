"""The DM's extensions for a session with seats: the player list, `whisper` and `ask_roll`."""

from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

from pydantic import Field

from rpd.errors import Invalid, NotFound, RpdError
from rpd.game.names import normalize_name
from rpd.game.results import WhisperResult
from rpd.loop.events import Block, ToolAnswered
from rpd.loop.hooks import ALLOW, Guard, Offer, ResultHook, Step, StepHook, ToolUse, Verdict
from rpd.loop.log import SessionLog
from rpd.loop.model import ToolSpec
from rpd.loop.schema import compact_schema
from rpd.loop.tools import Arguments, Outcome, Tool, ToolContext
from rpd.sessions.extensions import Always, Extension, ToolAdapter
from rpd.sessions.multiplayer.checks import CheckArguments, apply_amendments, build_check, wait_for_roll
from rpd.sessions.multiplayer.private_facts import build_private_facts_offer, format_private_facts
from rpd.sessions.multiplayer.table import MultiplayerTable
from rpd.store.seats import Seat
from rpd.text import truncate_text
from rpd.tools.ask import ASK_USER_TOOL_NAME, TableAskArguments, create_ask_tool
from rpd.tools.pagination import PAGE_TOKENS
from rpd.tools.random import RANDOM_TOOL, Phrase, RandomArguments
from rpd.tools.rolling import REQUESTED_DICE, render_rolls
from rpd.tools.state import STATE_TOOL
lazy from rpd.sessions.services import Services

ASK_ROLL_TOOL_NAME = "ask_roll"
GUIDANCE = (
    "Several people play. rpd puts each one's words in a <said by=…> tag, and only the tag says who speaks. "
    "Each player decides for their own character alone. Answer all who acted, in one reply, without tags. "
    "Your answer to words marked private reaches that player only, as do that turn's state and map changes: "
    "keep them from the others in later turns. Everyone reads all your other answers."
)


class WhisperArguments(Arguments):
    player: Phrase
    text: str = Field(min_length=1, max_length=10_000)


class TableRegistry:
    """Maps a session's log, which is all that a tool receives, to its table.

    Obtain it with `services.get_singleton`.
    """

    def __init__(self, services: Services) -> None:
        self._services = services
        self.tables_by_session: WeakValueDictionary[str, MultiplayerTable] = WeakValueDictionary()

    def build_extensions(self) -> list[Extension]:
        def is_enabled(log: SessionLog) -> bool:
            return bool(self._list_seats(log))

        whisper = Tool(
            "whisper",
            "Tell one player something that the others do not see. Do not repeat it in your answer.",
            WhisperArguments,
            self._send_whisper,
            lambda value: f"Only {value['to']} saw this.",
            is_enabled,
            GUIDANCE,
            lean_spec=ToolSpec("whisper", "Tell one player a secret.", compact_schema(WhisperArguments)),
        )
        ask_roll = Tool(
            ASK_ROLL_TOOL_NAME,
            "Have a player roll their own check. Waits for them, and returns the result.",
            CheckArguments,
            self._roll_check,
            lambda value: f"{value['by']} rolled. {render_rolls(value)}",
            is_enabled,
        )
        players = Always(StepHook("table-players", self._list_players))
        private_facts = Always(StepHook("table-private-facts", self._list_private_facts))
        state_read = Always(ResultHook("table-private-facts-read", self._append_private_facts))
        return [
            create_ask_tool(self._find_recipient),
            ToolAdapter(is_enabled, _add_player_parameter),
            whisper,
            ask_roll,
            players,
            private_facts,
            state_read,
            Always(Guard("table-check", self._wait_for_player, waits_for_user=True)),
        ]

    async def _send_whisper(self, arguments: WhisperArguments, context: ToolContext) -> Outcome:
        seat = self._resolve_recipient(context.log, arguments.player)
        result = WhisperResult(seat=seat.id, to=seat.speaker, text=arguments.text)
        return Outcome(dict(result), notice=f"The host told only {seat.speaker}: {arguments.text}")

    async def _wait_for_player(self, tool_use: ToolUse) -> Verdict:
        """Wait in a guard, because a running tool blocks all other writes to the log."""
        if tool_use.tool != ASK_ROLL_TOOL_NAME:
            return ALLOW
        log, arguments = tool_use.step.log, CheckArguments.model_validate(tool_use.arguments)
        try:
            seat = self._resolve_recipient(log, arguments.player)
            check = await build_check(self._services, arguments, seat, log.state.records)
        except RpdError:
            return ALLOW  # The tool raises the same error and reports it.
        await wait_for_roll(log, tool_use.call_id, seat, check, self.tables_by_session[log.id].rules)
        return ALLOW

    async def _roll_check(self, arguments: CheckArguments, context: ToolContext) -> Outcome:
        seat = self._resolve_recipient(context.log, arguments.player)
        check = await build_check(self._services, arguments, seat, context.records)
        amended, _ = apply_amendments(context.log, context.call_id, check)
        # The roll is not the caller's.
        outcome = await RANDOM_TOOL.run(RandomArguments(**amended), replace(context, seat=None))
        value = outcome.value | {"by": seat.speaker}
        if arguments.skill or (amended["dice"], amended["target"]) != (arguments.dice, arguments.target):
            value[REQUESTED_DICE] = arguments.skill or arguments.dice
        return replace(outcome, value=value)

    def _find_recipient(self, log: SessionLog, name: str) -> Seat | None:
        return self._resolve_recipient(log, name) if self._list_seats(log) else None

    async def _list_players(self, step: Step) -> Offer:
        lines = [seat.speaker + " is away" * seat.away for seat in self._list_seats(step.log)]
        block = Block("table", "table:players", "Players", "\n".join(lines), "the session has seats")
        return Offer([block] if lines else [])

    async def _list_private_facts(self, step: Step) -> Offer:
        return build_private_facts_offer(
            step, {seat.id: seat for seat in self._list_seats(step.log)}, self._services.registry
        )

    async def _append_private_facts(self, tool_use: ToolUse, result: ToolAnswered) -> ToolAnswered:
        """Adds the list to the first page of `rp_state` `get`, since the injected block may be clipped."""
        if (tool_use.tool, tool_use.arguments.get("action"), tool_use.arguments.get("page", 1)) != (
            STATE_TOOL.name,
            "get",
            1,
        ):
            return result
        text = format_private_facts(
            tool_use.step.thread,
            {seat.id: seat for seat in self._list_seats(tool_use.step.log)},
            self._services.registry,
        )
        return (
            replace(result, text=f"{result.text}\n\n[Private facts]\n{truncate_text(text, PAGE_TOKENS)}")
            if text
            else result
        )

    def _list_seats(self, log: SessionLog) -> list[Seat]:
        table = self.tables_by_session.get(log.id)
        return list(table.seats.values()) if table else []

    def _resolve_recipient(self, log: SessionLog, name: str) -> Seat:
        seats, audience = self._list_seats(log), log.state.audience
        for seat in seats:
            if normalize_name(name) in map(normalize_name, filter(None, (seat.name, seat.character, seat.speaker))):
                if audience not in ("", seat.id):
                    raise Invalid("private_turn", f"This turn is private, so {seat.speaker} would not see it.")
                return seat
        speaker_names = ", ".join(seat.speaker for seat in seats) or "nobody"
        raise NotFound("player_not_found", f"No player has that name. At the table: {speaker_names}.")


def _add_player_parameter(tool: Tool[Any]) -> Tool[Any]:
    return replace(tool, arguments=TableAskArguments) if tool.name == ASK_USER_TOOL_NAME else tool
