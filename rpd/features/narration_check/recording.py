"""Records, in a side request, the items, locations and people that a turn narrated and did not record."""

from collections.abc import Coroutine, Iterator
from dataclasses import asdict, replace
from typing import Any

import structlog

from rpd.errors import RpdError
from rpd.features.narration_check.claims import QUOTATION
from rpd.features.narration_check.context import list_recent_entries
from rpd.features.narration_check.creatures import is_money
from rpd.features.narration_check.language import detect_language, extract_keywords, matches_filter, normalize_text
from rpd.game.characters import CHARACTERS
from rpd.game.state.facts import DERIVED_STATE, STATE
from rpd.loop.call_repair import repair_calls
from rpd.loop.events import UserOperationEvent
from rpd.loop.history import HistoryEntry, wrap_in_context_tag
from rpd.loop.hooks import Guard, Step, ToolUse
from rpd.loop.model import AssistantMessage, ToolCall, UserMessage
from rpd.loop.private_records import PUBLIC
from rpd.loop.sentences import split_sentences
from rpd.loop.session_state import SessionState, parse_call_arguments
from rpd.loop.tools import Outcome, ToolContext
from rpd.sessions.session import Session
from rpd.store import spending
from rpd.tools.state import build_game_state

logger = structlog.get_logger()

MAX_CALLS = 4
RECORDED_COLLECTIONS = (STATE, DERIVED_STATE, CHARACTERS)
ALLOWED_FIELDS = frozendict(
    rp_state=frozenset({"location", "present", "items"}),
    rp_character=frozenset({"name", "aliases", "appearance"}),
)
"""The arguments that are applied, by tool. None of them sets a counter."""
INSTRUCTION = (
    "Your last answer may describe a change that is not on record ({kinds}). Record only what it told the players: "
    "rp_state set with location, present or items, and rp_character set with the name of a new person who will "
    "return. Make all calls now, and write no story. If nothing changed, answer with one word."
)


def create_recording_coroutine(name: str, session: Session) -> Coroutine[Any, Any, None] | None:
    state, services = session.log.state, session.services
    settings = services.config.settings
    if settings.narration_check != "on" or not settings.record_narrated_changes or services.models.is_demo:
        return None
    has_recorded = any(state.changed_in_turn.get(name) == state.turn for name in RECORDED_COLLECTIONS)
    if (
        has_recorded
        or "rp_state" not in session.preset.tools
        or not (state.records[STATE] or state.records[DERIVED_STATE])
    ):
        return None
    kinds = list(dict.fromkeys(_iter_unrecorded_kinds(state)))
    return _record_changes(name, session, state, kinds) if kinds else None


def _get_narration(state: SessionState) -> str:
    entries = (entry for entry in list_recent_entries(state) if isinstance(entry.message, AssistantMessage))
    return normalize_text("\n".join(entry.spoken for entry in entries))


def _iter_unrecorded_kinds(state: SessionState) -> Iterator[str]:
    narration = _get_narration(state)
    for kind, pattern in detect_language(narration).list_unrecorded_patterns():
        for sentence in split_sentences(narration) if pattern.search(narration) else ():
            match = pattern.search(sentence if kind == "character" else QUOTATION.sub("", sentence))
            if not match or matches_filter("hypothetical", sentence) or matches_filter("recap", sentence):
                continue
            if not _is_on_record(state, kind, extract_keywords(match[1])):
                yield kind


def _is_on_record(state: SessionState, kind: str, keywords: set[str]) -> bool:
    game_state = build_game_state(state.records)
    if kind == "character":
        names = [
            *(card.name for card in game_state.roster.by_id.values()),
            *(f.whose for f in game_state.facts.values()),
        ]
    else:
        names = [
            fact.name or str(fact.value) for fact in game_state.list_facts("item" if kind == "item" else "location")
        ]
    return any(keywords & extract_keywords(name) for name in names)


async def _record_changes(name: str, session: Session, state: SessionState, kinds: list[str]) -> None:
    """`state` is the state at the end of the turn."""
    log = session.log
    try:
        if not await _can_send_request(session, state):
            return
        model = await session.services.models.get_current_model()
        note = UserMessage(wrap_in_context_tag("note", INSTRUCTION.format(kinds=", ".join(kinds))))
        messages = state.history.add_entry(HistoryEntry(0, state.turn, note)).messages
        request = replace(state.build_request(), messages=messages, read_blob=log.read_blob, is_calls_only=True)
        response = await model.complete(request, lambda _delta: None)
        await log.database.run_write(
            spending.record_usage, log.id, state.turn, response.model, **asdict(response.usage)
        )
        async with log.write_lock:
            is_current = (log.state.line, log.state.turn) == (state.line, state.turn)
            if not is_current or any(log.state.records[key] != state.records[key] for key in RECORDED_COLLECTIONS):
                logger.info("narrated_changes_discarded", session=log.id, turn=state.turn)
                return
            for call in repair_calls(response.message, session.agent.tools).calls[:MAX_CALLS]:
                await _apply_call(name, session, call)
    except Exception:
        logger.warning("narrated_changes_not_recorded", session=log.id, turn=state.turn, exc_info=True)


async def _can_send_request(session: Session, state: SessionState) -> bool:
    """The turn must be public and completed, because the changes are public, and the spending cap must allow it."""
    log, cap = session.log, session.services.config.settings.spending_cap
    events = await log.read_branch_events(state.head, after=state.turn_start, kinds=("said", "turn_ended"))
    if any(getattr(e.body, "audience", "") or getattr(e.body, "status", "completed") != "completed" for e in events):
        return False
    return not cap or ((await log.database.run_read(spending.read_session_totals, log.id)).cost or 0) < cap


async def _apply_call(name: str, session: Session, call: ToolCall) -> None:
    log, tool = session.log, session.tools.get(call.name)
    if tool is None or call.name not in ALLOWED_FIELDS:
        return
    raw_arguments = parse_call_arguments(call) or {}
    allowed = _select_narrated_arguments(call.name, raw_arguments, log.state)
    if raw_arguments.get("action", "set") != "set" or raw_arguments.get("visibility") == "hidden" or not allowed:
        return
    try:
        arguments = tool.parse_arguments(allowed | {"action": "set"})
        step = Step(log, "", 0, session.services.now())
        use = ToolUse(step, "", tool.name, allowed | {"action": "set"}, is_builtin=tool.is_builtin)
        if any([(await guard.judge(use)).decision != "allow" for guard in session.agent.list_hooks(Guard)]):
            return
        outcome = await tool.run(arguments, ToolContext(log, "model"))
    except RpdError as error:
        logger.info("narrated_change_rejected", session=log.id, tool=call.name, error=error.code)
        return
    if value := _describe_outcome(call.name, outcome, log.state):
        notice = f"rpd recorded from your last answer: {tool.render(outcome.value)}"
        await log.append_events(UserOperationEvent(name, value, tuple(outcome.changes), notice, is_by_model=True))


def _select_narrated_arguments(tool: str, raw_arguments: dict[str, Any], state: SessionState) -> dict[str, Any]:
    """Keep the allowed values whose keywords players have read, because the model's context also has secrets."""
    public_facts = (f for f in build_game_state(state.project_records(PUBLIC)).resolve_facts().values() if not f.hidden)
    public_texts = (text for fact in public_facts for text in (fact.whose, fact.name))
    public_keywords = extract_keywords(" ".join([_get_narration(state), *public_texts]))

    def is_narrated(value: Any) -> bool:
        if isinstance(value, dict | list):
            return all(map(is_narrated, value.values() if isinstance(value, dict) else value))
        return not isinstance(value, str) or extract_keywords(value) <= public_keywords

    arguments = {key: value for key, value in raw_arguments.items() if key in ALLOWED_FIELDS[tool]}
    if isinstance(items := arguments.get("items"), list):
        arguments["items"] = list(filter(is_narrated, items))
    return {key: value for key, value in arguments.items() if value and is_narrated(value)}


def _describe_outcome(tool: str, outcome: Outcome, state: SessionState) -> dict[str, Any] | None:
    """Return the value of the event, or None if `outcome` changes nothing, money or an existing character."""
    if tool == "rp_state":
        changed = outcome.value["changed"]
        has_money = any(is_money(change["what"], change["name"]) for change in changed)
        return outcome.value if changed and not has_money else None
    cards = [change for change in outcome.changes if change.collection == CHARACTERS and change.value]
    is_new = cards and cards[0].key not in state.records[CHARACTERS]
    return {"name": cards[0].value["name"]} if is_new else None
