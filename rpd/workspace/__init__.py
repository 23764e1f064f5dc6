"""User-editable session directories, and validation of paths into them."""

from rpd.workspace.directories import Workspace
from rpd.workspace.documents import DOCUMENTS, Document
from rpd.workspace.file_records import FILES, FileQuota, build_file_change
from rpd.workspace.paths import validate_path
from rpd.workspace.working_copy import WorkingCopy

__all__ = [
    "DOCUMENTS",
    "FILES",
    "Document",
    "FileQuota",
    "WorkingCopy",
    "Workspace",
    "build_file_change",
    "validate_path",
]
