"""Audits a bundle or a rolls file, without a daemon or a home. Every function blocks."""

import asyncio
import zipfile
from typing import BinaryIO

from pydantic import ValidationError

from rpd.errors import Invalid, TooLarge
from rpd.features.dice_audit.audit import DiceAudit
from rpd.features.dice_audit.bundle_audit import audit_log
from rpd.features.dice_audit.rolls_file import RollsFile, audit_rolls
from rpd.formats import bundle
from rpd.formats.archive import MEGABYTE, ZipArchive
from rpd.formats.bundle_log import MAX_LOG_BYTES, read_log
from rpd.formats.bundle_manifest import read_manifest


def audit_file(file: BinaryIO) -> tuple[DiceAudit, RollsFile | None]:
    """Return the audit and, if `file` is a rolls file rather than a bundle, its content."""
    is_zip = zipfile.is_zipfile(file)
    file.seek(0)
    if is_zip:
        return _audit_bundle(file), None
    rolls_file = _read_rolls(file)
    return asyncio.run(audit_rolls(rolls_file)), rolls_file


def _audit_bundle(file: BinaryIO) -> DiceAudit:
    """Read the archive directly: `Bundle` rejects a log with a removed event without identifying the turn."""
    archive = ZipArchive(file, max_bytes=bundle.MAX_BUNDLE_BYTES, max_files=bundle.MAX_MEMBERS)
    root_prefix = archive.find_directory(bundle.MANIFEST_FILE_NAME)
    if root_prefix is None or bundle.is_backup(archive):
        raise _build_format_error("it is another kind of zip")
    manifest = read_manifest(archive.read_member(root_prefix + bundle.MANIFEST_FILE_NAME, bundle.MAX_MEMBER_BYTES))
    return asyncio.run(
        audit_log(manifest, read_log(archive.read_member(root_prefix + bundle.LOG_FILE_NAME, MAX_LOG_BYTES)))
    )


def _read_rolls(file: BinaryIO) -> RollsFile:
    data = file.read(bundle.MAX_MEMBER_BYTES + 1)
    if len(data) > bundle.MAX_MEMBER_BYTES:
        limit = bundle.MAX_MEMBER_BYTES // MEGABYTE
        raise TooLarge("rolls_too_large", f"A file of rolls can hold {limit} MB. Verify the bundle instead.")
    try:
        return RollsFile.model_validate_json(data.decode("utf-8-sig", "replace"))
    except ValidationError as error:
        raise _build_format_error(Invalid.from_validation(error).message[:200]) from None


def _build_format_error(cause: str) -> Invalid:
    message = f"This is neither a session's bundle nor a file of rolls ({cause}). Export one again."
    return Invalid("not_an_export", message)
