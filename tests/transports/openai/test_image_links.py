import io
import re

import pytest
from PIL import Image

from rpd.config.settings import load_settings
from rpd.errors import Invalid
from tests.support.chat_client import ChatClient, build_user_message
from tests.support.client import expect_api_error
from tests.support.model_server import build_tool_call

PUBLIC_URL = "https://table.example"
PROXY_SETTINGS = {"public_url": f"{PUBLIC_URL}/", "allowed_hosts": ["rpd"]}


@pytest.mark.parametrize(
    ("rpd_settings", "request_host", "expected_origin"),
    [
        ({}, "host.docker.internal:8417", "http://localhost:8417"),
        ({"allowed_hosts": ["rpd"]}, "rpd:8417", "http://rpd:8417"),
        (PROXY_SETTINGS, "rpd:8417", PUBLIC_URL),
        (PROXY_SETTINGS, "host.docker.internal:8417", PUBLIC_URL),
        ({"public_url": "http://localhost:9000"}, "172.18.0.2:8417", "http://localhost:9000"),
    ],
)
async def test_image_and_invitation_links_use_the_origin_reachable_from_a_browser(
    client, rpd, game, model, request_host, expected_origin
):
    Image.new("RGB", (8, 8), "red").save(file := io.BytesIO(), "PNG")
    asset = await game.post("/assets", file.getvalue(), label="Gate")
    model.script = [build_tool_call("rp_assets", {"action": "get", "id": asset["id"]}), "There it is."]
    headers = {"Host": request_host}
    reply = await ChatClient(client, model=f"campaign:{game.id}").send_messages(
        build_user_message("Show me."), extra_headers=headers
    )
    origin, host, path = re.match(r"!\[Gate\]\((\w+://(.*?))(/.*)\)", reply).groups()
    assert origin == expected_origin
    async with rpd.request_raw("GET", path, token=None, headers={"Host": host}) as response:
        assert Image.open(io.BytesIO(await response.read())).getpixel((0, 0)) == (255, 0, 0)

    invitation = await rpd.request_json("POST", f"{game.path}/invites", {"name": "Ana"}, headers=headers)
    assert invitation["url"] == f"{expected_origin}/join?token={invitation['token']}"
    assert bool(invitation["warning"]) == ("localhost" in expected_origin)


@pytest.mark.parametrize("rpd_settings", [PROXY_SETTINGS])
async def test_pages_at_the_public_url_work_through_a_proxy_that_rewrites_the_host(rpd):
    assert await rpd.request_json("POST", "/api/sessions", {}, headers={"Origin": PUBLIC_URL})
    error = await expect_api_error(
        rpd.request_json("POST", "/api/sessions", {}, headers={"Origin": "http://table.example"})
    )
    assert error.code == "origin_not_allowed"


@pytest.mark.parametrize(
    "url",
    ["table.example", "ftp://table.example", f"{PUBLIC_URL}/rpd", f"{PUBLIC_URL}?a=1", "https://me:pw@table.example"],
)
def test_a_public_url_that_is_not_an_http_origin_is_rejected(url):
    with pytest.raises(Invalid, match="public_url"):
        load_settings(public_url=url)
