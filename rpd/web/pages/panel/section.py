"""The declaration of a panel section, and the context from which it is rendered.

A core section is `SECTION` in `sections/NAME.py`; a feature or plug-in returns its section from `provide`. Each needs
a template, and the message `panel.NAME.title` in any locale file. The buttons and forms in `panel/controls.html` need
no section-specific script.
"""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from aiohttp import web
from pydantic import Field

from rpd.errors import NotFound
from rpd.loop.records import Records
from rpd.loop.session_state import SessionState
from rpd.sessions.extensions import ExtensionBase
from rpd.sessions.registry import ExtensionRegistry
from rpd.sessions.session import Session
from rpd.web.pages.panel.pagination import ListPage, PageNumber
from rpd.web.routing import VIEWER, RequestModel

type TemplateValues = dict[str, Any]


class SectionQuery(RequestModel):
    q: str = Field("", max_length=500)
    filter: str = ""
    page: PageNumber = 1
    part: str = ""
    """Selects a subview of the section, such as an editor. Owner only."""
    item: str = ""
    """The key of the item to edit, or empty for a new item."""


@dataclass(frozen=True)
class SectionContext:
    """One request for a section. Templates receive it as `look`."""

    request: web.Request
    session: Session
    thread: SessionState
    """A snapshot. Read it instead of the log, so that a form and its `If-Match` value come from the same head."""
    query: SectionQuery
    owner: bool

    @cached_property
    def records(self) -> Records:
        return self.session.table.get_visibility_filter(self.request[VIEWER]).project_records(self.thread)

    def paginate_items[T](self, items: Sequence[T]) -> ListPage[T]:
        return ListPage.from_items(items, self.query.page)

    def find_requested_item[T](self, items: Mapping[str, T]) -> T | None:
        if self.query.item and self.query.item not in items:
            raise NotFound("item_not_found", "This has been removed since the list was drawn.")
        return items.get(self.query.item)


@dataclass(frozen=True, kw_only=True)
class PanelSection(ExtensionBase):
    name: str
    template: str = ""
    """The default is `panel/sections/NAME.html`."""
    group: Literal["play", "setting", "campaign"]
    sort_order: int
    """Ascending order within `group`."""
    owner_only: bool
    load: Callable[[SectionContext], Awaitable[TemplateValues]]
    """Returns the template's context values."""
    watches: tuple[str, ...] = ()
    """The collections and update types that trigger a refetch of the section."""
    list_extra_watches: Callable[[ExtensionRegistry], Iterable[str]] = lambda _registry: ()
    """Extends `watches` with names that depend on the installed extensions."""
    tool: str = ""
    """If set, the section is enabled only in sessions that have this tool."""
    reads_working_copy: bool = False
    """Whether edits in the working copy are ingested before rendering."""
    starts_open: bool = False
    script: str = ""
    """The URL of an ES module, whose default export is called once with the section's element."""


@dataclass(frozen=True)
class SectionValues(ExtensionBase):
    """Adds context values to the section `section_name`, for a slot template that the section includes."""

    section_name: str
    load: Callable[[SectionContext], Awaitable[TemplateValues]]
    watches: tuple[str, ...] = ()
    """The collections that `load` reads, for the section's `list_extra_watches`."""
