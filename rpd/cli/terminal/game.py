"""Terminal game loop: reads a line, and plays a turn or runs a slash command."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from types import ModuleType

from pydantic_core import to_json

from rpd.cli.daemon_access import connect_to_daemon
from rpd.cli.terminal.player_input import capture_interrupt, create_player_input
from rpd.cli.terminal.transcript import TerminalTranscript
from rpd.client.http import SESSIONS_PATH, DaemonClient, Json, create_connection_lost_error
from rpd.client.screen import TerminalWriter
from rpd.errors import Invalid, RpdError
from rpd.features import import_feature_modules
from rpd.game.state.facts import Fact
from rpd.game.state.rendering import render_state_sections
from rpd.sessions.display_blocks import RollBlock

RECENT_MESSAGE_COUNT = 6
NO_MODEL_NOTICE = (
    "No model is connected. In a new game, say anything to start the scripted demo. 输入中文即用中文演示。"
)
FEATURE_COMMANDS = import_feature_modules("terminal")
"""Each defines `COMMAND`, `HELP_LINE` and `run_command(request_json, argument)`, which returns the text to print."""
HELP_TEXT = f"""\
Type what you say or do, or the number of a choice.
  /roll [DICE]    Roll in the open, such as /roll 2d6+3. The DM is told.
  /state [all]    Show the scene and the party. With all, also what is hidden.
  /retry          Play the latest turn again, with the same dice.
  /rewind [TURN]  Undo the latest turn, or go back to the end of that one.
{"".join(f"  {module.HELP_LINE}\n" for module in FEATURE_COMMANDS)}\
  /help           Show this.
  /quit           Leave. Everything is saved.
Ctrl+C cancels a turn. Start with // to send a line that begins with /."""


async def play_session(name: str | None, preset: str | None) -> None:
    async with connect_to_daemon() as client:
        if name is None:
            session = await client.post_json(SESSIONS_PATH, {"preset": preset} if preset else {})
        else:
            session = await client.get_json(f"{SESSIONS_PATH}/{await client.resolve_session_id(name)}")
        screen, path = TerminalWriter(), f"{SESSIONS_PATH}/{session['id']}"
        game = TerminalGame(client, session["id"], screen)
        await game.open_session(session)
        await game.run_input_loop()
        if name is None and (await client.get_json(path))["head"] == session["head"]:
            await client.request_json("DELETE", path)  # Otherwise `last` would resolve to an empty session.
        else:
            screen.print_line(f"Saved. Go on with: rpd play {session['id']}", "dim")


class TerminalGame:
    def __init__(self, client: DaemonClient, session_id: str, screen: TerminalWriter) -> None:
        self._client = client
        self._session_id = session_id
        self._session_path = f"{SESSIONS_PATH}/{session_id}"
        self._screen = screen
        self._input = create_player_input(screen)
        self._transcript = TerminalTranscript(screen)
        self._commands: dict[str, Callable[[str], Awaitable[None]]] = {
            "/roll": self._roll_dice,
            "/state": self._show_state,
            "/retry": self._regenerate_turn,
            "/rewind": self._rewind_session,
            **{module.COMMAND: partial(self._run_feature_command, module) for module in FEATURE_COMMANDS},
            "/help": self._show_help,
        }

    async def open_session(self, session: Json) -> None:
        self._screen.print_line(session["title"] or "A new session", "bold")
        self._screen.print_line("/help lists the commands.", "dim")
        if session["scripted"] and not session["turn"]:
            self._screen.print_line(NO_MODEL_NOTICE, "dim")
        await self._show_recent_messages()
        async with self._subscribe_updates() as updates:
            if (await self._client.get_json(self._session_path))["playing"]:
                await self._show_turn_updates(updates)

    async def run_input_loop(self) -> None:
        self._screen.print_blank_line()
        while (line := await self._input.read_line()) is not None and line.strip().lower() != "/quit":
            try:
                await self._handle_line(line.strip())
            except RpdError as error:
                if error.code == create_connection_lost_error().code:
                    raise
                self._screen.print_line(error.message, "red")
            self._screen.print_blank_line()

    async def _handle_line(self, line: str) -> None:
        if line.startswith("/") and not line.startswith("//"):
            name, *argument = line.split(maxsplit=1)
            if name.lower() not in self._commands:
                raise Invalid("unknown_command", f"There is no command {name}. /help lists them.")
            await self._commands[name.lower()]("".join(argument))
        elif line:
            await self._send_message(line.removeprefix("/"))

    async def _send_message(self, text: str) -> None:
        choices = self._transcript.choices
        if len(text) <= 2 and text.isdecimal() and 1 <= int(text) <= len(choices):
            text = choices[int(text) - 1]
            self._screen.print_line(f"  {text}", "cyan")
        client_id = secrets.token_hex(8)
        async with self._subscribe_updates() as updates:
            await self._client.post_json(f"{self._session_path}/messages", {"text": text, "client_id": client_id})
            await self._show_turn_updates(updates, client_id)

    async def _roll_dice(self, dice: str) -> None:
        result = await self._client.post_json(f"{self._session_path}/ops/rp_random", {"dice": dice or "d20"})
        self._transcript.show_lines(RollBlock.from_result(result).format_terminal_lines())

    async def _show_state(self, scope: str) -> None:
        state = await self._client.post_json(f"{self._session_path}/ops/rp_state", {"action": "get"})
        facts = (Fact(**record) for record in state["facts"])
        sections = render_state_sections(fact for fact in facts if scope.lower() == "all" or not fact.hidden)
        for section in sections:
            self._screen.print_blank_line()
            self._screen.print_line(section.title, "bold")
            self._screen.print_line(section.text)
        if not sections:
            self._screen.print_line("Nothing is recorded yet.", "dim")

    async def _regenerate_turn(self, _argument: str) -> None:
        async with self._subscribe_updates() as updates:
            await self._client.post_json(f"{self._session_path}/regenerate")
            await self._show_turn_updates(updates)

    async def _rewind_session(self, turn: str) -> None:
        if turn and not turn.isdecimal():
            raise Invalid("invalid_turn", "Give the number of the last turn to keep, such as /rewind 3.")
        last_kept_turn = turn or max((await self._client.get_json(self._session_path))["turn"] - 1, 0)
        session = await self._client.post_json(f"{self._session_path}/rewind", {"turn": last_kept_turn})
        position = f"the end of turn {session['turn']}" if session["turn"] else "the start"
        self._screen.print_line(f"Back at {position}.", "yellow")
        await self._show_recent_messages()

    async def _run_feature_command(self, module: ModuleType, argument: str) -> None:
        text = await module.run_command(
            lambda method, path: self._client.request_json(method, f"{self._session_path}/{path}"), argument
        )
        self._screen.print_line(text)

    async def _show_help(self, _argument: str) -> None:
        self._screen.print_line(HELP_TEXT)

    async def _show_recent_messages(self) -> None:
        self._transcript.choices = []
        if messages := (await self._client.get_json(f"{self._session_path}/messages", limit=RECENT_MESSAGE_COUNT))[
            "messages"
        ]:
            items = (await self._client.get_json(f"{self._session_path}/story", limit=1000, terminal=True))["items"]
            for item in items:
                if item["id"] >= messages[0]["id"]:
                    self._transcript.show_update(item)

    @asynccontextmanager
    async def _subscribe_updates(self) -> AsyncIterator[AsyncIterator[Json]]:
        """Yield the session's update stream. Within the context, Ctrl+C cancels the running turn."""

        async def cancel_on_interrupt(interrupted: asyncio.Event) -> None:
            await interrupted.wait()
            with suppress(RpdError):  # The update stream reports a lost connection.
                await self._client.post_json(f"{self._session_path}/cancel")

        with capture_interrupt() as interrupted:
            cancel_task = asyncio.create_task(cancel_on_interrupt(interrupted))
            try:
                async with self._client.subscribe_updates(self._session_id) as updates:
                    yield updates
            finally:
                cancel_task.cancel()

    async def _show_turn_updates(self, updates: AsyncIterator[Json], pending_client_id: str | None = None) -> None:
        """Show `updates` until a turn ends.

        The message with `pending_client_id` may be queued behind an earlier turn.
        """
        prompted_approval_ids: set[str] = set()
        async for update in updates:
            if pending_client_id and update.get("client_id") == pending_client_id:
                pending_client_id, self._transcript.choices = None, []
                continue
            self._transcript.show_update(update)
            for approval in update.get("approvals", ()):
                if approval["id"] not in prompted_approval_ids:
                    prompted_approval_ids.add(approval["id"])
                    await self._request_approval(approval)
            for prompt in update.get("prompts", ()):
                if prompt["id"] not in prompted_approval_ids:
                    prompted_approval_ids.add(prompt["id"])
                    await self._answer_prompt(prompt)
            if update["type"] == "turn_ended" and not pending_client_id:
                self._screen.print_blank_line()
                self._screen.print_line(f"Turn {update['turn']}", "dim")
                return
        raise create_connection_lost_error()

    async def _answer_prompt(self, prompt: Json) -> None:
        self._screen.print_blank_line()
        self._screen.print_line("\n".join([*prompt["context"], prompt["text"]]), "yellow")
        await self._post_answer(f"prompts/{prompt['id']}", {"accept": await self._input.confirm_approval()})

    async def _request_approval(self, approval: Json) -> None:
        self._screen.print_blank_line()
        call = f"{approval['tool']} {to_json(approval['arguments']).decode()}"
        self._screen.print_line(f"The model asks to call {call}\n{approval['reason']}", "yellow")
        await self._post_answer(f"approvals/{approval['id']}", {"allow": await self._input.confirm_approval()})

    async def _post_answer(self, path: str, answer: Json) -> None:
        try:
            await self._client.post_json(f"{self._session_path}/{path}", answer)
        except RpdError as error:
            self._screen.print_line(error.message, "red")
