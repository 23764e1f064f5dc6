"""Login, by opening the printed link or by pasting it into the form."""

import re
from urllib.parse import parse_qsl

from aiohttp import web

from rpd.web.access import is_owner, is_owner_token, set_owner_cookie
from rpd.web.rendering import render_page
from rpd.web.routing import ANYONE, RequestModel, RouteTable

route = RouteTable()

LOCAL_PATH_PATTERN = re.compile(r"/(?!/)[\w\-./?=&%+~]*", re.ASCII)


class LoginQuery(RequestModel):
    token: str | None = None
    next: str = "/"


@route("GET", "/login", roles=ANYONE)
async def open_login_link(request: web.Request, query: LoginQuery) -> web.Response:
    """`query.next` is the redirect target. Only local paths are accepted, to prevent an open redirect."""
    destination = query.next if LOCAL_PATH_PATTERN.fullmatch(query.next) else "/"
    if is_owner(request) or is_owner_token(request, query.token or ""):
        response = web.Response(status=303, headers={"Location": destination})
        set_owner_cookie(request, response)
        return response
    return render_page(request, "login.html", refused=query.token is not None, next=destination)


@route("POST", "/login", roles=ANYONE)
async def submit_form(request: web.Request) -> web.Response:
    form = await request.post()
    raw_token = str(form.get("token", "")).strip()
    _, is_link, query = raw_token.partition("/login?")
    token = dict(parse_qsl(query)).get("token", "") if is_link else raw_token
    return await open_login_link(request, LoginQuery(token=token, next=str(form.get("next", "/"))))
