"""Reapplies a user's edits from the branch that a session leaves onto the branch that it moves to."""

import asyncio
from collections import defaultdict
from collections.abc import Hashable, Sequence, Set
from dataclasses import replace

from rpd.loop.blob_references import get_changes
from rpd.loop.events import (
    CorrectionEvent,
    ErrorInfo,
    Event,
    EventPayload,
    ToolAnswered,
    UserOperationEvent,
    WarningEvent,
)
from rpd.loop.log import SessionLog
from rpd.loop.patches import GetPolicy, Patch, RecordOverlay
from rpd.loop.private_records import PUBLIC, REVEALS, PrivateRecords, format_record_id
from rpd.loop.session_state import SessionState
from rpd.store import events

EDIT_KINDS = (UserOperationEvent.kind, CorrectionEvent.kind)
EDITS_NOT_CARRIED = ErrorInfo(
    "edits_not_carried",
    "Rolls made after the earlier version of this turn, and corrections to what it changed, stay with that version.",
)


def get_origin(event: Event) -> int:
    """Return the id that `event` shares with its copies on other branches."""
    origin = event.body.origin if isinstance(event.body, UserOperationEvent | CorrectionEvent) else 0
    return origin or event.seq


def copy_corrections(source_events: Sequence[Event], last_target: int) -> list[EventPayload]:
    """Copy the corrections in `source_events` of messages with an id up to `last_target`."""
    return [
        replace(event.body, origin=get_origin(event))
        for event in source_events
        if isinstance(event.body, CorrectionEvent) and event.body.target <= last_target
    ]


async def rebase_edits(
    log: SessionLog, onto: SessionState, get_policy: GetPolicy, *, keeps_play_state: bool
) -> tuple[list[EventPayload], list[EventPayload]]:
    """Return the events that repeat the current branch's edits on `onto`, and any warning for the user."""
    shared_head = await log.database.run_read(events.find_common_ancestor, log.tree_id, log.state.head, onto.head)
    existing_origins = {
        get_origin(event) for event in await log.read_branch_events(onto.head, after=shared_head, kinds=EDIT_KINDS)
    }
    missing_events = [
        event
        for event in await log.read_branch_events(after=shared_head, kinds=EDIT_KINDS)
        if get_origin(event) not in existing_origins
    ]
    corrections = copy_corrections(missing_events, shared_head)
    operations = [
        event for event in missing_events if isinstance(event.body, UserOperationEvent) and not event.body.is_by_model
    ]
    if not operations:
        return corrections, []
    kinds = (UserOperationEvent.kind, ToolAnswered.kind)
    base = onto if shared_head == onto.head else await log.load_state_at(shared_head)
    source_events = await log.read_branch_events(operations[-1].seq, after=shared_head, kinds=kinds)
    target_events = await log.read_branch_events(onto.head, after=shared_head, kinds=kinds)
    rebase = _Rebase(base, get_policy, keeps_play_state)
    copies = await asyncio.to_thread(rebase.copy_operations, source_events, target_events)
    return [*copies, *corrections], [WarningEvent(EDITS_NOT_CARRIED)] if rebase.has_omissions else []


class _Rebase:
    """Replays two branches from their common state, `base`."""

    def __init__(self, base: SessionState, get_policy: GetPolicy, keeps_play_state: bool) -> None:
        self.has_omissions = False
        self._get_policy = get_policy
        self._keeps_play_state = keeps_play_state
        self._source, self._target = RecordOverlay(base.records), RecordOverlay(base.records)
        self._target_state = base
        self._private_before: dict[int, PrivateRecords] = {}
        """The target branch's private records before each event after `base`, by origin."""
        self._effects: dict[int, Sequence[Patch]] = {}
        """What each event after `base` changed on the target branch, by origin."""
        self._discarded_fields: defaultdict[str, set[str]] = defaultdict(set)
        """The fields that the discarded turn and the omitted operations changed, by record id."""
        self._keys_by_natural_key: defaultdict[Hashable, dict[str, None]] = defaultdict(dict)
        """The keys of the records that either branch changed."""

    def copy_operations(
        self, source_events: Sequence[Event], target_events: Sequence[Event]
    ) -> list[UserOperationEvent]:
        for event in target_events:
            self._effects[get_origin(event)] = self._replay_event(event, self._target)
            self._track_visibility(get_origin(event), event.body)
        copies = []
        for event in source_events:
            patches, origin = self._replay_event(event, self._source), get_origin(event)
            if not isinstance(event.body, UserOperationEvent) or event.body.is_by_model:
                self._discard_patches(patches)
            elif origin not in self._effects and (copy := self._copy_operation(event.body, origin, patches)):
                copies.append(copy)
                self._track_visibility(origin, copy)
            self._effects.setdefault(origin, ())
        return copies

    def _replay_event(self, event: Event, records: RecordOverlay) -> list[Patch]:
        patches = records.apply_changes(get_changes(event.body))
        for patch in patches:
            if natural_key := self._find_natural_key(patch.collection, patch.key, patch.after or patch.before):
                self._keys_by_natural_key[natural_key][patch.key] = None
        return patches

    def _track_visibility(self, origin: int, payload: EventPayload) -> None:
        self._private_before[origin] = self._target_state.private
        audience = payload.audience if isinstance(payload, ToolAnswered) else PUBLIC
        restored = payload.restored_versions if isinstance(payload, UserOperationEvent) else None
        self._target_state = self._target_state.apply_changes(get_changes(payload), audience, restored or ())

    def _discard_patches(self, patches: Sequence[Patch]) -> None:
        for patch in patches if self._keeps_play_state else ():
            if (policy := self._get_policy(patch.collection)).kept_on != "no_move":
                record_id = format_record_id(patch.collection, patch.key)
                self._discarded_fields[record_id] |= policy.list_changed_fields(patch)

    def _has_conflict(self, patch: Patch, written_keys: Set[tuple[str, str]]) -> bool:
        """Return whether the play-state `patch` depends on a discarded change. Its operation writes `written_keys`."""
        if patch.collection == REVEALS:
            return patch.key in self._discarded_fields
        policy = self._get_policy(patch.collection)
        discarded = self._discarded_fields.get(format_record_id(patch.collection, patch.key), set())
        if discarded & policy.list_changed_fields(patch):
            return True
        if patch.after is None:
            return False
        record = policy.apply_patch(patch, self._target.get_record(patch.collection, patch.key))
        return record is None or any(
            (patch.collection, key) not in written_keys and self._target.get_record(patch.collection, key) is None
            for key in policy.list_references(patch.key, record)
        )

    def _copy_operation(
        self, operation: UserOperationEvent, origin: int, source_effects: list[Patch]
    ) -> UserOperationEvent | None:
        kept_on = ("every_move", "regenerate") if self._keeps_play_state else ("every_move",)
        original = source_effects if operation.patches is None else operation.patches
        patches = [patch for patch in original if self._get_policy(patch.collection).kept_on in kept_on]
        play_state_patches = [patch for patch in patches if not self._is_setting(patch)]
        written_keys = {(patch.collection, patch.key) for patch in patches}
        if not operation.undoes and any(self._has_conflict(patch, written_keys) for patch in play_state_patches):
            # The play-state patches of an operation are atomic: half of a transfer would duplicate the item.
            self.has_omissions = True
            self._discard_patches(play_state_patches)
            patches = [patch for patch in patches if self._is_setting(patch)]
        if not patches:
            self.has_omissions |= self._keeps_play_state and bool(original or operation.notice)
            return None
        if operation.undoes:
            reverted_patches = self._effects.get(operation.undoes, [patch.to_inverse() for patch in reversed(patches)])
            effects = self._target.revert_patches(reverted_patches, self._get_policy)
        else:
            effects = [effect for patch in patches for effect in self._apply_patch(patch)]
        self._effects[origin] = effects
        # Play state is carried once, so its effect becomes the patch. A setting patch can be carried again.
        patches = [
            *(patch for patch in patches if self._is_setting(patch)),
            *(effect for effect in effects if not self._is_setting(effect)),
        ]
        if not patches:
            return None
        changes, restored_versions = tuple(effect.to_change() for effect in effects), operation.restored_versions
        if operation.undoes in self._private_before:
            restored_versions = self._private_before[operation.undoes].select_records(changes) or None
        is_exact = effects == source_effects
        # Any discarded change can alter who may see the facts in `value`, even if the effects are equal.
        has_same_state = (is_exact and not self._discarded_fields) or all(map(self._is_setting, source_effects))
        return replace(
            operation,
            origin=origin,
            changes=changes,
            restored_versions=restored_versions,
            patches=None if patches == effects else tuple(patches),
            # A value or notice that describes another effect would show what the discarded turn did.
            value=operation.value if has_same_state else {},
            notice=operation.notice if self._keeps_play_state and is_exact else "",
        )

    def _apply_patch(self, patch: Patch) -> list[Patch]:
        policy, effects = self._get_policy(patch.collection), []
        current = target = self._target.get_record(patch.collection, patch.key)
        if current is None and (other_key := self._find_counterpart(patch)):
            effects.append(self._target.set_record(patch.collection, other_key, None))
            target = effects[0].before
        record = policy.apply_patch(patch, target)
        # A patch that changes nothing marks its collection as edited, here as on its own branch.
        if record != current or patch.before == patch.after:
            effects.append(self._target.set_record(patch.collection, patch.key, record))
        return effects

    def _find_counterpart(self, patch: Patch) -> str | None:
        """Return the key under which only the target branch has the patched record."""
        collection = patch.collection
        natural_key = self._find_natural_key(collection, patch.key, patch.before or patch.after)
        for key in self._keys_by_natural_key.get(natural_key, ()):
            if self._source.get_record(collection, key) is None and natural_key == self._find_natural_key(
                collection, key, self._target.get_record(collection, key)
            ):
                return key
        return None

    def _find_natural_key(self, collection: str, key: str, record: object) -> Hashable:
        get_natural_key = self._get_policy(collection).get_natural_key
        return (collection, get_natural_key(key, record)) if get_natural_key and record else None

    def _is_setting(self, patch: Patch) -> bool:
        return self._get_policy(patch.collection).kept_on == "every_move"
