"""A sheet as a JSON file, which holds the arguments of `create_sheet`."""

import json
from typing import Any

from rpd.errors import Invalid

MAX_FILE_BYTES = 256 * 1024


def serialize_sheet(sheet: dict[str, Any]) -> bytes:
    return f"{json.dumps({'character': sheet['name'], **sheet['export']}, ensure_ascii=False, indent=2)}\n".encode()


def parse_sheet_file(data: bytes) -> dict[str, Any]:
    """Accept UTF-8, UTF-16 and UTF-32, with or without a byte order mark."""
    if len(data) > MAX_FILE_BYTES:
        raise _build_error(f"exceeds {MAX_FILE_BYTES // 1024} KB")
    try:
        document = json.loads(data)
        json.dumps(document, ensure_ascii=False).encode()  # Rejects unpaired surrogates.
    except json.JSONDecodeError as error:
        cause = f"is not JSON. {error.msg}: line {error.lineno}, column {error.colno}"
        raise _build_error(cause if error.doc.strip() else "is empty") from error
    except UnicodeError as error:
        raise _build_error("is not UTF-8 text") from error
    except (ValueError, RecursionError) as error:
        raise _build_error("has a number or a nesting depth that is too large") from error
    if not isinstance(document, dict) or not document.keys() - {"character"}:
        raise _build_error("must hold a JSON object with the fields of a sheet")
    return document


def _build_error(cause: str) -> Invalid:
    return Invalid("invalid_sheet_file", f"The file {cause}.")
