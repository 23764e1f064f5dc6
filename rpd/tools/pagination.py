"""Paginate long tool results so that they fit a small context window."""

from rpd.loop.tools import ToolValue
from rpd.text import estimate_tokens

PAGE_TOKENS = 1_000


def add_page_number(value: ToolValue, page: int) -> ToolValue:
    """Add `page` to `value`. The value stays complete; only the text rendered for the model is paginated."""
    return value | {"page": page} if page > 1 else value


def render_page_text(text: str, value: ToolValue) -> str:
    page_count, page = max(-(-estimate_tokens(text) // PAGE_TOKENS), 1), value.get("page", 1)
    if page > page_count:
        return f"There is no page {page}. The last is {page_count}."
    if page_count == 1:
        return text
    next_page_hint = f" Call again with page {page + 1} for more." if page < page_count else ""
    start, end = (len(text) * boundary // page_count for boundary in (page - 1, page))
    return f"{text[start:end]}\n(Page {page} of {page_count}.{next_page_hint})"
