"""Routes for the card library and its thumbnails."""

from aiohttp import web
from pydantic import Field

from rpd.features.card_library.service import CardListing, get_card_library
from rpd.sessions.manager import Daemon
from rpd.web.api.covers import create_thumbnail_response
from rpd.web.routing import NonNegativeInt32, RequestModel, RouteTable

route = RouteTable("library")


class CardSearchQuery(RequestModel):
    q: str = Field("", max_length=200)
    category: str = ""
    offset: NonNegativeInt32 = 0
    limit: int = Field(60, ge=1, le=5000)


class CardPathQuery(RequestModel):
    card: str


@route("GET", "/api/cards")
async def list_cards(daemon: Daemon, query: CardSearchQuery) -> CardListing:
    return await get_card_library(daemon).search_cards(query.q, query.category, query.offset, query.limit)


@route("GET", "/api/cards/thumbnail", operation_id="card_thumbnail")
async def get_card_thumbnail(daemon: Daemon, query: CardPathQuery) -> web.Response:
    return create_thumbnail_response(await get_card_library(daemon).get_card_thumbnail(query.card))
