"""The confirmation that a route requires before it bypasses the `hide_spoilers` rule."""

from pydantic import Field

from rpd.errors import Conflict
from rpd.sessions.session import Session
from rpd.web.routing import RequestModel

SPOILERS_HIDDEN = "spoilers_hidden"


class SpoilerQuery(RequestModel):
    show_spoilers: bool = Field(False, description="Must be true while the `hide_spoilers` rule is on")


def require_spoiler_confirmation(session: Session, query: SpoilerQuery) -> None:
    """Raises `Conflict` if `hide_spoilers` is on and `query.show_spoilers` is false.

    Call it first in each route whose response holds story text that `VisibilityFilter` has not filtered.
    """
    if session.table.rules.hide_spoilers and not query.show_spoilers:
        raise Conflict(
            SPOILERS_HIDDEN,
            "hide_spoilers is on, and the response can contain other players' whispers and the DM's secrets. "
            "To confirm, add --show-spoilers to the command, or show_spoilers=true to the query string.",
        )
