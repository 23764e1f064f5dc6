"""Lists and undoes imports, ingested files, removals and other edits on the current branch."""

import asyncio
from dataclasses import dataclass
from typing import Literal

from rpd.errors import Conflict, NotFound
from rpd.loop import branches
from rpd.loop.blob_references import get_changes
from rpd.loop.events import Event, ToolAnswered, UserOperationEvent
from rpd.loop.patches import GetPolicy, RecordOverlay
from rpd.loop.rebase import get_origin
from rpd.loop.records import Change, Records
from rpd.sessions.session import Session
from rpd.sessions.updates import MESSAGE_KINDS, count_removals

UNDO_TOOL_NAME = "undo"
UNDO_NOTICE = "A person undid an earlier change, made by {tool}."


@dataclass(frozen=True)
class UndoableEdit:
    id: int
    turn: int
    at: float
    tool: str
    by: Literal["player", "dm"]
    name: str
    """The file, entry or character that it concerns. Empty if the operation names none."""
    written: int
    """The number of records that it created or changed."""
    removed: int
    undone: bool


@dataclass(frozen=True)
class UndoResult:
    restored: int
    """The number of records that changed."""
    messages_kept: int
    """The number of imported messages that stay, because later messages follow them."""


async def list_edits(session: Session, before: int | None, limit: int) -> list[UndoableEdit]:
    """Return up to `limit` user edits and DM removals before the event `before`, newest first."""
    log, get_policy = session.log, session.timeline.get_patch_policy
    head, edits = log.state.head, list[UndoableEdit]()
    before, undone = before or head + 1, set[int]()
    for event in reversed(await log.read_branch_events(head, after=before - 1, kinds=(UserOperationEvent.kind,))):
        _track_undo(event, undone)
    while len(edits) < limit and (
        page := await log.read_branch_events(
            head, before=before, kinds=(UserOperationEvent.kind, ToolAnswered.kind), last=200
        )
    ):
        for event in reversed(page):
            _track_undo(event, undone)
            if edit := _describe_edit(event, get_policy, get_origin(event) in undone):
                edits.append(edit)
        before = page[0].seq
    return edits[:limit]


async def undo_edit(session: Session, event_id: int) -> UndoResult:
    """Revert the event `event_id`. Fields that changed again since then keep their later values."""
    log, get_policy = session.log, session.timeline.get_patch_policy
    async with session.timeline.lock_between_turns():
        matches = await log.read_branch_events(after=event_id - 1, before=event_id + 1)
        if not (matches and (edit := _describe_edit(event := matches[0], get_policy, is_undone=False))):
            raise NotFound("edit_not_found", f"Event {event_id} is not an undoable edit on the current branch.")
        parent_state = await log.load_state_at(event.parent)
        changes = await asyncio.to_thread(_revert_event, event, parent_state.records, log.state.records, get_policy)
        imported_count = _count_imported_messages(event)
        later_messages = await log.read_branch_events(after=event_id, kinds=MESSAGE_KINDS, last=imported_count + 1)
        removes_messages = 0 < imported_count == len(later_messages)
        if not (changes or removes_messages):
            raise Conflict(
                "nothing_to_undo",
                f"Event {event_id} has nothing left to undo: it was undone or overwritten, "
                "or play went on from its messages.",
            )
        if changes:
            value, notice = {"name": edit.name}, UNDO_NOTICE.format(tool=edit.tool)
            versions = parent_state.private.select_records(changes) or None
            operation = UserOperationEvent(
                UNDO_TOOL_NAME, value, changes, notice, undoes=get_origin(event), restored_versions=versions
            )
            await log.append_events(operation, is_large=True)
        if removes_messages:
            await branches.move_to_event(log, event.parent, get_policy, keeps_play_state=True)
    await session.update_caption()
    return UndoResult(len(changes), 0 if removes_messages else imported_count)


def _revert_event(event: Event, records_before: Records, current: Records, get_policy: GetPolicy) -> tuple[Change, ...]:
    patches = RecordOverlay(records_before).apply_changes(_list_undoable_changes(event, get_policy))
    effects = RecordOverlay(current).revert_patches(patches, get_policy)
    # Reverting runs backwards, and collections without a sort key list their records in insertion order.
    return tuple(reversed({(effect.collection, effect.key): effect.to_change() for effect in effects}.values()))


def _track_undo(event: Event, undone: set[int]) -> None:
    """Call with the newest event first: an undo that was itself undone does not count."""
    if isinstance(event.body, UserOperationEvent) and event.body.undoes and get_origin(event) not in undone:
        undone.add(event.body.undoes)


def _describe_edit(event: Event, get_policy: GetPolicy, is_undone: bool) -> UndoableEdit | None:
    body, changes = event.body, _list_undoable_changes(event, get_policy)
    if isinstance(body, UserOperationEvent):
        is_listed = body.tool != "defaults" and bool(changes or _count_imported_messages(event))
    elif isinstance(body, ToolAnswered):
        is_listed = any(
            change.value is None and get_policy(change.collection).kept_on == "every_move" for change in changes
        )
    else:
        return None
    if not is_listed:
        return None
    value, removed = body.value or {}, count_removals(changes)
    names = (value.get(field) for field in ("name", "title", "removed"))
    name = next((name for name in names if isinstance(name, str)), "")
    if body.tool == "file":
        name = ", ".join(value.get("files", ()))
    by: Literal["player", "dm"] = "player" if isinstance(body, UserOperationEvent) and not body.is_by_model else "dm"
    return UndoableEdit(
        event.seq, event.turn, event.at, body.tool, by, name, len(changes) - removed, removed, is_undone
    )


def _list_undoable_changes(event: Event, get_policy: GetPolicy) -> list[Change]:
    return [change for change in get_changes(event.body) if get_policy(change.collection).is_undoable]


def _count_imported_messages(event: Event) -> int:
    """A copy on another branch has the import's records and none of its messages."""
    is_import = isinstance(body := event.body, UserOperationEvent) and body.tool == "import" and not body.origin
    return (
        int(body.value.get("added", {}).get("messages", 0)) if is_import and isinstance(body, UserOperationEvent) else 0
    )
