"""Converts messages that a user edited in a client into corrections. Rolls and state are not changed."""

from collections.abc import Sequence
from dataclasses import replace

from rpd.loop import branches
from rpd.sessions.multiplayer.player_actions import validate_message_text
from rpd.sessions.session import Session
from rpd.sessions.updates import MESSAGE_KINDS, Message, extract_messages
from rpd.store import chat_exchanges
from rpd.store.chat_exchanges import ChatExchangeRow
from rpd.transports.openai.conversation import ChatExchange, normalize_text
from rpd.transports.openai.markdown_stream import render_choices, strip_annotations

REMOVED_PLACEHOLDER = "…"
"""Replaces deleted text, because a message cannot be empty."""


async def apply_client_edits(session: Session, exchange_row: ChatExchangeRow, exchange: ChatExchange) -> None:
    log = session.log
    if not await branches.contains_event(log, log.state.head, exchange_row.ended):
        return
    messages = extract_messages(
        await log.read_branch_events(exchange_row.ended, after=exchange_row.started, kinds=MESSAGE_KINDS),
        log.state.corrections,
    )
    texts: dict[int, str] = {}
    if exchange.player and exchange.player_fingerprint != exchange_row.asked:
        texts[max(message.id for message in messages if message.role == "player")] = exchange.player
        exchange_row = replace(exchange_row, asked=exchange.player_fingerprint)
    if exchange_row.told not in exchange.dm_fingerprints:
        texts |= _diff_dm_messages(
            [message for message in messages if message.role == "dm"], strip_annotations(exchange.dm)
        )
        exchange_row = replace(exchange_row, told=exchange.dm_fingerprints[0])
    for message_id, text in texts.items():
        await session.timeline.correct_message(message_id, validate_message_text(text))
    await log.database.run_write(chat_exchanges.add_exchange, replace(exchange_row, mark=exchange.mark))


def _diff_dm_messages(messages: Sequence[Message], reply: str) -> dict[int, str]:
    """Return new texts by message id.

    Tool calls split `reply` into several `messages`; those that it still contains are unchanged.
    """
    changed_messages = list(messages)
    for message in messages:
        reply = reply.removesuffix(render_choices(message)).rstrip()
    while len(changed_messages) > 1 and reply.startswith(changed_messages[0].text):
        reply = reply.removeprefix(changed_messages.pop(0).text).lstrip()
    while len(changed_messages) > 1 and reply.endswith(changed_messages[-1].text):
        reply = reply.removesuffix(changed_messages.pop().text).rstrip()
    if normalize_text(reply) == normalize_text("".join(message.text for message in changed_messages)):
        return {}
    return {
        message.id: reply if message is changed_messages[0] and reply else REMOVED_PLACEHOLDER
        for message in changed_messages
    }
