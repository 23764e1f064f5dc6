"""Synchronize a session directory with its event log, in both directions."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from operator import is_

import structlog

from rpd.errors import RpdError
from rpd.game.lore.markers import add_markers, parse_markers
from rpd.loop.events import ErrorInfo, EventPayload, UserOperationEvent, WarningEvent
from rpd.loop.log import SessionLog, run_shielded
from rpd.loop.records import RecordsByKey
from rpd.loop.session_state import SessionState
from rpd.store.blobs import compute_digest
from rpd.text import truncate_text
from rpd.workspace.directories import Workspace
from rpd.workspace.documents import Document
from rpd.workspace.file_edits import FileEditCollector
from rpd.workspace.file_records import FILES
from rpd.workspace.mirror import build_sync_error
from rpd.workspace.revisions import format_revision, matches_revision

logger = structlog.get_logger()

MAX_NOTICE_TOKENS = 150
MAX_ERRORS_LISTED = 5
DIRECTORY_LABEL = "The session's folder"


class WorkingCopy:
    """File system errors are not raised. The next `ingest_edits` logs them as a `WarningEvent`."""

    def __init__(self, workspace: Workspace, log: SessionLog, documents: Iterable[Document]) -> None:
        self._log = log
        self._mirror = workspace.get_mirror(log.id)
        self._documents = {document.name: document for document in documents}
        self._collections = (FILES, *(document.collection for document in self._documents.values()))
        self._sync_lock = asyncio.Lock()
        self._refresh_task: asyncio.Task[None] | None = None
        self._synced_collections: Sequence[RecordsByKey] = ()
        """The collections that the latest refresh started from. Empty to force another refresh."""
        self._is_refresh_incomplete = False
        """True if the latest refresh left a file out of date."""
        self._sync_error: RpdError | None = None
        self._reported_messages: set[str] | None = None

    async def ingest_edits(self) -> None:
        """Store users' file edits in the log. The caller must hold `log.write_lock`."""
        async with self._sync_lock:
            collector = FileEditCollector(self._mirror, self._log.state.records, self._documents)
            await self._run_in_thread(self._collect_edits, collector)
            await self._merge_saved_files(collector)
            errors = {error.message: error for error in self._list_errors(collector)}
            if collector.digests or errors.keys() != (self._reported_messages or set()):
                await run_shielded(self._store_edits(collector, errors))
            has_missing_files = not collector.existing_paths >= {*self._documents, *collector.records[FILES]}
            if has_missing_files or collector.digests or self._is_refresh_incomplete:
                self._synced_collections = ()
        self.schedule_refresh()

    def schedule_refresh(self) -> None:
        """Start a background refresh of the directory if a mirrored collection has changed."""
        if self._refresh_task is None and not self._is_synced():
            self._refresh_task = asyncio.create_task(self._refresh_until_synced())

    async def wait_for_sync(self) -> None:
        while self._refresh_task:
            await asyncio.shield(self._refresh_task)

    def _collect_edits(self, collector: FileEditCollector) -> None:
        try:
            if self._reported_messages is None:
                self._reported_messages = self._mirror.entries.reported
            collector.collect_edits()
        except (OSError, RpdError) as error:
            collector.errors_by_path[""] = _to_rpd_error(error)

    async def _merge_saved_files(self, collector: FileEditCollector) -> None:
        for path in collector.saved_files:
            try:
                reference = await collector.fetch_reference(path, self._log)
                await self._run_in_thread(collector.merge_file, path, reference)
            except (OSError, RpdError) as error:
                collector.errors_by_path[path] = _to_rpd_error(error)

    def _list_errors(self, collector: FileEditCollector) -> Iterable[RpdError]:
        failure = {"": self._sync_error} if self._sync_error else {}
        return (self._mirror.write_errors | failure | collector.errors_by_path).values()

    async def _store_edits(self, collector: FileEditCollector, errors: dict[str, RpdError]) -> None:
        new_errors = [
            sync_error for message, sync_error in errors.items() if message not in (self._reported_messages or ())
        ]
        if payloads := [*self._build_edit_events(collector), *_build_warning_events(new_errors)]:
            await self._log.append_events(*payloads, blobs=collector.blobs)
        # A crash here is harmless, because ingesting the same edits again is idempotent.
        self._reported_messages = set(errors)
        try:
            await self._run_in_thread(collector.update_manifest, self._reported_messages)
        except (OSError, RpdError) as error:
            self._sync_error = self._sync_error or _to_rpd_error(error)

    def _build_edit_events(self, collector: FileEditCollector) -> list[EventPayload]:
        if not collector.changes:
            return []
        # Hooks inject a document's records into the prompt, so the notice omits documents.
        names = truncate_text(
            ", ".join(path for path in collector.changed_paths if path not in self._documents), MAX_NOTICE_TOKENS
        )
        notice = f"A person added or changed these files: {names}" if names else ""
        return [UserOperationEvent("file", {"files": collector.changed_paths}, tuple(collector.changes), notice)]

    def _is_synced(self) -> bool:
        return bool(self._synced_collections) and all(
            map(is_, self._synced_collections, self._get_current_collections(), strict=False)
        )

    def _get_current_collections(self) -> list[RecordsByKey]:
        return [self._log.state.records[name] for name in self._collections]

    async def _refresh_until_synced(self) -> None:
        try:
            while not self._is_synced():
                async with self._sync_lock:
                    self._synced_collections, self._is_refresh_incomplete, self._sync_error = (
                        self._get_current_collections(),
                        True,
                        None,
                    )
                    try:
                        await self._refresh_files(self._log.state)
                    except (OSError, RpdError) as error:
                        self._sync_error = _to_rpd_error(error)
        except Exception:
            logger.exception("refresh_failed", session=self._log.id)
        finally:
            self._refresh_task = None

    async def _refresh_files(self, state: SessionState) -> None:
        expected_digests, texts, content_digests = await self._run_in_thread(self._render_files, state)
        outdated = await self._run_in_thread(self._mirror.prepare_refresh, expected_digests, content_digests)
        staged = {path: expected_digests[path] for path in outdated}
        for path, digest in staged.items():
            data = texts[digest] if digest in texts else await self._log.read_blob(digest)
            await self._run_in_thread(self._mirror.stage_file, path, digest, data)
        if staged:
            new_texts = {digest: texts[digest] for digest in staged.values() if digest in texts}
            await self._run_in_thread(self._mirror.commit_staged_files, staged, new_texts)
        self._is_refresh_incomplete = self._mirror.entries.written != expected_digests or bool(
            self._mirror.write_errors
        )

    def _render_files(self, state: SessionState) -> tuple[dict[str, str], dict[str, bytes], dict[str, str]]:
        """Return expected digests by path, documents by digest, and digests without markers by path."""
        expected_digests = {path: record["blob"] for path, record in state.records[FILES].items()}
        texts, content_digests = {}, {}
        for path, document in self._documents.items():
            content = document.render_content(state.records)
            content_digests[path] = compute_digest(content)
            revision = self._choose_revision(path, content, state.head)
            data = add_markers(content.decode(), revision).encode()
            expected_digests[path] = compute_digest(data)
            texts[expected_digests[path]] = data
        return expected_digests, texts, content_digests

    def _choose_revision(self, path: str, content: bytes, head: int) -> str:
        """Return the revision last written to `path` if `content` is unchanged, else a new one at `head`."""
        with suppress(FileNotFoundError):
            revision = parse_markers(self._mirror.read_merge_base(path).decode()).revision
            if revision and matches_revision(revision, content):
                return revision
        return format_revision(head, content)

    async def _run_in_thread[**P, T](self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        def run_locked() -> T:
            with self._mirror.lock:
                return function(*args, **kwargs)

        return await asyncio.to_thread(run_locked)


def _to_rpd_error(error: OSError | RpdError) -> RpdError:
    return build_sync_error(DIRECTORY_LABEL, error) if isinstance(error, OSError) else error


def _build_warning_events(errors: Sequence[RpdError]) -> list[EventPayload]:
    """Return one warning for each error code in `errors`."""
    warnings: list[EventPayload] = []
    for code in dict.fromkeys(error.code for error in errors):
        messages = [error.message for error in errors if error.code == code]
        if (remaining_count := len(messages) - MAX_ERRORS_LISTED) > 0:
            messages[MAX_ERRORS_LISTED:] = [f"The same goes for {remaining_count:,} more."]
        warnings.append(WarningEvent(ErrorInfo(code, " ".join(messages))))
    return warnings
