"""File text as sent to the model: paginated, without a byte-order mark, and with LF line endings."""

from collections.abc import Sequence

from rpd.errors import Conflict, NotFound
from rpd.workspace.file_records import decode_text

# Bytes approximate tokens better than characters do: 6,000 ASCII or 2,000 Chinese characters.
PAGE_BYTES = 6_000
_BOM = "\ufeff"


def split_into_pages(path: str, data: bytes) -> list[str]:
    """Return at least one page. Split at a newline, or else a space, in the second half of each page."""
    content = _normalize_newlines(decode_text(path, data).removeprefix(_BOM)).encode()
    pages, start = [], 0
    while len(content) - start > PAGE_BYTES:
        midpoint, end = start + PAGE_BYTES // 2, start + PAGE_BYTES
        end = content.rfind(b"\n", midpoint, end) + 1 or content.rfind(b" ", midpoint, end) + 1 or end
        pages.append(content[start:end].decode(errors="ignore"))  # A split character moves to the next page.
        start += len(pages[-1].encode())
    return [*pages, content[start:].decode()]


def select_page[T](pages: Sequence[T], page: int) -> T:
    if page > len(pages):
        raise NotFound("page_not_found", f"There is no page {page}. The last is {len(pages)}.")
    return pages[page - 1]


def replace_once(text: str, old: str, new: str) -> str:
    """Replace the only occurrence of `old` with `new`, ignoring line endings. Other text keeps its endings."""
    normalized, old = _normalize_newlines(text), _normalize_newlines(old)
    start = normalized.find(old)
    if start < 0:
        raise Conflict("no_match", "The file does not hold that text. Read it, and copy `old` exactly.")
    if normalized.find(old, start + 1) >= 0:
        raise Conflict("many_matches", "That text occurs more than once. Add its neighbours to `old`.")
    new = _normalize_newlines(new).replace("\n", "\r\n" if "\r\n" in text else "\n")
    return text[: _map_offset(text, normalized, start)] + new + text[_map_offset(text, normalized, start + len(old)) :]


def _normalize_newlines(text: str) -> str:
    return text.replace("\r\n", "\n")


def _map_offset(text: str, normalized: str, offset: int) -> int:
    """Convert `offset` in `normalized` to the corresponding offset in `text`."""
    remainder = text.split("\n", normalized.count("\n", 0, offset))[-1]
    column = offset - normalized.rfind("\n", 0, offset) - 1
    return len(text) - len(remainder) + column
