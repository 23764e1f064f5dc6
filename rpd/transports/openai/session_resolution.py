"""Moves a session to the position that a client's history implies, and starts the turn there."""

import secrets
import sys
from dataclasses import dataclass, replace

from rpd.errors import Conflict
from rpd.formats import chats
from rpd.formats.reader import ImportedFile
from rpd.loop import branches
from rpd.loop.events import MessageEvent
from rpd.sessions.manager import generate_id
from rpd.sessions.multiplayer.viewer import OWNER
from rpd.sessions.session import Session
from rpd.sessions.turn_scheduler import TurnHandle
from rpd.sessions.updates import Message, extract_messages
from rpd.store import chat_exchanges, events
from rpd.store.chat_exchanges import ChatExchangeRow
from rpd.transfer.importing import ImportOptions, import_into_session
from rpd.transfer.importing.chat import build_chat_events
from rpd.transports.openai.caller import ChatCaller
from rpd.transports.openai.client_edits import apply_client_edits
from rpd.transports.openai.conversation import ChatExchange, Conversation, compute_fingerprint
from rpd.transports.openai.matching import ROOT_PARENT, HistoryMatch
from rpd.transports.openai.models import CAMPAIGN_PREFIX

JOIN_PARENT = -1
"""The `parent` value of the exchange with which a chat joined an existing campaign."""
CAMPAIGN_ADVANCED_NOTE = "This campaign has been played elsewhere since. Play goes on from its turn {turn}."
HISTORY_IGNORED_NOTE = "This chat's earlier messages are not part of the campaign. Play goes on from its turn {turn}."


@dataclass(frozen=True)
class ChatPosition:
    """A message's chat id and parent exchange. It is encoded in the logged client id, so it survives a crash."""

    chat: str
    parent: int

    def generate_client_id(self) -> str:
        return f"chat/{self.chat}/{self.parent}/{secrets.token_hex(4)}"

    @classmethod
    def from_message(cls, message: Message) -> ChatPosition | None:
        match message.client_id.split("/"):
            case ["chat", chat, parent, _] if parent.removeprefix("-").isdecimal():
                return cls(chat, int(parent))
        return None


@dataclass(frozen=True)
class StartedTurn:
    """A submitted turn, which starts after the event `after_seq`."""

    session: Session
    position: ChatPosition
    client_id: str
    after_seq: int
    turn_handle: TurnHandle
    note: str = ""


async def start_campaign(
    caller: ChatCaller, preset: str, conversation: Conversation, history: list[ChatExchange]
) -> StartedTurn:
    session, position = await caller.create_session(preset), ChatPosition(generate_id(), ROOT_PARENT)
    try:
        # The demo DM runs only in a session with an empty setting.
        if conversation.system_prompt and "rp_session" in session.tools and not session.services.models.is_demo:
            await session.run_tool("rp_session", action="set", prompt_prefix=conversation.system_prompt)
        # Many chats share a greeting or a single example exchange, so neither may identify this chat.
        is_identifying = sum(bool(exchange.player) for exchange in history) > 1
        await _import_history(session, history[:-1] if is_identifying else history)
        if is_identifying:
            position = await _append_exchange(session, position, history[-1])
        return await _send_message(session, position, conversation.input)
    except BaseException:
        await caller.daemon.delete_session(session.id)
        raise


async def join_campaign(session: Session, conversation: Conversation) -> StartedTurn:
    """Continue from the campaign's head, or rerun its latest turn if this request repeats that turn's message."""
    for message, position in await _read_latest_input(session):
        if position.parent == JOIN_PARENT and compute_fingerprint(message.text) == compute_fingerprint(
            conversation.input
        ):
            return await _replay_turn(session, position, message, conversation.input)
    note = HISTORY_IGNORED_NOTE if any(exchange.player for exchange in conversation.recent_exchanges) else ""
    return await _send_message(session, ChatPosition(generate_id(), JOIN_PARENT), conversation.input, note)


async def resume_chat(caller: ChatCaller, session: Session, match: HistoryMatch, text: str) -> StartedTurn:
    anchor, note = match.anchor, ""
    position = ChatPosition(anchor.chat, anchor.started)
    answered_message = next(
        (message for message, message_position in await _read_latest_input(session) if message_position == position),
        None,
    )
    if answered_message and match.unmatched_exchanges:
        await session.timeline.rewind_to_turn(answered_message.turn - 1)
    elif not answered_message and session.log.state.turn_start != anchor.started:
        latest_row = (
            await session.log.database.run_read(chat_exchanges.find_latest_exchange, session.id, anchor.chat) or anchor
        )
        if latest_row.started != anchor.started:
            await _rewind_to_anchor(session, anchor, latest_row)
        elif await _is_shared_opening(caller, anchor):
            session = await caller.fork_session(session, anchor.turn)
            await session.log.database.run_write(chat_exchanges.add_exchange, replace(anchor, session=session.id))
        else:
            note = CAMPAIGN_ADVANCED_NOTE
    for exchange_row, exchange in match.edited_exchanges:
        await apply_client_edits(session, replace(exchange_row, session=session.id, chat=anchor.chat), exchange)
    if answered_message and not match.unmatched_exchanges:
        return await _replay_turn(session, position, answered_message, text)
    for exchange in match.unmatched_exchanges:
        position = await _append_exchange(session, position, exchange)
    return await _send_message(session, position, text, note)


async def cancel_superseded_turn(session: Session, match: HistoryMatch) -> None:
    """Cancel the running turn if the request replaces its player message."""
    position = ChatPosition(match.anchor.chat, match.anchor.started)
    if not match.unmatched_exchanges and any(
        message_position == position for _, message_position in await _read_latest_input(session)
    ):
        await session.scheduler.cancel_turn()


async def _send_message(session: Session, position: ChatPosition, text: str, note: str = "") -> StartedTurn:
    state, client_id = session.log.state, position.generate_client_id()
    turn_handle = await session.submit_message(OWNER, text, client_id=client_id)
    return StartedTurn(session, position, client_id, state.head, turn_handle, note.format(turn=state.turn))


async def _replay_turn(session: Session, position: ChatPosition, message: Message, text: str) -> StartedTurn:
    after_seq, timeline = session.log.state.head, session.timeline
    turn_handle = await (
        timeline.regenerate_turn() if text == message.text else timeline.edit_message(message.id, text)
    )
    return StartedTurn(session, position, message.client_id, after_seq, turn_handle)


async def _rewind_to_anchor(session: Session, anchor: ChatExchangeRow, latest_row: ChatExchangeRow) -> None:
    """Move the session to `anchor`. Raises `Conflict` if that would undo a turn that this chat did not submit."""
    log = session.log
    async with session.timeline.lock_between_turns():
        common_seq = await log.database.run_read(events.find_common_ancestor, log.tree_id, log.state.head, anchor.ended)
        undone_messages = extract_messages(
            await log.read_branch_events(after=common_seq, kinds=(MessageEvent.kind,)), {}
        )
        positions = [ChatPosition.from_message(message) for message in undone_messages if message.role == "player"]
        if log.state.turn_start < latest_row.started or not all(
            position and position.chat == anchor.chat for position in positions
        ):
            raise Conflict(
                "campaign_moved_on",
                "This campaign has been played elsewhere since that message, and going back would undo that. "
                f"Write on after the newest reply, start a chat with the model {CAMPAIGN_PREFIX}{session.id}, "
                "or rewind in rpd.",
            )
        if common_seq == anchor.ended:
            await branches.rewind_to_turn(log, anchor.turn, session.timeline.get_patch_policy)
        else:
            await branches.move_to_event(log, anchor.ended, session.timeline.get_patch_policy)


async def _is_shared_opening(caller: ChatCaller, anchor: ChatExchangeRow) -> bool:
    """Concurrent identical first messages share one turn. The second chat to continue from it needs a fork."""
    rows = await caller.daemon.services.database.run_read(
        chat_exchanges.list_recent_exchanges, caller.session_filter, 100, session=anchor.session, started=anchor.started
    )
    return any(row.chat != anchor.chat for row in rows)


async def _read_latest_input(session: Session) -> list[tuple[Message, ChatPosition]]:
    state = session.log.state
    messages = extract_messages(
        await session.log.read_branch_events(after=state.turn_start, kinds=(MessageEvent.kind,)), state.corrections
    )
    return [(message, position) for message in messages if (position := ChatPosition.from_message(message))]


async def _import_history(session: Session, history: list[ChatExchange]) -> None:
    sides = (side for exchange in history for side in ((True, exchange.player), (False, exchange.dm)))
    if messages := tuple(chats.ChatFileMessage("", is_player, text) for is_player, text in sides if text):
        await import_into_session(session, ImportedFile("", messages=messages), ImportOptions())


async def _append_exchange(session: Session, position: ChatPosition, exchange: ChatExchange) -> ChatPosition:
    """Append `exchange`, which rpd did not generate, as a turn. Return the position after it."""
    messages = [
        MessageEvent("user", exchange.player, client_id=position.generate_client_id()),
        MessageEvent("assistant", exchange.dm),
    ]
    async with session.timeline.lock_between_turns():
        turn = session.log.state.turn + 1
        appended_events = await session.log.append_events(
            *build_chat_events([message for message in messages if message.text], turn, sys.maxsize)
        )
    span = appended_events[0].seq, appended_events[-1].seq, turn
    exchange_row = ChatExchangeRow(
        session.id,
        position.chat,
        position.parent,
        *span,
        exchange.player_fingerprint,
        exchange.dm_fingerprints[0],
        exchange.mark,
    )
    await session.log.database.run_write(chat_exchanges.add_exchange, exchange_row)
    return ChatPosition(position.chat, exchange_row.started)
