"""Selects the pending messages for the next turn."""

from collections.abc import Collection, Iterable, Mapping

from rpd.loop.events import MessageEvent
from rpd.store.seats import TableRules


def select_turn_messages(
    pending: Mapping[str, MessageEvent], rules: TableRules, expected_seats: Collection[str], now: float
) -> list[str]:
    """Return the selected client ids. A turn has one audience, and a whisper does not wait for the round to end."""
    is_due = _is_due([message for message in pending.values() if not message.audience], rules, expected_seats, now)
    audience = next((message.audience for message in pending.values() if message.audience or is_due), None)
    return [client_id for client_id, message in pending.items() if message.audience == audience]


def compute_round_deadline(pending: Iterable[MessageEvent], rules: TableRules) -> float | None:
    send_times = [message.sent_at for message in pending if not message.audience]
    return min(send_times) + rules.round_seconds if send_times and rules.rounds and rules.round_seconds else None


def _is_due(actions: list[MessageEvent], rules: TableRules, expected_seats: Collection[str], now: float) -> bool:
    if not rules.rounds or {message.seat for message in actions}.issuperset(expected_seats):
        return True
    if any(message.call and message.call.is_immediate for message in actions):
        return True
    ends_at = compute_round_deadline(actions, rules)
    return (ends_at is not None and ends_at <= now) or any(action.sent_at <= rules.went_on_at for action in actions)
