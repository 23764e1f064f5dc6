"""Mounts the vault in the file tools."""

from dataclasses import dataclass

from rpd.config.presets import Preset
from rpd.features.vault.directory import VAULT, VaultDirectory, is_note
from rpd.features.vault.injectors import NAME
from rpd.features.vault.watcher import Vault
from rpd.loop.tools import Outcome
from rpd.sessions.extensions import FileMount
from rpd.tools.file_mount import FileListing, filter_by_prefix


def has_vault_access(preset: Preset) -> bool:
    """A preset's file tools can access the vault if the preset names the vault index hook."""
    return NAME in (*preset.injectors, *preset.guards)


def create_file_mount(vault: Vault) -> FileMount:
    def find_directory() -> _MountedVault | None:
        directory = vault.find_directory()
        return _MountedVault(vault, directory) if directory else None

    return FileMount(VAULT, find_directory, has_vault_access)


@dataclass(frozen=True)
class _MountedVault:
    vault: Vault
    directory: VaultDirectory

    def list_files(self, path_prefix: str) -> FileListing:
        resolved_prefix, listing = path_prefix and self.directory.resolve_path(path_prefix), self.directory.list_files()
        return FileListing(filter_by_prefix(resolved_prefix, listing.sizes), listing.skip_reasons)

    def read_file(self, path: str) -> bytes | None:
        return self.directory.read_file(path)

    def is_searchable(self, path: str) -> bool:
        return is_note(path)

    def read_listed_file(self, path: str) -> bytes:
        return self.directory.read_listed_file(path)

    def validate_writable(self, path: str) -> None:
        self.directory.validate_writable(path)

    def write_file(self, path: str, old: bytes, new: bytes, tool_path: str) -> Outcome:
        backup_path = self.directory.write_note(path, old, new)
        self.vault.is_index_stale = True
        return Outcome({"copy": backup_path}, notice=f"A person wrote the note {tool_path}.")
