"""Execute a script's setup and steps through the same operations that users call."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from rpd.errors import Conflict, Invalid
from rpd.features.vault.service import attach_vault
from rpd.formats.lenient_json import decode_text
from rpd.game.lore.book import LORE, WORLD_BOOK_FILE_NAME, WorldBook
from rpd.loop.compaction import MAX_SUMMARY_TOKENS
from rpd.loop.events import UserOperationEvent
from rpd.loop.records import build_changes
from rpd.loop.split_points import find_split_retaining_at_most
from rpd.loop.summary import summarize_history
from rpd.playtest.environment import PlaytestEnvironment
from rpd.playtest.fixtures import copy_vault, install_skills
from rpd.playtest.loading import read_bytes
from rpd.playtest.script import ScriptPlayerMessage, ScriptSeat, ScriptStep
from rpd.playtest.stored_events import append_recorded_events
from rpd.playtest.yaml_file import KeyPath
from rpd.sessions.multiplayer import player_actions
from rpd.sessions.multiplayer.viewer import OWNER, Viewer
from rpd.transfer.importing import ImportOptions, import_into_session, read_upload


def iter_setup_actions(environment: PlaytestEnvironment) -> Iterator[tuple[KeyPath, Callable[[], Awaitable[object]]]]:
    """Yield each setup action with its key path in the script."""
    setup = environment.setup

    def build_set_action(tool: str, /, **arguments: Any) -> Callable[[], Awaitable[object]]:
        return lambda: environment.session.run_tool(tool, **{"action": "set"} | arguments)

    for index, source in enumerate(setup.skills):
        yield (
            ("skills", index),
            partial(asyncio.to_thread, install_skills, environment.script_directory / source, environment.home),
        )
    yield ("preset",), environment.open_session
    if setup.ruleset:
        yield ("ruleset",), build_set_action("rp_session", ruleset=setup.ruleset)
    if setup.vault:
        yield ("vault",), partial(_attach_vault, environment, setup.vault)
    for name, value in setup.macros.items():
        yield ("macros", name), build_set_action("rp_session", macro_name=name, macro_value=value)
    if setup.world:
        yield ("world",), build_set_action("rp_session", world=setup.world)
    if setup.notes:
        yield ("notes",), build_set_action("rp_session", dm_prompt=setup.notes)
    for field, sources in (("cards", setup.cards), ("lore", setup.lore)):
        for index, source in enumerate(sources):
            yield (field, index), partial(import_source, environment, source)
    for index, name in enumerate(setup.players):
        yield ("players", index), build_set_action("rp_character", name=name, player=True)
    if len(setup.players) > 1:
        yield ("players",), partial(environment.set_seats, [ScriptSeat(name=name) for name in setup.players])
    for index, character in enumerate(setup.characters):
        yield ("characters", index), build_set_action("rp_character", **character)
    for index, sheet in enumerate(setup.sheets):
        yield ("sheets", index), partial(_create_sheet, environment, sheet)
    if setup.state:
        yield ("state",), build_set_action("rp_state", **setup.state)


async def perform_step(environment: PlaytestEnvironment, step: ScriptStep) -> None:
    session = environment.session
    environment.now = step.clock or environment.now
    if step.window and not environment.model.live_model:
        environment.model.window = step.window
    if step.seats is not None:
        await environment.set_seats(step.seats)
    if environment.is_waiting and step.action in ("say", "compact"):
        raise Conflict("turn_running", "A call is waiting. Answer it first, with `approve`, `roll` or `react`.")
    if step.say:
        await send_player_messages(environment, step.say, step)
    elif step.regenerate:
        await session.timeline.regenerate_turn()
    elif step.rewind is not None:
        await session.timeline.rewind_to_turn(step.rewind)
    elif step.fork is not None:
        await environment.fork_session(step.fork, step.seed)
    elif step.compact:
        await _compact_history(environment)
    elif step.restart:
        await environment.restart_daemon()
    elif step.approve is not None:
        await session.approvals.resolve_approval(session.log.state.asked_at, step.approve)
    elif step.cancel and not await session.scheduler.cancel_turn():
        raise Conflict("no_turn", "No turn is waiting. To stop a reply, put `cancel: true` in the reply.")
    elif step.roll:
        await player_actions.roll_check(session, OWNER, session.log.state.asked_at)
    elif step.react is not None:
        await session.table.prompts.answer_prompt(OWNER, session.log.state.asked_at, step.react)
    elif step.do:
        await session.call_tool(OWNER, step.do, step.arguments)
    elif step.import_:
        await import_source(environment, step.import_)
    elif step.worldbook:
        await save_worldbook(environment, step.worldbook)
    elif step.events:
        await append_recorded_events(session.log, environment.script_directory / step.events)
    await environment.wait_until_idle_or_paused()


async def send_player_messages(
    environment: PlaytestEnvironment, lines: Sequence[ScriptPlayerMessage], step: ScriptStep
) -> None:
    """Submit `lines` as the input of one turn. All player input in a playtest goes through this function."""
    if step.whisper and not environment.seats:
        raise Invalid("no_table", "A whisper needs a table. Name two or more `players`.")
    session, names = environment.session, [resolve_speaker(environment, line.speaker or step.speaker) for line in lines]
    async with session.log.write_lock:  # So that one turn claims all messages.
        for index, (line, name) in enumerate(zip(lines, names, strict=True)):
            # Use the owner role, because a script would exceed a player's rate limit.
            await session.submit_message(
                Viewer("owner", name),
                line.text,
                whisper=step.whisper,
                speaker=name,
                actions=step.actions if index == 0 else (),
            )


def resolve_speaker(environment: PlaytestEnvironment, requested_name: str | None) -> str:
    players = [seat.name for seat in environment.seats] or environment.setup.players
    if requested_name and players and requested_name not in players:
        raise Invalid("unknown_player", f"{requested_name} is not among the players: {', '.join(players)}.")
    return requested_name or next(iter(players), "")


async def import_source(environment: PlaytestEnvironment, source: str) -> None:
    if source.lstrip().startswith("#"):
        name, data = "lore.md", source.encode()
    else:
        path = environment.script_directory / source
        name, data = path.name, await asyncio.to_thread(read_bytes, path)
    await import_into_session(environment.session, await read_upload(name, data), ImportOptions())


async def save_worldbook(environment: PlaytestEnvironment, source: str) -> None:
    log, text = (
        environment.session.log,
        decode_text(await asyncio.to_thread(read_bytes, environment.script_directory / source)),
    )
    async with log.write_lock:
        book = await asyncio.to_thread(WorldBook.from_records, log.state.records[LORE])
        if changes := await asyncio.to_thread(book.merge_saved_file, book.render_markdown(), text):
            await log.append_events(
                UserOperationEvent("file", {"files": [WORLD_BOOK_FILE_NAME]}, tuple(build_changes(LORE, changes)))
            )


async def _create_sheet(environment: PlaytestEnvironment, arguments: dict[str, Any]) -> None:
    await environment.session.run_tool("create_sheet", **arguments)


async def _attach_vault(environment: PlaytestEnvironment, source: str) -> None:
    path = await asyncio.to_thread(copy_vault, environment.script_directory / source, environment.home)
    await attach_vault(environment.daemon.services, {"path": str(path)})


async def _compact_history(environment: PlaytestEnvironment) -> None:
    log, prompt = environment.session.log, environment.session.preset.summary
    history = log.state.history
    compaction = find_split_retaining_at_most(history.entries, 0)
    if compaction is None:
        raise Conflict("nothing_to_compact", "The latest turn always stays, so play another one first.")
    summary = await summarize_history(log, environment.model, history, prompt, MAX_SUMMARY_TOKENS)
    async with log.write_lock:
        await log.append_events(replace(compaction, summary=summary))
