"""Imports a card, lorebook, chat or random table into a session."""

from rpd.transfer.importing.importer import get_tidy_prompt, import_and_start, import_into_session, read_upload
from rpd.transfer.importing.options import ImportOptions
from rpd.transfer.importing.report import ImportPreview, ImportReport, ImportStartReport, build_preview

__all__ = [
    "ImportOptions",
    "ImportPreview",
    "ImportReport",
    "ImportStartReport",
    "build_preview",
    "get_tidy_prompt",
    "import_and_start",
    "import_into_session",
    "read_upload",
]
