"""Handles chat completion requests. Duplicates that arrive while a turn is running share that turn."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from weakref import WeakValueDictionary

import structlog

from rpd.errors import RpdError, TooMany
from rpd.loop.model import ModelError
from rpd.sessions.chat_command import ChatCommand
from rpd.sessions.manager import generate_id
from rpd.sessions.multiplayer.player_actions import validate_message_text
from rpd.sessions.services import Services
from rpd.sessions.task_tracker import TaskTracker
from rpd.sessions.turn_scheduler import MAX_PENDING_MESSAGES
from rpd.store import chat_exchanges
from rpd.store.chat_exchanges import ChatExchangeRow
from rpd.transports.openai import session_resolution
from rpd.transports.openai.caller import ChatCaller
from rpd.transports.openai.commands import parse_command, run_command
from rpd.transports.openai.completion_stream import CompletionStream
from rpd.transports.openai.conversation import Conversation, compute_fingerprint, encode_zero_width_marker
from rpd.transports.openai.matching import ROOT_PARENT, HistoryMatch, match_history
from rpd.transports.openai.models import UTILITY_OPTION, ModelOption
from rpd.transports.openai.relay import relay_turn
from rpd.transports.openai.session_resolution import StartedTurn
from rpd.transports.openai.side_requests import ResponseConstraints, complete_side_request, is_side_request

logger = structlog.get_logger()


@dataclass(frozen=True)
class CompletionRequest:
    caller: ChatCaller
    model_option: ModelOption
    conversation: Conversation
    constraints: ResponseConstraints
    is_streaming: bool
    origin: str
    """The origin at which the client's browser reaches rpd."""


@dataclass
class _InFlightRequest:
    completion: CompletionStream
    exchange_row: ChatExchangeRow | None = None
    marker: int = 0


@dataclass
class _RequestQueue:
    """Serializes the requests for one session."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    length: int = 0

    @asynccontextmanager
    async def acquire_slot(self) -> AsyncIterator[None]:
        if self.length > MAX_PENDING_MESSAGES:
            raise TooMany(
                "inbox_full",
                f"{MAX_PENDING_MESSAGES} requests are already waiting, which is the limit. Retry "
                f"after the current turn.",
            )
        self.length += 1
        try:
            async with self.lock:
                yield
        finally:
            self.length -= 1


class ChatCompletionService:
    """Obtain the instance with `services.get_singleton(ChatCompletionService)`."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._task_tracker = services.get_singleton(TaskTracker)
        self._in_flight: dict[object, _InFlightRequest] = {}
        self._queues: WeakValueDictionary[str, _RequestQueue] = WeakValueDictionary()
        self._tasks: set[asyncio.Task[None]] = set()
        services.closing.push_async_callback(self._wait_for_tasks)

    async def complete_chat(self, request: CompletionRequest) -> tuple[CompletionStream, AsyncIterator[str]]:
        """Return the completion and an iterator over its text. Its other fields are final once the iterator ends."""
        conversation = request.conversation
        if request.model_option == UTILITY_OPTION or is_side_request(conversation, request.constraints):
            reply = await self._task_tracker.start_task(
                complete_side_request(request.caller, conversation, request.constraints)
            )
            completion = CompletionStream([reply.message.text], reply.usage, reply.truncated, is_done=True)
            return completion, completion.iter_chunks()
        text = validate_message_text(conversation.input)
        if (command_reply := await self._run_command(request)) is not None:
            completion = CompletionStream([command_reply], is_done=True)
            return completion, completion.iter_chunks()
        key = (
            request.caller.name,
            request.model_option.id,
            conversation.system_prompt,
            *conversation.recent_exchanges,
            text,
        )
        if in_flight := self._in_flight.get(key):
            return in_flight.completion, self._stream_text(in_flight, is_duplicate=True)
        in_flight = self._in_flight[key] = _InFlightRequest(CompletionStream())
        self._tasks.add(task := self._task_tracker.start_task(self._run_request(key, in_flight, request)))
        task.add_done_callback(self._tasks.discard)
        return in_flight.completion, self._stream_text(in_flight, is_duplicate=False)

    async def _run_command(self, request: CompletionRequest) -> str | None:
        """Return None unless the input is a command that is enabled in the chat's session."""
        parsed = parse_command(self._services.registry.list_extensions(ChatCommand), request.conversation.input)
        if parsed is None:
            return None
        history_match = await self._find_match(request)
        if (session_id := history_match.anchor.session if history_match else request.model_option.session) is None:
            return None
        (command, argument), session = parsed, await request.caller.daemon.get_session(session_id)
        if not command.is_enabled(session.log):
            return None
        return await run_command(command, argument, session, request.caller.viewer)

    async def _stream_text(self, in_flight: _InFlightRequest, *, is_duplicate: bool) -> AsyncIterator[str]:
        async for chunk in in_flight.completion.iter_chunks():
            yield chunk
        exchange_row, marker = in_flight.exchange_row, in_flight.marker
        if is_duplicate and exchange_row and exchange_row.parent == ROOT_PARENT:
            # This is either a retry or another chat with the same first message. Only a marker distinguishes them
            # later.
            marker = await self._services.database.run_write(
                chat_exchanges.add_unique_exchange, replace(exchange_row, chat=generate_id())
            )
        if marker:
            yield encode_zero_width_marker(marker)

    async def _run_request(self, key: object, in_flight: _InFlightRequest, request: CompletionRequest) -> None:
        completion = in_flight.completion
        try:
            await self._run_turn(in_flight, request)
        except RpdError as error:
            completion.failure = error
        except Exception:
            logger.exception("chat_request_failed")
            completion.failure = RpdError("internal_error", "rpd failed. Its log has the details.")
        finally:
            del self._in_flight[key]
            completion.finish_stream()

    async def _run_turn(self, in_flight: _InFlightRequest, request: CompletionRequest) -> None:
        completion = in_flight.completion
        async with self._start_turn(request) as started_turn:
            start_seq, turn_end = await relay_turn(
                started_turn, completion, request.origin, is_streaming=request.is_streaming
            )
            if completion.chunks and (request.is_streaming or not completion.failure):
                position = started_turn.session.id, started_turn.position.chat, started_turn.position.parent
                fingerprints = (
                    compute_fingerprint(request.conversation.input),
                    compute_fingerprint("".join(completion.chunks)),
                )
                in_flight.exchange_row = ChatExchangeRow(
                    *position, start_seq, turn_end.id, turn_end.turn, *fingerprints
                )
                in_flight.marker = await self._services.database.run_write(
                    chat_exchanges.add_unique_exchange, in_flight.exchange_row
                )
            elif isinstance(completion.failure, ModelError) and started_turn.position.parent == ROOT_PARENT:
                # The client still has the message, and each retry would leave another empty campaign.
                await request.caller.daemon.delete_session(started_turn.session.id)

    @asynccontextmanager
    async def _start_turn(self, request: CompletionRequest) -> AsyncIterator[StartedTurn]:
        """Start the turn in the session's queue, so that each request is matched after earlier ones complete."""
        caller, conversation = request.caller, request.conversation
        history_match = await self._find_match(request)
        session_id = history_match.anchor.session if history_match else request.model_option.session
        if session_id is None:
            history = await asyncio.to_thread(conversation.list_exchanges)
            yield await session_resolution.start_campaign(caller, request.model_option.id, conversation, history)
            return
        session = await caller.daemon.get_session(session_id)
        queue = self._queues.setdefault(session_id, _RequestQueue())
        # Another node may be running the turn, in which case the local queue is empty.
        must_wait = bool(queue.length) or session.scheduler.is_busy
        if history_match and must_wait:
            await session_resolution.cancel_superseded_turn(session, history_match)
        async with queue.acquire_slot():
            await session.scheduler.wait_until_idle()
            history_match = await self._find_match(request) if must_wait else history_match
            if history_match:
                session = await caller.daemon.get_session(history_match.anchor.session)
                yield await session_resolution.resume_chat(caller, session, history_match, conversation.input)
            else:
                yield await session_resolution.join_campaign(session, conversation)

    async def _find_match(self, request: CompletionRequest) -> HistoryMatch | None:
        caller_filter, session_id = request.caller.session_filter, request.model_option.session
        session_filter = chat_exchanges.restrict_to_session(caller_filter, session_id) if session_id else caller_filter
        return await self._services.database.run_read(
            match_history, session_filter, request.conversation.recent_exchanges
        )

    async def _wait_for_tasks(self) -> None:
        """Sessions are already closed at this point, so the tasks end promptly."""
        await asyncio.gather(*self._tasks)
