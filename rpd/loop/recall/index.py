"""Derives the search index entry of an event."""

from rpd.loop.events import CorrectionEvent, Event, MessageEvent, get_message_text
from rpd.loop.recall.terms import extract_terms
from rpd.store.search import TextRow


def build_index_entries(event: Event) -> dict[TextRow, tuple[str, ...]]:
    """Return the row and terms to add to the search index. Empty if `event` has no message text."""
    payload = event.body
    if isinstance(payload, CorrectionEvent):
        return {TextRow(event.seq, event.line, "", payload.target): tuple(extract_terms(payload.text))}
    if text := get_message_text(payload):
        speaker = payload.speaker if isinstance(payload, MessageEvent) else ""
        return {TextRow(event.seq, event.line, speaker, 0): tuple(extract_terms(text))}
    return {}
