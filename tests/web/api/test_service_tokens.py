import json

import pytest

from rpd.config.settings import load_settings
from rpd.errors import Invalid
from tests.support.client import GameClient, expect_api_error, get_prompt_text
from tests.support.model_server import build_tool_call
from tests.support.seats import TokenClient, create_service_client
from tests.support.vault import VAULT_FILES, write_files
from tests.support.web_extensions import list_routes

CARD = json.dumps({"name": "Mara", "description": "A ferry pilot.", "first_mes": "Fare first."}).encode()
ALLOWED_ORIGIN = "https://chat.example"


async def list_session_ids(client):
    return {session["id"] for session in (await client.request_json("GET", "/api/sessions"))["sessions"]}


async def send_chat(client, model, *texts):
    roles = ("user", "assistant")
    messages = [{"role": roles[index % 2], "content": text} for index, text in enumerate(texts)]
    async with client.request_raw(
        "POST", "/v1/chat/completions", json={"model": model, "messages": messages}
    ) as response:
        return (await response.json())["choices"][0]["message"]["content"] if response.ok else response.status


async def test_only_the_listed_routes_need_no_token(rpd):
    assert {route.path.partition("/{")[0] for route in list_routes(rpd) if "anyone" in route.roles} == {
        *("/healthz", "/readyz", "/login", "/join", "/static", "/static/messages", "/v1/pictures")
    }


async def test_a_service_sees_only_the_sessions_that_it_created_forked_or_restored(rpd, game):
    service, other_service = await create_service_client(rpd), await create_service_client(rpd)
    created = await service.new_game()
    await created.say("I wait.")
    forked = await created.fork(1)
    await created.post("/import", CARD, name="mara.json")
    async with service.request_raw("GET", f"{created.path}/export/bundle") as response:
        restored = await service.request_json("POST", "/api/sessions/restore", await response.read())
    own_ids = {created.id, forked.id, restored["id"]}
    assert (await list_session_ids(service), await list_session_ids(other_service), await list_session_ids(rpd)) == (
        own_ids,
        set(),
        own_ids | {game.id},
    )
    for other_client, session in ((service, game.id), *((other_service, id) for id in own_ids)):
        assert (await expect_api_error(GameClient(other_client, session).messages())).code == "session_not_found"
        assert (await expect_api_error(other_client.request_json("DELETE", f"/api/sessions/{session}"))).status == 404


async def test_a_service_cannot_list_select_or_resume_the_owners_chat(rpd, model):
    service = await create_service_client(rpd)
    answer = await send_chat(rpd, "dm", "I hide the key under the mat.")
    (owner_session_id,) = await list_session_ids(rpd)
    (model_id,) = [
        option["id"]
        for option in (await rpd.request_json("GET", "/v1/models"))["data"]
        if owner_session_id in option["id"]
    ]
    assert owner_session_id not in json.dumps(await service.request_json("GET", "/v1/models"))
    assert await send_chat(service, model_id, "Hello.") == 404
    await send_chat(service, "dm", "I hide the key under the mat.", answer, "I leave.")
    assert len(await list_session_ids(service) - {owner_session_id}) == 1
    assert len(await GameClient(rpd, owner_session_id).messages()) == 2


async def test_the_owners_chat_stays_with_its_campaign_when_a_service_has_sent_a_copy(rpd):
    history = ["I hide the key.", await send_chat(rpd, "dm", "I hide the key.")]
    history += ["I wait.", await send_chat(rpd, "dm", *history, "I wait.")]
    (owner_session_id,) = await list_session_ids(rpd)
    await send_chat(await create_service_client(rpd), "dm", *history, "I leave.")
    await send_chat(rpd, "dm", *history, "The password is kelp.")
    assert "The password is kelp." in await GameClient(rpd, owner_session_id).get_texts()


async def test_a_service_reaches_no_shared_setting_itself_or_through_the_model(rpd, model):
    service = await create_service_client(rpd)
    game = await service.new_game()
    for request in (
        game.call_tool("rp_config", action="get"),
        game.call_tool("table_style", layer="Global"),
        game.post("/import", card="mara.png"),
        game.post("/approvals/1", {"allow": True}),
        *(service.request_json("GET", path) for path in ("/api/settings", "/api/cards", "/api/tokens")),
    ):
        assert (await expect_api_error(request)).code == "owner_only"
    model.script = [build_tool_call("rp_config", {"action": "get"}), "I may not."]
    await game.say("Where are the cards kept?")
    assert (await game.get_tool_results("rp_config"))[0]["error"]["code"] == "denied"


async def test_a_services_session_has_no_vault(rpd, game, model, tmp_path):
    await rpd.request_json("PUT", f"{game.path}/vault", {"path": str(write_files(tmp_path / "Notes", VAULT_FILES))})
    service_game = await (await create_service_client(rpd)).new_game()
    assert "ferryman" in (await game.call_tool("read", path="vault/People/Odo.md"))["text"]
    for _ in range(2):
        assert (await expect_api_error(service_game.call_tool("read", path="vault/People/Odo.md"))).status == 404
        await service_game.say("Who is there?")
        await rpd.restart()
    await game.say("Who is there?")
    assert ["People" in get_prompt_text(request) for request in model.requests] == [False, False, True]


@pytest.mark.sqlite_only
async def test_a_token_is_stored_hashed_and_rejected_after_revocation(rpd, home):
    created = await rpd.request_json("POST", "/api/tokens", {"name": "Web chat"})
    game = await TokenClient(rpd, created["token"]).new_game()
    assert not any(created["token"].encode() in file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert created["token"] not in json.dumps(await rpd.request_json("GET", "/api/tokens"))
    await rpd.request_json("DELETE", f"/api/tokens/{created['id']}")
    assert (await expect_api_error(game.messages())).status == 401
    assert await list_session_ids(rpd) == {game.id}


@pytest.mark.parametrize("rpd_settings", [{"cors_origins": [f"{ALLOWED_ORIGIN}/"]}])
async def test_an_allowed_origin_may_call_the_api_with_a_token_but_not_with_a_cookie(rpd):
    preflight_headers = {"Origin": ALLOWED_ORIGIN, "Access-Control-Request-Headers": "authorization"}
    async with rpd.request_raw("OPTIONS", "/api/sessions", token=None, headers=preflight_headers) as preflight_response:
        assert (preflight_response.status, preflight_response.headers["Access-Control-Allow-Headers"]) == (
            204,
            "authorization",
        )
    async with rpd.request_raw("GET", "/api/sessions", headers={"Origin": ALLOWED_ORIGIN}) as response:
        assert (response.status, response.headers["Access-Control-Allow-Origin"]) == (200, ALLOWED_ORIGIN)
    async with rpd.request_raw("GET", "/login", allow_redirects=False) as login:
        cookie = {"Cookie": login.headers["Set-Cookie"].partition(";")[0]}
    for headers, status in (({}, 200), ({"Origin": ALLOWED_ORIGIN}, 401), ({"Origin": "https://other.example"}, 403)):
        async with rpd.request_raw("GET", "/api/sessions", token=None, headers=cookie | headers) as response:
            assert response.status == status


@pytest.mark.parametrize("rpd_settings", [{"cors_origins": ["https://Chat.example:443", "tauri://localhost/"]}])
@pytest.mark.parametrize("origin", [ALLOWED_ORIGIN, "tauri://localhost"])
async def test_an_allowed_origin_is_normalized_before_comparison(rpd, origin):
    assert await rpd.request_json("GET", "/v1/models", headers={"Origin": origin})


@pytest.mark.parametrize(
    ("setting", "entry"),
    [
        *(("cors_origins", entry) for entry in ("*", "chat.example", "https://*.example", f"{ALLOWED_ORIGIN}/chat")),
        *(("allowed_hosts", entry) for entry in ("*", ALLOWED_ORIGIN, "chat.example:8417")),
    ],
)
def test_an_entry_that_could_never_match_is_rejected(setting, entry):
    with pytest.raises(Invalid, match=setting):
        load_settings(**{setting: [entry]})
