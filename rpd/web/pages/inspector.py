"""The inspector page, which shows each block of one turn's model request."""

from dataclasses import dataclass
from functools import partial

from aiohttp import web

from rpd.errors import NotFound
from rpd.loop.history import estimate_message_tokens
from rpd.loop.token_budget import estimate_tool_tokens
from rpd.sessions.inspection import StepInspection, inspect_step
from rpd.sessions.session import Session
from rpd.web.api.memory import StepQuery
from rpd.web.i18n import get_request_translator
from rpd.web.pages.inspector_reasons import translate_reason
from rpd.web.pages.panel.pagination import ListPage, PageNumber
from rpd.web.rendering import render_page
from rpd.web.routing import RouteTable
from rpd.web.spoilers import require_spoiler_confirmation

route = RouteTable()

MESSAGES_PER_PAGE = 20


class InspectorQuery(StepQuery):
    page: PageNumber = 1
    """The page of the conversation, counted from its end."""


@dataclass(frozen=True)
class TokenShare:
    name: str
    tokens: int


@route("GET", "/play/{session}/inspect")
async def show_inspector(request: web.Request, session: Session, query: InspectorQuery) -> web.Response:
    require_spoiler_confirmation(session, query)
    latest_turn = session.log.state.turn
    turn = latest_turn if query.turn is None else query.turn
    # Links within the inspector repeat the confirmation, so that it is requested once per visit.
    query_prefix = "?show_spoilers=true&" if query.show_spoilers else "?"
    render = partial(
        render_page,
        request,
        "inspector.html",
        session=session,
        turn=turn,
        latest=latest_turn,
        query_prefix=query_prefix,
    )
    try:
        inspection = await inspect_step(session.log, turn, query.step)
    except NotFound:
        return render(seen=None)
    return render(
        seen=inspection,
        shares=_calculate_token_shares(inspection),
        conversation=ListPage.from_items(inspection.request.messages[::-1], query.page, MESSAGES_PER_PAGE),
        message_tokens=estimate_message_tokens,
        tool_tokens=estimate_tool_tokens,
        explain=partial(translate_reason, get_request_translator(request)),
    )


def _calculate_token_shares(inspection: StepInspection) -> list[TokenShare]:
    """This step's injected blocks are part of `history_tokens`, and are reported separately."""
    injected_tokens = sum(block.tokens for block in inspection.blocks)
    return [
        TokenShare("system", sum(section.tokens for section in inspection.sections)),
        TokenShare("tools", inspection.tool_tokens),
        TokenShare("conversation", inspection.history_tokens - injected_tokens),
        TokenShare("added", injected_tokens),
    ]
