"""Convert file edits in a session directory into record changes."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from rpd.errors import Conflict, Invalid, RpdError
from rpd.game.lore.markers import END_MARKER, MarkedText, parse_markers
from rpd.game.lore.section import PREAMBLE_ID, get_section
from rpd.loop.log import SessionLog
from rpd.loop.records import Change, Records
from rpd.store.blobs import compute_digest
from rpd.text import BOM
from rpd.workspace import disk
from rpd.workspace.disk import FileSignature
from rpd.workspace.documents import Document
from rpd.workspace.file_records import FILES, FileQuota, build_file_change, decode_text, is_text, validate_file_size
from rpd.workspace.mirror import DirectoryMirror
from rpd.workspace.revisions import MergePlan, matches_revision, parse_seq, plan_merge
from rpd.workspace.sync_manifest import Retention

MAX_TITLES_LISTED = 5
MAX_TITLE_LENGTH = 60


@dataclass
class FileEditCollector:
    """Call `collect_edits`, then `fetch_reference` and `merge_file` for each of `saved_files`.

    Call `update_manifest` once `changes` are in the log. All methods except `fetch_reference` block.
    """

    mirror: DirectoryMirror
    records: Records
    documents: Mapping[str, Document]

    saved_files: dict[str, bytes] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    changed_paths: list[str] = field(default_factory=list)
    blobs: dict[str, bytes] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)
    """Digest of every ingested file by path, including files that changed no record."""
    errors_by_path: dict[str, RpdError] = field(default_factory=dict)
    existing_paths: set[str] = field(default_factory=set)

    _next_bases: dict[str, bytes] = field(default_factory=dict)
    """Next merge base, keyed by the digest of the saved document."""
    _revision_saves: list[tuple[str, bytes, bytes]] = field(default_factory=list)
    _retentions: dict[str, Retention] = field(default_factory=dict)

    def collect_edits(self) -> None:
        """Read edited files into `saved_files`. Only files whose signatures changed are opened."""
        scan_result = disk.scan_directory(self.mirror.directory)
        self.errors_by_path.update(scan_result.errors_by_path)
        self.existing_paths.update(scan_result.files)
        for path, signature in sorted(scan_result.files.items()):
            try:
                if self.mirror.is_edited(path, signature):
                    self._read_file(path, signature)
            except RpdError as error:
                self.errors_by_path[path] = error
            except OSError as error:
                if disk.read_signature(self.mirror.directory, path):
                    self.errors_by_path[path] = disk.build_read_error(path, error)

    async def fetch_reference(self, path: str, log: SessionLog) -> bytes | None:
        """Return the revision that a document names, or the stored content of a file with NUL bytes."""
        data = self.saved_files[path]
        if document := self.documents.get(path):
            revision = (await asyncio.to_thread(parse_markers, data.decode(errors="replace"))).revision
            if revision is None:
                return None
            state = await log.load_state_or_empty(parse_seq(revision))
            content = await asyncio.to_thread(document.render_content, state.records)
            return content if matches_revision(revision, content) else None
        record = self.records[FILES].get(path)
        return await log.read_blob(record["blob"]) if record and b"\0" in data else None

    def merge_file(self, path: str, reference: bytes | None) -> None:
        data, document = self.saved_files[path], self.documents.get(path)
        if document:
            changes = self._merge_document(document, data, reference)
        else:
            changes = self._replace_file(path, data, reference)
        if changes:
            self.changes += changes
            self.changed_paths.append(path)

    def update_manifest(self, reported: set[str]) -> None:
        for path in self.digests:
            self.mirror.entries.retained.pop(path, None)
        self.mirror.entries.retained.update(self._retentions)
        try:
            for revision_save in self._revision_saves:
                self.mirror.manifest.write_save(*revision_save)
        finally:
            self.mirror.record_ingested_edits(self.digests, self._next_bases, reported)

    def _read_file(self, path: str, signature: FileSignature) -> None:
        if signature.size == 0 and signature.is_newer_than(disk.MAX_SAVE_DURATION_NS):
            return
        if path in self.documents:
            validate_file_size(path, signature.size)
        else:
            self._quota.reserve(path, signature.size)
        data = disk.read_relative_file(self.mirror.directory, path)
        if disk.read_signature(self.mirror.directory, path) == signature:  # Otherwise a write is still in progress.
            self.saved_files[path] = data

    def _replace_file(self, path: str, data: bytes, stored: bytes | None) -> list[Change]:
        record = self.records[FILES].get(path)
        if record and record["size"] and not data.removeprefix(BOM.encode()):
            raise _build_empty_error(path, "leave a blank line in it to clear it")
        if stored is not None and stored != data and (is_text(stored) or not data.strip(b"\0")):
            raise _build_damage_error(path)
        change = build_file_change(path, data)
        digest = self.digests[path] = change.value["blob"]
        if change.value == record:
            return []
        self.blobs[digest] = data
        # Replace the whole record: on another branch, a field patch could pair a blob with the wrong size.
        return [change]

    def _merge_document(self, document: Document, data: bytes, loaded: bytes | None) -> list[Change]:
        path, last_written = document.name, parse_markers(self.mirror.read_merge_base(document.name).decode())
        if last_written.text and not data:
            raise _build_empty_error(path, f"leave only the line {END_MARKER} in it to remove every entry")
        if b"\0" in data:
            raise _build_damage_error(path)
        saved = parse_markers(decode_text(path, data))
        plan = self._plan_merge(saved, last_written, loaded)
        changes, kept_titles = document.compute_changes(self.records, plan.base, plan.saved), []
        if not plan.is_complete:
            stored = self.records[document.collection]
            deleted_ids = [change.key for change in changes if change.value is None and change.key != PREAMBLE_ID]
            kept_titles = [get_section(stored[entry_id]["source"]).entry.title for entry_id in deleted_ids]
            changes = [change for change in changes if change.value is not None]
        is_partial = bool(kept_titles) or plan.saved != saved.text
        if is_partial:
            is_unknown = saved.has_end_marker and saved.revision is not None and loaded is None
            self.errors_by_path[path] = _build_incomplete_error(path, kept_titles, is_unknown)
        elif plan.concurrent_titles:
            self.errors_by_path[path] = _build_concurrent_error(path, plan.concurrent_titles)
        elif plan.reverted_titles and changes:
            self.errors_by_path[path] = _build_reverted_error(path, plan.reverted_titles)
        if is_partial or saved.tail or not saved.has_end_marker:
            content = document.render_content(self.records.apply_changes(changes))
            self._retentions[path] = Retention(compute_digest(content), is_partial)
        digest = self.digests[path] = compute_digest(data)
        self._next_bases[digest] = plan.next_base.encode()
        if saved.revision and loaded is not None:
            self._revision_saves.append((saved.revision, loaded, self._next_bases[digest]))
        return changes

    def _plan_merge(self, saved: MarkedText, last_written: MarkedText, loaded: bytes | None) -> MergePlan:
        if saved.revision is None or loaded is None:
            return plan_merge(saved, last_written, None, None)
        previous = self.mirror.manifest.read_save(saved.revision, loaded)
        previous_save = None if previous is None else parse_markers(previous.decode())
        return plan_merge(saved, last_written, loaded.decode(), previous_save)

    @cached_property
    def _quota(self) -> FileQuota:
        return FileQuota(self.records[FILES], self.documents)


def _build_empty_error(path: str, alternative: str) -> RpdError:
    message = f"{path} is empty, so it was not taken in. Delete it to get it back, or {alternative}."
    return Invalid("file_empty", message)


def _build_damage_error(path: str) -> RpdError:
    return Invalid(
        "file_damaged",
        f"{path} contains NUL bytes (from a power failure, or UTF-16), so it was not taken in. "
        "Delete it to get it back, or save it again as UTF-8 text.",
    )


def _build_incomplete_error(path: str, kept_titles: Sequence[str], is_unknown_revision: bool) -> RpdError:
    cause = f"{path} does not end with its end marker, so it may be truncated."
    confirmation = f"end it with the line {END_MARKER} to confirm it as it is"
    if is_unknown_revision:
        cause = f"{path} names a revision that this campaign does not have."
        confirmation = f"replace its markers with the last line {END_MARKER} to confirm it as it is"
    effect = "Its unfinished last part was not taken in."
    if kept_titles:
        effect = f"Entries that it lacks or shortens were kept: {_format_titles(kept_titles)}."
    advice = f"Its other changes were taken in. Delete the file to get the whole book, or {confirmation}."
    return Invalid("file_incomplete", f"{cause} {effect} {advice}")


def _build_concurrent_error(path: str, titles: Sequence[str]) -> RpdError:
    return Conflict(
        "entries_kept",
        f"{path} was saved without changes that were made after it was loaded. They were kept: "
        f"{_format_titles(titles)}. To revert them, reload the file first.",
    )


def _build_reverted_error(path: str, titles: Sequence[str]) -> RpdError:
    return Conflict(
        "entries_reverted",
        f"This save of {path} reverted an earlier save's changes to {_format_titles(titles)}. "
        "If another editor made them, undo this save under Recent changes.",
    )


def _format_titles(titles: Sequence[str]) -> str:
    title_list = ", ".join(f'"{title[:MAX_TITLE_LENGTH]}"' for title in titles[:MAX_TITLES_LISTED])
    remaining_count = len(titles) - MAX_TITLES_LISTED
    return f"{title_list} and {remaining_count:,} more" if remaining_count > 0 else title_list
