"""The files that the file tools can access: session files and documents, and the owner's modules and mounts."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, replace

from rpd.errors import Conflict, Forbidden, Invalid, NotFound, RpdError
from rpd.loop.log import SessionLog
from rpd.loop.records import Records
from rpd.loop.tools import Outcome, ToolValue
from rpd.store.blobs import compute_digest
from rpd.text import fold_text
from rpd.tools.file_mount import FileListing, MountedDirectory, filter_by_prefix, to_mount_path
from rpd.workspace import FILES, Document, FileQuota, Workspace, build_file_change, disk
from rpd.workspace.file_records import validate_file_size
from rpd.workspace.mirror import DirectoryMirror
from rpd.workspace.paths import MODULES, validate_relative_path
from rpd.workspace.sync_manifest import CorruptManifestError


def compute_version(data: bytes) -> str:
    return compute_digest(data)[:8]


@dataclass(frozen=True)
class FileView:
    workspace: Workspace
    documents: Mapping[str, Document]
    log: SessionLog
    mounts: Mapping[str, MountedDirectory]
    """The directories that were mounted when the call began, by path prefix."""

    @property
    def records(self) -> Records:
        return self.log.state.records

    async def list_files(self, path_prefix: str) -> tuple[FileListing, dict[str, FileListing]]:
        """List the local files and each mount's under `path_prefix`: a file, a directory, or "" for all files."""
        for name, mount in self.mounts.items():
            if (relative_path := to_mount_path(name, path_prefix)) is not None:
                return FileListing({}, []), {name: await asyncio.to_thread(mount.list_files, relative_path)}
        local_listing = await self._list_local_files(path_prefix)
        if path_prefix:
            return local_listing, {}
        mount_listings = {}
        for name, mount in self.mounts.items():
            try:
                mount_listings[name] = await asyncio.to_thread(mount.list_files, "")
            except RpdError as error:
                mount_listings[name] = FileListing({}, [error.message])
            sizes = {path: size for path, size in local_listing.sizes.items() if to_mount_path(name, path) is None}
            if len(sizes) < len(local_listing.sizes):
                warning = f"The {name} hides this session's own {name}/."
                local_listing = FileListing(sizes, [warning, *local_listing.skip_reasons])
        return local_listing, mount_listings

    def _resolve_mount(self, path: str) -> tuple[MountedDirectory | None, str]:
        """Return the mount that contains `path` and the path relative to it, or else None and `path`."""
        for name, mount in self.mounts.items():
            if (relative_path := to_mount_path(name, path)) is not None:
                return mount, relative_path
        return None, path

    async def _list_local_files(self, path_prefix: str) -> FileListing:
        sizes = {path: len(await self.read_file(path)) for path in self.documents}
        sizes |= {path: record["size"] for path, record in sorted(self.records[FILES].items())}
        skip_reasons = []
        if not path_prefix or validate_relative_path(path_prefix)[0] == MODULES:
            modules = await asyncio.to_thread(self._list_modules)
            sizes, skip_reasons = sizes | modules.sizes, modules.skip_reasons
        return FileListing(filter_by_prefix(path_prefix, sizes), skip_reasons)

    async def read_file(self, path: str) -> bytes:
        data = await self.find_file(path)
        if data is None:
            names = (name for name in (*self.documents, *self.records[FILES]) if fold_text(name) == fold_text(path))
            advice = next((f"Did you mean {name}?" for name in names), "search with no query lists them.")
            raise NotFound("file_not_found", f"There is no file {path}. {advice}")
        return data

    async def find_file(self, path: str) -> bytes | None:
        mount, relative_path = self._resolve_mount(path)
        if mount:
            return await asyncio.to_thread(mount.read_file, relative_path)
        first_part, *other_parts = validate_relative_path(path)
        if first_part == MODULES and other_parts:
            return await asyncio.to_thread(
                disk.read_optional_file, self.workspace.modules_directory, "/".join(other_parts), MODULES
            )
        if document := self.documents.get(path):
            return await asyncio.to_thread(document.render_content, self.records)
        record = self.records[FILES].get(path)
        return await self.log.read_blob(record["blob"]) if record else None

    async def validate_writable(self, path: str) -> None:
        mount, relative_path = self._resolve_mount(path)
        if mount:
            await asyncio.to_thread(mount.validate_writable, relative_path)
            return
        if fold_text(validate_relative_path(path)[0]) == MODULES:
            raise Forbidden("read_only", "Modules are read-only. Write to a path outside modules/.")
        await asyncio.to_thread(self._validate_quota, path, 0)
        if await asyncio.to_thread(self._has_edit, self.workspace.get_mirror(self.log.id), path):
            raise Conflict(
                "edit_pending",
                f"A person has saved {path}, and their edit is not taken in yet. Read it again next turn.",
            )

    def save_file(self, path: str, old: str, new: str) -> Outcome:
        """Replace the text `old` at `path` with `new`. Blocks."""
        data = new.encode()
        mount, relative_path = self._resolve_mount(path)
        if mount:
            outcome = mount.write_file(relative_path, old.encode(), data, path)
            return replace(outcome, value=_build_save_result(path, data) | outcome.value)
        self._validate_quota(path, len(data))
        if document := self.documents.get(path):
            changes = document.compute_changes(self.records, old, new)
            return Outcome(
                _build_save_result(path, document.render_content(self.records.apply_changes(changes))), changes
            )
        change = build_file_change(path, data)
        notice = f"A person wrote the file {path}."
        return Outcome(_build_save_result(path, data), [change], {change.value["blob"]: data}, notice)

    def _validate_quota(self, path: str, size: int) -> None:
        if path in self.documents:
            validate_file_size(path, size)
        else:
            FileQuota(self.records[FILES], self.documents).reserve(path, size)

    @staticmethod
    def _has_edit(mirror: DirectoryMirror, path: str) -> bool:
        try:
            with mirror.lock:
                return mirror.has_edit(path)
        except OSError, CorruptManifestError:
            return False  # The log is unaffected, and the working copy reports the error.

    def _list_modules(self) -> FileListing:
        try:
            scan_result = disk.scan_directory(self.workspace.modules_directory)
        except Forbidden as error:
            return FileListing({}, [error.message])
        sizes, skip_reasons = {}, [scan_error.message for scan_error in scan_result.errors_by_path.values()]
        for path, signature in sorted(scan_result.files.items()):
            try:
                sizes["/".join(validate_relative_path(f"{MODULES}/{path}"))] = signature.size
            except Invalid as error:
                skip_reasons.append(error.message)
        return FileListing(sizes, skip_reasons)


def _build_save_result(path: str, data: bytes) -> ToolValue:
    return {"path": path, "version": compute_version(data), "size": len(data)}
