"""Pagination of lists in the panel."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

PageNumber = Annotated[int, Field(ge=1)]
PAGE_SIZE = 10


@dataclass(frozen=True)
class ListPage[T]:
    rows: Sequence[T]
    total: int
    number: int
    pages: int

    @staticmethod
    def from_items(items: Sequence[T], page_number: int, page_size: int = PAGE_SIZE) -> ListPage[T]:
        """Clamp `page_number` to the last page, because the list can shrink between requests."""
        page_count = max(-(-len(items) // page_size), 1)
        page_number = min(page_number, page_count)
        return ListPage(
            items[(page_number - 1) * page_size : page_number * page_size], len(items), page_number, page_count
        )
