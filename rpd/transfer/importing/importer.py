"""Stores an import atomically, and starts a game from an import."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from operator import attrgetter

from rpd.config.presets import DEFAULT_PRESET, Preset
from rpd.errors import Conflict, RpdError
from rpd.formats.reader import ImportedFile, read_file
from rpd.game.lore import book
from rpd.loop.agent import Agent
from rpd.loop.events import EventPayload, MessageEvent, ModelResponseEvent
from rpd.loop.log import SessionLog, run_shielded
from rpd.loop.model import Model
from rpd.sessions.manager import Daemon
from rpd.sessions.services import Services
from rpd.sessions.session import Session
from rpd.sessions.turn_scheduler import build_inbox_row
from rpd.store import inbox, sessions
from rpd.transfer.importing.chat import iter_normalized_messages
from rpd.transfer.importing.options import ImportOptions
from rpd.transfer.importing.plan import ImportPlan, has_started
from rpd.transfer.importing.prompts import build_tidy_prompt, select_prompts
from rpd.transfer.importing.report import ImportReport, ImportStartReport, detect_import_format

FALLBACK_CONTEXT_TOKENS = 32_768


async def read_upload(name: str, data: bytes) -> ImportedFile:
    return await asyncio.to_thread(read_file, name, data)


async def import_into_session(session: Session, imported: ImportedFile, options: ImportOptions) -> ImportReport:
    """Import without starting a turn. Only a chat import requires that no turn is running."""
    _validate_preset(session.preset, imported)
    token_budget = (
        await _get_history_budget(session.services, session.agent, session.compactor.get_context_window)
        if imported.messages
        else 0
    )
    async with _lock_for_import(session, imported):
        plan, events = await _plan_import(session.log, imported, options, token_budget)
        if events:
            cover, caption = session.row.cover or plan.image_digest, plan.campaign_name or session.row.caption
            await _store_import(session.log, plan, events, cover=cover, caption=caption)
            session.row = replace(session.row, cover=cover, caption=caption)
        return await _finish_import(session, plan)


async def import_and_start(
    daemon: Daemon, imported: ImportedFile, options: ImportOptions, *, tidy: bool = True, preset: str = DEFAULT_PRESET
) -> ImportStartReport:
    """Create a session from `imported`.

    The tidy prompt is sent with the first turn, so that players first read and answer the greeting.
    """
    services, loaded_preset, turn = daemon.services, await daemon.services.load_preset(preset), None
    _validate_preset(loaded_preset, imported)
    async with daemon.prepare_session(loaded_preset) as log:
        agent = services.registry.get_agent(loaded_preset, log)
        token_budget = await _get_history_budget(services, agent, attrgetter("window")) if imported.messages else 0
        tidy = tidy and not services.models.is_demo
        plan, events = await _plan_import(log, imported, options, token_budget, is_new_session=True, tidy=tidy)
        if events:
            await _store_import(log, plan, events, cover=plan.image_digest, caption=plan.campaign_name)
        if (imported.card or imported.lore.entries) and not has_started(log.state):
            opening_row, turn = build_inbox_row(MessageEvent("user", select_prompts(log.state.records).open_scene)), 1
            await run_shielded(services.database.run_write(inbox.enqueue_message, log.id, opening_row))
    report = await _finish_import(await daemon.get_session(log.id), plan)
    return ImportStartReport(**vars(report), id=log.id, turn=turn)


async def get_tidy_prompt(session: Session) -> str:
    """Return the "Tidy the setting" prompt, or "" for the demo model, which cannot act on it."""
    if session.services.models.is_demo:
        return ""
    return await asyncio.to_thread(build_tidy_prompt, session.log.state.records)


def _validate_preset(preset: Preset, imported: ImportedFile) -> None:
    if not imported.messages and not any(tool.startswith("rp_") for tool in preset.tools):
        raise Conflict(
            "not_a_game",
            f"The preset {preset.id} keeps no characters, lore or tables, so only a chat can be imported. "
            f"Use a session with the preset {DEFAULT_PRESET}.",
        )


async def _plan_import(
    log: SessionLog,
    imported: ImportedFile,
    options: ImportOptions,
    token_budget: int,
    *,
    is_new_session: bool = False,
    tidy: bool = False,
) -> tuple[ImportPlan, list[EventPayload]]:
    state = log.state
    message_events = (
        await log.read_branch_events(kinds=(MessageEvent.kind, ModelResponseEvent.kind)) if imported.messages else []
    )

    def build_plan() -> tuple[ImportPlan, list[EventPayload]]:
        plan = ImportPlan(state, imported, options)
        plan.add_chat(iter_normalized_messages(message_events, state.corrections), token_budget)
        if is_new_session or imported.card or imported.messages:
            plan.set_default_campaign_name()
        # Indexing now makes the rebuilds for the working copy and the next turn fast.
        book.WorldBook.from_records(plan.records[book.LORE])
        if tidy and (prompt := build_tidy_prompt(plan.records)):
            return plan, plan.build_events(f"{prompt}\n{select_prompts(plan.records).then_play}")
        return plan, plan.build_events(_build_import_notice(imported) if state.turn else "")

    return await asyncio.to_thread(build_plan)


async def _finish_import(session: Session, plan: ImportPlan) -> ImportReport:
    await asyncio.to_thread(book.WorldBook.from_records, session.log.state.records[book.LORE])
    session.services.recall.start_embedding(session.log)
    return ImportReport(**vars(plan.contents), added=plan.added, tidy_prompt=await get_tidy_prompt(session))


@asynccontextmanager
async def _lock_for_import(session: Session, imported: ImportedFile) -> AsyncIterator[None]:
    if imported.messages or not has_started(session.log.state):
        async with session.timeline.lock_between_turns():
            yield
    else:
        async with session.log.write_lock:
            await session.ingest_file_edits()
            yield


async def _store_import(
    log: SessionLog, plan: ImportPlan, events: list[EventPayload], *, cover: str | None, caption: str
) -> None:
    await log.append_events(
        *events,
        blobs=plan.blobs,
        in_transaction=lambda connection, _: sessions.update_session(connection, log.id, cover=cover, caption=caption),
        is_large=True,
    )


async def _get_history_budget(services: Services, agent: Agent, get_context_window: Callable[[Model], int]) -> int:
    try:
        context_window = get_context_window(await services.models.get_current_model())
    except RpdError:  # A misconfigured model fails the next turn, not the import.
        context_window = FALLBACK_CONTEXT_TOKENS
    return agent.get_available_tokens(context_window)


def _build_import_notice(imported: ImportedFile) -> str:
    return "" if imported.messages else f"A person imported the {detect_import_format(imported)} {imported.name!r}."
