"""The route for a dry run of lore selection, which plays no turn."""

from rpd.sessions.lore_preview import LorePreview, preview_lore
from rpd.sessions.session import Session
from rpd.web.api.timeline import TextRequest
from rpd.web.routing import SERVICES, SESSION_PATH, RouteTable

route = RouteTable("lore_trial")


@route("POST", f"{SESSION_PATH}/lore/trial", roles=SERVICES, operation_id="try_lore")
async def preview_lore_selection(session: Session, body: TextRequest) -> LorePreview:
    return await preview_lore(session, body.text)
