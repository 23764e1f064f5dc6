"""Streams one turn from a session's broadcaster into a `CompletionStream`."""

import asyncio
from contextlib import aclosing
from functools import partial

from rpd.errors import Conflict, RpdError
from rpd.loop.events import ModelResponseEvent
from rpd.loop.model import ModelError, Usage
from rpd.sessions.broadcaster import Piece, flatten_batches
from rpd.sessions.multiplayer.viewer import HOST_SEAT_ID, OWNER
from rpd.sessions.updates import Message, ToolResult, TurnEnd, TurnStart
from rpd.transports.openai.completion_stream import CompletionStream
from rpd.transports.openai.image_links import build_image_url
from rpd.transports.openai.markdown_stream import MarkdownStreamRenderer
from rpd.transports.openai.session_resolution import StartedTurn


async def relay_turn(
    started_turn: StartedTurn, completion: CompletionStream, origin: str, *, is_streaming: bool
) -> tuple[int, TurnEnd]:
    """Return the id of the turn's start event, and its `TurnEnd`."""
    stream_task = asyncio.create_task(_stream_turn(started_turn, completion, origin, is_streaming))
    try:
        # A session that stops mid-turn reports the error here, not through its broadcaster.
        await started_turn.turn_handle.wait_for_result()
        start_seq, turn_end = await stream_task
    finally:
        stream_task.cancel()
    replies = await started_turn.session.log.read_branch_events(
        turn_end.id, after=start_seq, kinds=(ModelResponseEvent.kind,)
    )
    usages = [event.body.usage for event in replies if isinstance(event.body, ModelResponseEvent)]
    completion.usage = Usage(
        sum(usage.input_tokens for usage in usages),
        sum(usage.cached_tokens for usage in usages),
        sum(usage.output_tokens for usage in usages),
    )
    if turn_end.error:
        completion.failure = ModelError(turn_end.error.code, turn_end.error.message)
    elif turn_end.status != "completed":
        completion.failure = Conflict(f"turn_{turn_end.status}", f"The turn was {turn_end.status} in rpd.")
    return start_seq, turn_end


async def _stream_turn(
    started_turn: StartedTurn, completion: CompletionStream, origin: str, is_streaming: bool
) -> tuple[int, TurnEnd]:
    renderer = MarkdownStreamRenderer(partial(build_image_url, started_turn.session, origin))
    visibility = started_turn.session.table.get_player_filter(HOST_SEAT_ID)
    start_seq, is_own_turn = 0, False
    batches = started_turn.session.subscribe_updates(OWNER, started_turn.after_seq)  # A service is also the host.
    async with aclosing(flatten_batches(batches)) as updates:
        async for update in updates:
            match update:
                case TurnStart():
                    start_seq = update.id
                case Message(role="player") if update.client_id == started_turn.client_id:
                    is_own_turn = True
                    completion.append_chunk(started_turn.note and renderer.render_note(started_turn.note))
                case TurnEnd() if is_own_turn:
                    return start_seq, update
                case Piece() if not is_streaming:
                    pass
                case ToolResult() if is_own_turn:
                    if result := visibility.filter_tool_result(update):
                        completion.append_chunk(renderer.render_update(result))
                case _ if is_own_turn:
                    completion.append_chunk(renderer.render_update(update))
                    if isinstance(update, Message):
                        completion.truncated = update.truncated
    raise RpdError("closed", "The campaign was closed before the turn ended.")
