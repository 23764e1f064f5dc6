"""Routes that create, list, load and delete save points."""

from rpd.sessions import save_points
from rpd.sessions.session import Session
from rpd.store.save_points import SavePoint
from rpd.web.api.sessions import SessionDetails, build_session_details
from rpd.web.routing import SERVICES, SESSION_PATH, RequestModel, RouteTable

route = RouteTable("save_points")


class SavePointName(RequestModel):
    name: str


@route("GET", f"{SESSION_PATH}/saves", roles=SERVICES)
async def list_save_points(session: Session) -> dict[str, list[SavePoint]]:
    return {"saves": await save_points.list_save_points(session)}


@route("POST", f"{SESSION_PATH}/saves", roles=SERVICES)
async def add_save_point(session: Session, body: SavePointName) -> SavePoint:
    return await save_points.create_save_point(session, body.name)


@route("POST", f"{SESSION_PATH}/saves/load", roles=SERVICES)
async def load_save_point(session: Session, body: SavePointName) -> SessionDetails:
    await save_points.load_save_point(session, body.name)
    return build_session_details(session)


@route("DELETE", f"{SESSION_PATH}/saves", roles=SERVICES)
async def delete_save_point(session: Session, query: SavePointName) -> None:
    await save_points.delete_save_point(session, query.name)
