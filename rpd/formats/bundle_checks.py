"""Validate that a bundle's events form a session that rpd could have written."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from pydantic import ValidationError

from rpd.errors import Invalid, RpdError
from rpd.formats.bundle_manifest import BundleManifest, build_bundle_error
from rpd.loop.blob_references import list_record_versions
from rpd.loop.events import (
    BranchedEvent,
    CorrectionEvent,
    Event,
    InputProvidedEvent,
    InputRequestedEvent,
    TurnEndedEvent,
    TurnStartedEvent,
)
from rpd.loop.records import Change, RecordsByKey
from rpd.workspace import FILES, validate_path
from rpd.workspace.file_records import MAX_FILES, MAX_TOTAL_BYTES

# Edits carried over from another branch can leave a workspace above its quota.
QUOTA_TOLERANCE_FACTOR = 2

type ValidateChange = Callable[[Change], None]


def validate_log(events: Sequence[Event], manifest: BundleManifest) -> None:
    if not events or events[-1].seq != manifest.head:
        raise build_bundle_error("its log does not end where its manifest says")
    events_by_seq: dict[int, Event] = {}
    previous = None
    for event in events:
        if error_message := _find_structure_error(event, previous, events_by_seq, manifest.first_own):
            raise build_bundle_error(f"event {event.seq} of its log {error_message}")
        previous = events_by_seq[event.seq] = event
    if manifest.first_own not in events_by_seq or not isinstance(events_by_seq[manifest.first_own].body, BranchedEvent):
        raise build_bundle_error("its log does not hold the session's first event")
    save_points = manifest.tables.save_points
    if len({point.name for point in save_points}) < len(save_points):
        raise build_bundle_error("two of its save points have one name")
    if any(point.seq not in events_by_seq for point in save_points):
        raise build_bundle_error("a save point lies outside its log")
    if any(secret.closed_after > manifest.head for secret in manifest.tables.dice_secrets):
        raise build_bundle_error("a dice secret was closed after its log ends")
    if not _find_paused_seqs(events).isdisjoint(_iter_resumable_seqs(events, manifest)):
        raise build_bundle_error("one of its branches stops at an open question")


def validate_records(events: Sequence[Event], blob_sizes: Mapping[str, int], validate_change: ValidateChange) -> None:
    for event in events:
        for change in list_record_versions(event.body):
            if error_message := _find_record_error(change, validate_change):
                raise build_bundle_error(
                    f"event {event.seq} holds a broken record ({error_message[:300]}) in {change.collection}"
                )
            if change.collection == FILES and change.value is not None:
                _validate_file_record(change, blob_sizes)


def validate_workspace_size(files: RecordsByKey) -> None:
    """Limit file count and total size: paths that share a blob add no bundle size, but each is written to disk."""
    size = sum(record["size"] for record in files.values())
    if len(files) > QUOTA_TOLERANCE_FACTOR * MAX_FILES or size > QUOTA_TOLERANCE_FACTOR * MAX_TOTAL_BYTES:
        raise build_bundle_error("it has far more in its folder than a session can keep")


def _find_record_error(change: Change, validate_change: ValidateChange) -> str:
    try:
        validate_change(change)
    except ValidationError as error:
        return Invalid.from_validation(error).message
    except RpdError as error:
        return error.message
    return ""


def _find_structure_error(
    event: Event, previous: Event | None, events_by_seq: Mapping[int, Event], first_own: int
) -> str:
    body, previous_seq = event.body, previous.seq if previous else 0
    starts_branch = isinstance(body, BranchedEvent)
    if event.seq <= previous_seq:
        return "is out of order"
    # A fork's inherited path has no side branches.
    allows_earlier_parent = starts_branch and event.seq > first_own
    if event.parent != previous_seq and not (allows_earlier_parent and event.parent in events_by_seq):
        return "has the wrong parent"
    parent = events_by_seq.get(event.parent)
    if event.line != (event.seq if starts_branch else parent and parent.line):
        return "is on the wrong line"
    if event.turn != (parent.turn if parent else 0) + isinstance(body, TurnStartedEvent):
        return "is in the wrong turn"
    if isinstance(body, BranchedEvent) and event.seq >= first_own and body.left and body.left not in events_by_seq:
        return "leaves a branch that is not there"
    if isinstance(body, CorrectionEvent) and body.target not in events_by_seq:
        return "corrects a message that is not there"
    return ""


def _find_paused_seqs(events: Sequence[Event]) -> set[int]:
    """Return the seqs at which an input request is pending.

    Resuming from one would trust the bundle about what the owner has approved.
    """
    paused_seqs: set[int] = set()
    for event in events:
        is_still_paused = event.parent in paused_seqs and not isinstance(
            event.body, InputProvidedEvent | TurnEndedEvent
        )
        if is_still_paused or isinstance(event.body, InputRequestedEvent):
            paused_seqs.add(event.seq)
    return paused_seqs


def _iter_resumable_seqs(events: Sequence[Event], manifest: BundleManifest) -> Iterator[int]:
    """Yield each seq that a rewind, a branch switch or a save point can make the head."""
    yield from (point.seq for point in manifest.tables.save_points)
    for event in events:
        if isinstance(event.body, BranchedEvent | TurnStartedEvent):
            yield event.parent
        if isinstance(event.body, BranchedEvent):
            yield event.body.left


def _validate_file_record(change: Change, blob_sizes: Mapping[str, int]) -> None:
    path, record = change.key, change.value
    try:
        validate_path(path)
    except Invalid:
        raise build_bundle_error(f"its log names the file {path[:80]!r}, which no session's folder can hold") from None
    if blob_sizes.get(record["blob"]) != record["size"]:
        raise build_bundle_error(f"the file {path!r} is missing, or was changed and no longer matches its digest")
