"""Store a marker in every secret field, then search the responses of every registered route for it."""

import asyncio
import io
import itertools
import json
import re
from contextlib import suppress
from dataclasses import dataclass

import pytest
from aiohttp import web
from PIL import Image, PngImagePlugin

from rpd.store.tables import metadata
from rpd.web.pages.story import EVENTS_PER_PAGE
from tests.support.client import GameClient, expect_api_error
from tests.support.dm_calls import play_call_with_approval
from tests.support.images import build_image, list_assets
from tests.support.model_server import HttpError, ReasoningPart, StreamPause, build_tool_call
from tests.support.seats import PlayerClient, TokenClient, create_service_client, invite_player, set_rules
from tests.support.vault import write_files
from tests.support.web_extensions import list_routes, list_section_names

SECRET_MARKER = "xyzzy"
ERROR_MARKER = f"{SECRET_MARKER}-error"
PUBLIC_TEXT = "The gate creaks open"
WATCHED_TABLES = (
    "events",
    "inbox",
    "sessions",
    "seats",
    "table_rules",
    "table_talk",
    "dice_secrets",
    "assets",
)
QUERY = {
    "q": f"gate {SECRET_MARKER[:3]} secret",
    "limit": "1000",
    "name": "Baron",
    "turn": "1",
    "path": "plot.md",
}
BODIES = (
    {"text": "Hello.", "name": "Eve", "turn": 0, "id": 1, "allow": True, "title": "Mine", "rounds": True},
    *({"action": action} for action in ("get", "list")),
    {"action": "set", "scene": "Mine"},
)
PLAYER_WRITABLE_ROUTES = re.compile(r"/api/sessions/\{session\}/(messages|talk|seat)$")
"""Routes on which a player has write permission."""


@dataclass
class SecretScenario:
    game: GameClient
    ana: PlayerClient
    ben: PlayerClient
    shown_id: str
    generated_ids: list
    private_ids: list
    stream_lines: list
    hold: StreamPause


@pytest.fixture
def rpd_settings(image_server):
    return image_server.settings


async def upload_image(game, colour, label):
    Image.new("RGB", (8, 8), colour).save(file := io.BytesIO(), "PNG")
    return (await game.post("/assets", file.getvalue(), label=label))["id"]


async def seed_setting(game):
    await game.rpd.request_json("PATCH", game.path, {"title": f"{SECRET_MARKER} title"})
    await game.call_tool(
        "rp_session", action="set", dm_prompt=SECRET_MARKER, world=SECRET_MARKER, prompt_prefix=SECRET_MARKER
    )
    await game.call_tool(
        "write",
        path="rp-worldbook.md",
        text=f"## Gate\nkeys: gate\n\n{SECRET_MARKER}\n",
        **await read_book_version(game),
    )
    await game.call_tool("write", path="plot.md", text=SECRET_MARKER)
    await game.call_tool(
        "rp_character",
        action="set",
        name="Baron",
        description=SECRET_MARKER,
        appearance=SECRET_MARKER,
        aliases=[f"{SECRET_MARKER} the Red"],
    )
    await game.call_tool("rp_table", action="set", name=f"{SECRET_MARKER} table", entries=[SECRET_MARKER])
    await game.call_tool(
        "rp_character", action="set", name="Kit", player=True, description=SECRET_MARKER, relations=SECRET_MARKER
    )
    await game.call_tool(
        "rp_session", action="set", pin=SECRET_MARKER, macro_name=SECRET_MARKER, macro_value=SECRET_MARKER
    )
    await game.call_tool("table_style", line=[SECRET_MARKER])
    await game.call_tool("rp_random", dice="d6", reason=SECRET_MARKER, secret=True)
    await game.call_tool("rp_random", choices=["Rain", SECRET_MARKER], weights=[1, 0])
    await game.post("/saves", {"name": SECRET_MARKER})


async def read_book_version(game):
    return {"version": (await game.call_tool("read", path="rp-worldbook.md"))["version"]}


async def seed_vault(game, model, directory):
    """The DM reads the vault and requests two edits. The owner denies the first and approves the second."""
    await game.rpd.request_json("PUT", f"{game.path}/vault", {"path": str(write_files(directory, NOTES))})
    model.script = [
        [build_tool_call("read", {"path": f"vault/{path}"}) for path in NOTES],
        [
            build_tool_call("kb_status", {}),
            build_tool_call("kb_check", {}),
            build_tool_call("search", {"query": SECRET_MARKER, "path": "vault"}),
        ],
        build_tool_call("write", {"path": f"vault/drafts/{SECRET_MARKER}.md", "text": SECRET_MARKER}),
    ]
    await game.say("Think back.")
    for allow in (False, True):
        await play_call_with_approval(game, model, "edit", VAULT_EDIT_ARGUMENTS, allow)


async def seed_image_prompts(game, model, image_server, shown_id):
    """Image providers embed the prompt in the file's metadata and quote it in error messages."""
    (png_info := PngImagePlugin.PngInfo()).add_text("parameters", SECRET_MARKER)
    image_server.script = [build_image(colour, pnginfo=png_info) for colour in ("navy", "teal")]
    image_server.script.append(web.json_response({"error": {"message": SECRET_MARKER}}, status=400))
    arguments = {"prompt": SECRET_MARKER, "tags": [SECRET_MARKER], "characters": ["Baron"], "kind": "portrait"}
    model.script = [
        build_tool_call("generate_image", arguments),
        build_tool_call("edit_image", {"id": shown_id, "instruction": SECRET_MARKER}),
        build_tool_call("generate_image", {"prompt": SECRET_MARKER}),
    ]
    await game.say("Show me.")
    return [asset["id"] for asset in await list_assets(game) if asset["source"] == "generated"]


async def wait_for_approval(scenario, model):
    """Finish the whispered turns, then pause a public turn at an approval request."""
    scenario.hold.release.set()
    await scenario.game.wait_until_idle()
    model.script = [build_tool_call("edit", VAULT_EDIT_ARGUMENTS)]
    async with scenario.game.open_event_stream() as stream:
        await scenario.ana.send_message("And then?")
        waiting = await stream.wait_for_event("waiting", lambda waiting: waiting["approvals"])
    assert SECRET_MARKER in json.dumps(waiting)


def build_secret_calls(shown_id):
    return [
        ReasoningPart(SECRET_MARKER),
        build_tool_call("rp_random", {"dice": "d20", "reason": SECRET_MARKER, "secret": True}),
        build_tool_call("rp_random", {"dice": "d20", "reason": "Force the gate"}),
        build_tool_call("rp_random", {SECRET_MARKER: 1}),
        build_tool_call("rp_table", {"action": "roll", "name": f"{SECRET_MARKER} table"}),
        build_tool_call(
            "rp_state",
            {"action": "set", "hidden": True, "flags": {SECRET_MARKER: SECRET_MARKER}, "add_clues": [SECRET_MARKER]},
        ),
        build_tool_call(
            "rp_state", {"action": "set", "time": "Dusk", "party": [{"character": SECRET_MARKER, "hidden": True}]}
        ),
        build_tool_call("rp_state", {"action": "set", "initiative": ["Kit", SECRET_MARKER], "counters": COUNTERS}),
        build_tool_call("rp_state", {"action": "set", "hidden": True, "items": [{"name": SECRET_MARKER, "to": "Kit"}]}),
        build_tool_call("rp_state", {"action": "get"}),
        build_tool_call("map", MAP),
        build_tool_call("read", {"path": "plot.md"}),
        build_tool_call("whisper", {"player": "Ben", "text": f"A secret gate, {SECRET_MARKER}"}),
        build_tool_call("rp_assets", {"action": "get", "id": shown_id}),
    ]


NOTES = {
    "CONTRACT.md": SECRET_MARKER,
    f"{SECRET_MARKER} plots/{SECRET_MARKER}.md": f"The secret gate: [[{SECRET_MARKER} lair]]\n",
}
VAULT_EDIT_ARGUMENTS = {
    "path": f"vault/{SECRET_MARKER} plots/{SECRET_MARKER}.md",
    "old": "The secret",
    "new": f"The secret {SECRET_MARKER}",
}
COUNTERS = [{"name": SECRET_MARKER, "character": "Kit", "value": 1, "hidden": True}]
MAP = {
    "places": [{"name": "Gate", "note": SECRET_MARKER}, f"{SECRET_MARKER} crypt"],
    "links": [{"from": "Gate", "to": f"{SECRET_MARKER} crypt", "via": SECRET_MARKER, "hidden": True}],
    "move": "Gate",
}


@pytest.fixture
async def scenario(rpd, game, model, image_server, tmp_path):
    """Yield during Ben's whispered turn, with a second whisper queued."""
    ana, ben = await invite_player(game, "Ana"), await invite_player(game, "Ben")
    await seed_setting(game)
    await ana.update_seat(character="Kit")
    model.script = [f"Taken back: {SECRET_MARKER}"]
    await game.say("Begin.")
    await game.rewind(0)
    shown_id, *private_ids = [
        await upload_image(game, *image_spec)
        for image_spec in (("red", "Gate"), ("blue", SECRET_MARKER), ("green", SECRET_MARKER))
    ]
    stream_lines = []
    listener_tasks = [
        await start_stream_listener(ana.rpd, f"{path}/events", stream_lines) for path in (game.path, f"/play/{game.id}")
    ]
    question = build_tool_call("ask_user", {"question": SECRET_MARKER, "choices": [SECRET_MARKER]})
    model.script = [
        [f"The secret gate, {SECRET_MARKER}", build_tool_call("rp_assets", {"action": "get", "id": private_ids[0]})],
        question,
    ]
    await ben.say(f"A secret: {SECRET_MARKER}", whisper=True, client_id=f"{SECRET_MARKER}1")
    answer = (await game.messages())[1]
    await rpd.request_json("PATCH", f"{game.path}/messages/{answer['id']}", {"text": f"A secret gate: {SECRET_MARKER}"})
    await seed_vault(game, model, tmp_path / f"{SECRET_MARKER} vault")
    generated_ids = await seed_image_prompts(game, model, image_server, shown_id)
    model.script = [build_secret_calls(shown_id), PUBLIC_TEXT, HttpError(400, ERROR_MARKER)]
    await ben.say("I push the gate.", client_id=f"{SECRET_MARKER}2")
    await game.post("/dice/reveal")
    failed = await ana.say("I follow.")
    assert failed["status"] == "failed"
    stream_lines.append(json.dumps(failed))
    model.script = [hold := StreamPause(f"A secret {SECRET_MARKER} "), "Later."]
    await ben.send_message(SECRET_MARKER, whisper=True)
    await hold.reached.wait()
    await ben.send_message(SECRET_MARKER, whisper=True)
    yield SecretScenario(game, ana, ben, shown_id, generated_ids, private_ids, stream_lines, hold)
    for task in listener_tasks:
        task.cancel()


async def start_stream_listener(client, path, lines):
    opened = asyncio.Event()

    async def read_stream():
        async with client.request_raw("GET", path) as response:
            opened.set()
            async for line in response.content:
                lines.append(line.decode())

    task = asyncio.create_task(read_stream())
    await opened.wait()
    return task


async def fetch_response(client, method, path, body=None):
    path, _, after = path.partition("?after=")
    query = QUERY | {"after": after or "0"}
    async with client.request_raw(method, path, params=query, json=body, allow_redirects=False) as response:
        content = b""
        if response.content_type != "text/event-stream":
            content = await response.read()
        with suppress(TimeoutError):
            while chunk := await asyncio.wait_for(response.content.readany(), 0.5):
                content += chunk
        return response.status, f"{response.headers}{content.decode(errors='replace')}"


async def build_requests(scenario):
    """Return a request for each route and each relevant combination of its path parameters."""
    session_info = await scenario.game.get()
    values = {
        "session": [scenario.game.id],
        "session_id": [scenario.game.id],
        "tool": session_info["tools"],
        "name": list_section_names(scenario.game.rpd),
        "asset_id": [scenario.shown_id, *scenario.generated_ids, *scenario.private_ids],
        "seat_id": [scenario.ben.seat],
        "approval_id": [session_info["head"]],
        "item_id": range(session_info["head"] + 1),
    }
    requests = []
    for route in list_routes(scenario.game.rpd):
        template = re.sub(r"{(\w+):.*}", r"{\1}", route.path)
        names = re.findall(r"{(\w+)}", template)
        for combination in itertools.product(*(values.get(name, [1]) for name in names)):
            path = template.format(**dict(zip(names, combination, strict=True)))
            requests += [(route, path, body) for body in ([None] if route.method == "GET" else BODIES)]
            if path.endswith("/story"):
                requests += [
                    (route, f"{path}?after={seq}", None) for seq in range(1, session_info["head"], EVENTS_PER_PAGE)
                ]
    return requests


async def read_stored_state(rpd):
    def read_rows(connection):
        tables = (metadata.tables[name] for name in WATCHED_TABLES)
        rows = [row for table in tables for row in connection.execute(table.select()).mappings()]
        return sorted(repr({**row, "seen_at": 0}) for row in rows)

    return await rpd.daemon.services.database.run_read(read_rows), rpd.daemon.config.settings


async def send_requests(client, requests):
    responses = {}
    for route, path, body in requests:
        responses[route.method, path, str(body)] = await fetch_response(client, route.method, path, body)
    return responses


def find_leaks(responses, *markers):
    return [key for key, (_, text) in responses.items() if any(word in text.lower() for word in markers)]


@pytest.mark.parametrize("during", ["a whisper", "an approval"])
async def test_a_player_reads_no_secret_and_writes_only_to_permitted_routes(rpd, scenario, model, during):
    if during == "an approval":
        await wait_for_approval(scenario, model)
    requests = await build_requests(scenario)
    writable_requests = [
        request for request in requests if request[0].method != "GET" and PLAYER_WRITABLE_ROUTES.match(request[0].path)
    ]
    before, request_count = await read_stored_state(rpd), len(model.requests)
    responses = await send_requests(
        scenario.ana.rpd, [request for request in requests if request not in writable_requests]
    )
    assert await read_stored_state(rpd) == before
    responses |= await send_requests(scenario.ana.rpd, writable_requests)

    assert find_leaks(responses, SECRET_MARKER, str(scenario.game.directory).lower(), *scenario.private_ids) == []
    assert [key for key, (status, _) in responses.items() if status >= 500] == []
    assert {status for key, (status, _) in responses.items() if scenario.private_ids[0] in key[1]} <= {403, 404}
    image_ids = (scenario.shown_id, *scenario.generated_ids)
    assert [responses["GET", f"{scenario.game.path}/assets/{id}", "None"][0] for id in image_ids] == [200] * 3
    assert len(find_leaks(responses, PUBLIC_TEXT.lower())) >= 8
    assert SECRET_MARKER not in json.dumps(model.requests[request_count:]), "A recap request contains SECRET_MARKER."
    assert PUBLIC_TEXT in "".join(scenario.stream_lines)
    assert [line for line in scenario.stream_lines if SECRET_MARKER in line.lower()] == []


async def test_markers_are_visible_to_the_owner_and_the_whispering_player(rpd, scenario):
    paths = ("story", "events", "recall", "messages", "inspect", "saves")
    for path in paths:
        assert SECRET_MARKER in (await fetch_response(rpd, "GET", f"{scenario.game.path}/{path}"))[1], path
    for path in paths[:4]:
        assert SECRET_MARKER in (await fetch_response(scenario.ben.rpd, "GET", f"{scenario.game.path}/{path}"))[1], path
    failed = [item["tool"] for item in await scenario.game.get_story() if item["type"] == "tool" and item["error"]]
    assert failed == ["edit", "generate_image", "rp_random"]
    for tool in ("kb_status", "kb_check", "search", "edit", "generate_image", "edit_image"):
        assert SECRET_MARKER in json.dumps([item["value"] for item in await scenario.game.get_tool_results(tool)]), tool
    assert (await fetch_response(scenario.ben.rpd, "GET", f"{scenario.game.path}/assets/{scenario.private_ids[0]}"))[
        0
    ] == 200


@pytest.mark.parametrize("client_kind", ["another campaign's player", "a service", "nobody"])
async def test_an_unauthorized_client_reads_and_changes_nothing(rpd, scenario, client_kind):
    requests, client = await build_requests(scenario), TokenClient(rpd, None)
    if client_kind == "a service":
        client = await create_service_client(rpd)
        requests = [
            request for request in requests if (request[0].method, request[0].path) != ("POST", "/api/sessions")
        ]
    elif client_kind != "nobody":
        client = (await invite_player(await rpd.new_game(), "Eve")).rpd
    before = await read_stored_state(rpd)
    responses = await send_requests(client, requests)
    assert find_leaks(responses, SECRET_MARKER, PUBLIC_TEXT.lower()) == []
    assert {status for key, (status, _) in responses.items() if scenario.game.id in key[1]} <= {401, 403, 404}
    assert await read_stored_state(rpd) == before


async def test_an_owner_who_hides_spoilers_reads_what_a_player_would(rpd, scenario):
    await rpd.request_json("PATCH", scenario.game.path, {"title": ""})
    await set_rules(scenario.game, hide_spoilers=True)
    pages = [request for request in await build_requests(scenario) if request[1].startswith("/play/")]
    responses = await send_requests(rpd, [request for request in pages if request[0].method == "GET"])
    # Turn errors remain visible to the host.
    assert [key for key, (_, text) in responses.items() if SECRET_MARKER in text.replace(ERROR_MARKER, "")] == []
    assert len(find_leaks(responses, PUBLIC_TEXT.lower())) >= 4


async def test_a_seat_cannot_fetch_a_whisper_result_by_its_client_id(game, model):
    ana, ben = await invite_player(game, "Ana"), await invite_player(game, "Ben")
    model.script = [SECRET_MARKER, "One.", "Two."]
    await ben.say("Psst.", whisper=True, client_id="1")
    assert [(await ana.say("Hi.", client_id=id))["text"] for id in ("1", f"{ben.seat}:1")] == ["One.", "Two."]


async def test_an_abandoned_branch_is_not_replayed_to_a_player(game, model):
    model.script = [f"It was {SECRET_MARKER}.", "It was dark."]
    await game.say("Who did it?")
    await game.regenerate()
    _, replayed = await fetch_response((await invite_player(game, "Ana")).rpd, "GET", f"{game.path}/events")
    assert ("It was dark." in replayed, SECRET_MARKER in replayed) == (True, False)


async def test_whispers_do_not_affect_another_players_search(game, model):
    ana, ben = await invite_player(game, "Ana"), await invite_player(game, "Ben")
    await ana.say("The lantern is lit.")
    await ana.say("The rope is frayed.")
    before = await ana.get("/recall", q="lantern rope")
    for _ in range(3):
        await ben.say("The rope, the rope.", whisper=True)
    assert await ana.get("/recall", q="lantern rope") == before
    assert (await expect_api_error(ana.say("Look.", pictures=["abc"]))).status == 403
