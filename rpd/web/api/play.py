"""Routes for messages, tool calls, cancellation and approvals."""

from typing import Any

from aiohttp import web
from pydantic import Field, RootModel

from rpd.errors import Invalid
from rpd.loop.tools import ToolValue
from rpd.sessions import updates
from rpd.sessions.broadcaster import PendingPrompt
from rpd.sessions.multiplayer.viewer import Viewer
from rpd.sessions.session import Session
from rpd.sessions.turn_scheduler import TurnHandle
from rpd.web.routing import (
    PLAYERS_AND_SERVICES,
    SERVICES,
    SESSION_PATH,
    NonNegativeInt32,
    RequestModel,
    RouteTable,
    create_json_response,
)
from rpd.web.update_json import TerminalQuery, to_json_value

route = RouteTable("play")

MAX_ATTACHMENTS = 8


class NewMessage(RequestModel):
    text: str = ""
    actions: list[dict[str, Any]] = Field([])
    """In a session with a ruleset, the actions to resolve before the model is called."""
    client_id: str | None = Field(None, min_length=1, max_length=200)
    pictures: list[str] = Field([], max_length=MAX_ATTACHMENTS)
    """Asset ids in the session's library."""
    whisper: bool = False
    """In multiplayer, hides the message and its reply from the other players."""


class WaitQuery(RequestModel):
    wait: bool = False


class PageQuery(RequestModel):
    before: NonNegativeInt32 | None = None
    limit: int = Field(50, ge=1, le=1000)


class StoryQuery(PageQuery, TerminalQuery):
    pass


class ApprovalDecision(RequestModel):
    allow: bool


class PromptAnswer(RequestModel):
    accept: bool


class ToolArguments(RootModel[dict[str, Any]]):
    pass


@route("POST", f"{SESSION_PATH}/messages", roles=PLAYERS_AND_SERVICES)
async def send_message(session: Session, viewer: Viewer, body: NewMessage, query: WaitQuery) -> web.Response:
    await session.table.record_presence(viewer)
    turn_handle = await session.submit_message(
        viewer, body.text, client_id=body.client_id, asset_ids=body.pictures, whisper=body.whisper, actions=body.actions
    )
    return await build_turn_response(session, viewer, turn_handle, query)


@route("GET", f"{SESSION_PATH}/messages", roles=PLAYERS_AND_SERVICES)
async def list_messages(session: Session, viewer: Viewer, query: PageQuery) -> dict[str, list[updates.Message]]:
    return {"messages": await session.list_messages(viewer, query.before, query.limit)}


@route("GET", f"{SESSION_PATH}/story", roles=PLAYERS_AND_SERVICES, reply_type=dict[str, list[updates.StoryItem]])
async def list_story(session: Session, viewer: Viewer, query: StoryQuery) -> web.Response:
    items = await session.list_story(viewer, query.before, query.limit)
    return create_json_response({"items": [to_json_value(item, has_terminal_lines=query.terminal) for item in items]})


@route("POST", f"{SESSION_PATH}/cancel", roles=SERVICES)
async def cancel_turn(session: Session) -> dict[str, bool]:
    return {"cancelled": await session.scheduler.cancel_turn()}


@route(
    "POST",
    SESSION_PATH + "/ops/{tool}",
    roles=PLAYERS_AND_SERVICES,
    headers={"If-Match": "The ETag of an earlier call. A change to what has changed since gets 409."},
    reply_type=ToolValue,
)
async def call_tool(
    request: web.Request, session: Session, viewer: Viewer, tool: str, body: ToolArguments
) -> web.Response:
    value, head = await session.call_tool(viewer, tool, body.root, parse_expected_head(request))
    response = create_json_response(value)
    response.etag = str(head)
    return response


@route("POST", SESSION_PATH + "/approvals/{approval_id}")
async def answer_approval(session: Session, approval_id: NonNegativeInt32, body: ApprovalDecision) -> None:
    await session.approvals.resolve_approval(approval_id, body.allow)


@route("GET", f"{SESSION_PATH}/prompts", roles=PLAYERS_AND_SERVICES)
async def list_prompts(session: Session, viewer: Viewer) -> dict[str, list[PendingPrompt]]:
    return {"prompts": session.table.prompts.list_prompts(viewer)}


@route("POST", SESSION_PATH + "/prompts/{prompt_id}", roles=PLAYERS_AND_SERVICES)
async def answer_prompt(session: Session, viewer: Viewer, prompt_id: NonNegativeInt32, body: PromptAnswer) -> None:
    await session.table.prompts.answer_prompt(viewer, prompt_id, body.accept)


async def build_turn_response(
    session: Session, viewer: Viewer, turn_handle: TurnHandle, query: WaitQuery
) -> web.Response:
    if not query.wait:
        return create_json_response({"turn": turn_handle.turn}, 202)
    return create_json_response(await session.wait_for_result(viewer, turn_handle))


def parse_expected_head(request: web.Request) -> int | None:
    header_value = request.headers.get("If-Match")
    return None if header_value is None else parse_event_id(header_value.strip('"'), "If-Match")


def parse_event_id(text: str, header: str) -> int:
    if not (text.isdecimal() and len(text) < 10):
        raise Invalid(
            "invalid_request", f"{header} must be an event id from this session: a decimal number of at most 9 digits."
        )
    return int(text)
