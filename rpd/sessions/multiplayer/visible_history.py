"""The history visible to one viewer: message search, images, and the host's branch changes."""

from array import array
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

from sqlalchemy import Connection

from rpd.loop.events import BranchedEvent, Event
from rpd.loop.log import SessionLog
from rpd.loop.recall.branch_index import BranchMessageIndex
from rpd.loop.recall.keyword_search import KeywordSearch
from rpd.loop.recall.passages import Passage, fit_passages
from rpd.loop.recall.search import CHARS_PER_MESSAGE, MIN_CANDIDATES
from rpd.loop.recall.terms import build_query_weights
from rpd.sessions.display_blocks import ImagesBlock
from rpd.sessions.multiplayer.visibility import VisibilityFilter
from rpd.sessions.session import Session
from rpd.sessions.updates import STORY_KINDS, Message, StoryItem, ToolResult, to_story_item
from rpd.store import events


@dataclass(frozen=True)
class BranchChangeRecord:
    """A move by the host to another branch, which allows dice to be rolled again."""

    reason: str
    turn: int
    """The turn from whose end play continued."""
    at: float


async def list_branch_changes(log: SessionLog) -> list[BranchChangeRecord]:
    """Return the changes on every branch, oldest first, so that a later move cannot hide one."""
    branch_events = [(event, event.body) for event in await log.read_session_events(kinds=(BranchedEvent.kind,))]
    return [
        BranchChangeRecord(payload.reason, event.turn, event.at)
        for event, payload in branch_events
        if isinstance(payload, BranchedEvent) and payload.left
    ]


async def search_visible_messages(
    session: Session, visibility: VisibilityFilter, query: str, max_chars: int
) -> list[Passage]:
    """For a player, hidden messages affect neither the ranking nor the `max_chars` budget."""
    log, state = session.log, session.log.state
    if visibility.sees_all:
        return await session.services.recall.search_passages(log, query, max_chars)
    visible_ids, terms = await _load_visible_ids(log, visibility), build_query_weights(query)

    def rank_passages(connection: Connection) -> list[Passage]:
        full_index = BranchMessageIndex(log.tree_id).sync_to_state(connection, state)
        visible_entries = [
            (seq, speaker)
            for seq, speaker in zip(full_index.seqs, full_index.speakers, strict=True)
            if seq in visible_ids.message_ids
        ]
        visible_index = replace(
            full_index,
            seqs=array("q", (seq for seq, _ in visible_entries)),
            speakers=[speaker for _, speaker in visible_entries],
        )
        ranking = KeywordSearch(connection, visible_index, terms, len(visible_entries)).rank_chunks(
            MIN_CANDIDATES + max_chars // CHARS_PER_MESSAGE
        )
        return fit_passages(ranking.chunks, max_chars)

    return await log.database.run_read(rank_passages) if terms else []


async def can_view_image(log: SessionLog, visibility: VisibilityFilter, image_id: str) -> bool:
    return image_id in (await _load_visible_ids(log, visibility)).image_ids


@dataclass(frozen=True)
class _VisibleIds:
    """The ids of the messages and images visible to one viewer on a branch, up to `head`."""

    segment: int = 0
    head: int = 0
    message_ids: frozenset[int] = field(default_factory=frozenset)
    image_ids: frozenset[str] = field(default_factory=frozenset)


_visible_ids_cache: WeakKeyDictionary[SessionLog, dict[VisibilityFilter, _VisibleIds]] = WeakKeyDictionary()


async def _load_visible_ids(log: SessionLog, visibility: VisibilityFilter) -> _VisibleIds:
    state, by_visibility = log.state, _visible_ids_cache.setdefault(log, {})
    cached = by_visibility.get(visibility)
    base = cached if cached and cached.segment == state.line and cached.head <= state.head else _VisibleIds()

    def read_new_ids(connection: Connection) -> _VisibleIds:
        rows = events.read_branch_events(connection, log.tree_id, state.head, after=base.head, kinds=STORY_KINDS)
        items = [
            item
            for row in rows
            if (item := visibility.filter_item(to_story_item(Event.from_row(row), state.corrections)))
        ]
        message_ids = {item.id for item in items if isinstance(item, Message)}
        image_ids = {image_id for item in items for image_id in _list_image_ids(item)}
        return _VisibleIds(state.line, state.head, base.message_ids | message_ids, base.image_ids | image_ids)

    visible_ids = by_visibility[visibility] = (
        base if base.head == state.head else await log.database.run_read(read_new_ids)
    )
    return visible_ids


def _list_image_ids(item: StoryItem) -> list[str]:
    match item:
        case Message():
            return [image.id for image in item.pictures]
        case ToolResult():
            return [image["id"] for block in item.blocks if isinstance(block, ImagesBlock) for image in block.images]
        case _:
            return []
