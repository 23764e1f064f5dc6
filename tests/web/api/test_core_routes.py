import re

import pytest

from rpd.transports.openai.image_links import IMAGE_ROUTE
from tests.support.client import expect_api_error
from tests.support.model_server import build_tool_call
from tests.support.web_extensions import list_routes


def list_api_routes(rpd):
    return [route for route in list_routes(rpd) if route.path.startswith(("/api/", "/v1/"))]


def build_route_path(route, game):
    return re.sub(r"{[^}]+}", "1", re.sub(r"{session(_id)?}", game.id, route.path))


async def test_every_api_route_needs_the_token(rpd, game):
    for route in list_api_routes(rpd):
        if route.path == IMAGE_ROUTE:  # The signature in its URL authorizes access to one image.
            continue
        for token in (None, "wrong", "wröng"):
            async with rpd.request_raw(route.method, build_route_path(route, game), token=token) as response:
                assert (response.status, (await response.json())["error"]["code"]) == (401, "unauthorized")
    async with rpd.request_raw("GET", "/healthz", token=None) as response:
        assert response.status == 200


@pytest.mark.parametrize("body", [b"", b"{}", b"[", b'{"text": "\\ud800"}', b'{"turn": 1e99}', b"[" * 5000], ids=len)
async def test_every_api_route_answers_a_malformed_body_without_a_server_error(rpd, body):
    for route in list_api_routes(rpd):
        game = await rpd.new_game()
        async with rpd.request_raw(route.method, build_route_path(route, game), data=body) as response:
            assert response.status < 500, route.path
            if response.status >= 400:
                error = (await response.json())["error"]
                assert error["message"]
                assert error["code"] not in ("not_found", "method_not_allowed"), route.path


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "rebound.example"}, "host_not_allowed"),
        ({"Host": "localhost.example:80"}, "host_not_allowed"),
        ({"Origin": "http://other.example"}, "origin_not_allowed"),
        ({"Origin": "http://127.0.0.1:1"}, "origin_not_allowed"),
        ({"Origin": "null"}, "origin_not_allowed"),
    ],
)
async def test_other_hosts_and_origins_are_rejected_even_with_the_token(rpd, headers, code):
    assert (await expect_api_error(rpd.request_json("POST", "/api/sessions", {}, headers=headers))).code == code


@pytest.mark.parametrize("rpd_settings", [{"allowed_hosts": ["Table.example"]}])
async def test_a_listed_host_is_served(rpd):
    headers = {"Host": "table.example", "Origin": "https://table.example"}
    assert (await rpd.request_json("POST", "/api/sessions", {}, headers=headers))["preset"] == "dm"


async def test_unknown_routes_and_sessions_return_error_codes(rpd):
    assert (await expect_api_error(rpd.request_json("GET", "/api/nothing"))).code == "not_found"
    assert (
        await expect_api_error(rpd.request_json("GET", "/api/sessions/nobody/messages"))
    ).code == "session_not_found"


async def test_messages_are_the_latest_fifty_and_page_backwards(game, model):
    for turn in range(30):
        model.script = [build_tool_call("rp_random", {"dice": "d6"}), f"Answer {turn}."]
        await game.say(f"Move {turn}.")
    latest = await game.messages()
    earlier = await game.messages(before=latest[0]["id"])
    assert (len(latest), latest[-1]["turn"], latest[-1]["role"]) == (50, 30, "dm")
    expected = [text for turn in range(30) for text in (f"Move {turn}.", f"Answer {turn}.")]
    assert [message["text"] for message in earlier + latest] == expected


async def test_a_title_from_a_long_first_message_is_truncated_with_an_ellipsis(game):
    await game.say("We follow the river north. " * 10)
    await game.wait_until_idle()
    title = (await game.get())["title"]
    assert (title[:20], title[-1], len(title) < 90) == ("We follow the river ", "…", True)


async def test_sessions_are_listed_searched_renamed_archived_and_deleted_with_undo(rpd, game):
    async def list_titles(**params):
        return [
            session["title"] for session in (await rpd.request_json("GET", "/api/sessions", params=params))["sessions"]
        ]

    await game.say("A heist on a sky barge.")
    await game.wait_until_idle()
    other = await rpd.new_game()
    await other.call_tool("rp_session", action="set", campaign_name="100% Doom")
    assert await list_titles() == ["100% Doom", "A heist on a sky barge."]
    assert await list_titles(q="%") == ["100% Doom"]
    await rpd.request_json("PATCH", other.path, {"title": "Doom", "archived": True})
    assert await list_titles(archived="true") == ["Doom"]
    await rpd.request_json("DELETE", game.path)
    assert (await list_titles(), (await expect_api_error(game.messages())).status) == ([], 404)
    await game.post("/undelete")
    assert len(await game.messages()) == 2
