"""Lists the unrevealed changes of private turns, for the DM's prompt and the host's panel."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from rpd.game.characters import CHARACTERS
from rpd.game.setting import SETTING
from rpd.game.state.facts import DERIVED_STATE, STATE, Fact
from rpd.game.state.rendering import format_fact
from rpd.inject.builder import BlockSource, InjectionBuilder
from rpd.loop.hooks import Offer, Step
from rpd.loop.private_records import PUBLIC, PrivateRecord
from rpd.loop.session_state import SessionState
from rpd.sessions.registry import ExtensionRegistry
from rpd.store.seats import Seat
from rpd.text import truncate_text

MAX_BLOCK_TOKENS = 600
MAX_VALUE_TOKENS = 25
INSTRUCTIONS = (
    "Changed in private turns. When the others learn of one, or it becomes true for the whole party, "
    'call rp_state with action "set" and reveal: [the id before |].'
)


@dataclass(frozen=True)
class PrivateFact:
    id: str
    kind: str
    """A kind of state fact, "character", "campaign", or a kind from `Collection.label_private_record`."""
    subject: str
    """The names that identify the fact. Empty for a scene text."""
    actual: Any
    public: Any
    """The record that seats outside `known_to` see. Like `actual`, None for no record."""
    known_to: tuple[str, ...]

    @property
    def is_state(self) -> bool:
        return self.id.startswith((f"{STATE}/", f"{DERIVED_STATE}/"))


def list_private_facts(
    state: SessionState, seats: Mapping[str, Seat], registry: ExtensionRegistry
) -> Iterator[PrivateFact]:
    """Newest first. Omits records whose private change alters nothing that a player can read."""
    for record_id, record in reversed(list(state.private.by_id.items())):
        actual, public = state.records[record.collection].get(record.key), record.versions[PUBLIC]
        if label := _label_record(state, record, actual, public, registry):
            known_to = tuple(seat.speaker for seat in seats.values() if record.get_version(seat.id) != public)
            yield PrivateFact(record_id, *label, actual, public, known_to)


def build_private_facts_offer(step: Step, seats: Mapping[str, Seat], registry: ExtensionRegistry) -> Offer:
    source = BlockSource(
        "facts", "Private facts", format_private_facts(step.thread, seats, registry), "not yet revealed"
    )
    builder = InjectionBuilder(step, "private", "rp_state get", MAX_BLOCK_TOKENS)
    builder.add_truncated([source] if source.text else [])
    builder.correct_stale_blocks(step.thread.private, lambda _: source if source.text else None)
    return builder.build_offer()


def format_private_facts(state: SessionState, seats: Mapping[str, Seat], registry: ExtensionRegistry) -> str:
    """The list as the DM reads it, or an empty string when no fact is private."""
    lines = [_format_line(fact) for fact in list_private_facts(state, seats, registry)]
    return "\n".join([INSTRUCTIONS, *lines]) if lines else ""


def _label_record(
    state: SessionState, record: PrivateRecord, actual: Any, public: Any, registry: ExtensionRegistry
) -> tuple[str, str] | None:
    """Returns the `kind` and `subject` of a `PrivateFact`, or None if the record is not listed."""
    value: Any = next(filter(None, (actual, *record.versions.values())), "")
    if record.collection in (STATE, DERIVED_STATE):
        return value["what"], " · ".join(filter(None, (value.get("whose"), value.get("name"))))
    if label_record := registry.get_collection(record.collection).label_private_record:
        return label_record(state, record.key, value)
    if record.collection == CHARACTERS and _get_identity(actual) != _get_identity(public):
        return ("character", value["name"]) if public or value.get("player") else None
    return ("campaign", value) if (record.collection, record.key) == (SETTING, "campaign_name") else None


def _get_identity(character: Mapping[str, Any] | None) -> list[Any]:
    return [(character or {}).get(name) for name in ("name", "aliases", "player")]


def _format_line(fact: PrivateFact) -> str:
    line = f"{fact.id} | {fact.subject or fact.kind}: known only to {', '.join(fact.known_to) or 'you'}"
    if not fact.is_state:
        return line
    actual, public = (
        truncate_text(format_fact(Fact(**record)), MAX_VALUE_TOKENS) if record else "nothing"
        for record in (fact.actual, fact.public)
    )
    return f"{line}. Actual: {actual}. Others see: {public}"
