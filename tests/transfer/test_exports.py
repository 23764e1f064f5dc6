import io
import json

import pytest
from PIL import Image

from rpd.formats.reader import read_file
from rpd.transfer.exports import build_file_name
from tests.support.bundles import download_export
from tests.support.cards import build_book_entry, build_card, build_card_image, build_card_png, build_charx, encode_json
from tests.support.client import expect_api_error
from tests.support.model_server import NARRATION, build_tool_call
from tests.support.seats import invite_player


async def test_the_story_contains_the_current_branch_and_its_public_rolls(game, model):
    await game.call_tool("rp_session", action="set", campaign_name="<b>Salt</b>", macro_name="user", macro_value="Ash")
    rolls = [
        {"min": 7, "max": 7, "reason": "Pick *it*"},
        {"min": 4, "max": 4, "reason": "Spy", "secret": True},
    ]
    model.script = [[build_tool_call("rp_random", roll) for roll in rolls], "It *clicks*."]
    await game.say("I pick the lock.")
    await game.say("I give up.")
    await game.rewind(1)
    assert (await download_export(game, "story")).decode().split("\n\n") == [
        r"# \<b\>Salt\</b\>",
        "**Ash**",
        "I pick the lock.",
        r"> Roll: Pick \*it\*: 7 to 7 = 7",
        "**DM**",
        "It *clicks*.\n",
    ]


async def test_the_story_contains_nothing_private_even_in_its_title(game, model):
    ana = await invite_player(game, "Ana")
    model.script = [build_tool_call("rp_random", {"dice": "d6", "reason": "Psst"}), "Psst, yes.", "Hello, all."]
    await ana.say("Psst.", whisper=True)
    await ana.say("Hello.")
    for session in (game, await game.fork(2)):
        story = (await download_export(session, "story")).decode()
        assert ("Hello, all." in story, "Psst" in story) == (True, False)


async def test_the_chat_is_sillytavern_jsonl_with_corrections(game):
    await game.say("I wiat.")
    message_id = (await game.messages())[0]["id"]
    await game.rpd.request_json("PATCH", f"{game.path}/messages/{message_id}", {"text": "I wait.\n我等。"})
    header, *rows = map(json.loads, (await download_export(game, "chat")).splitlines())
    assert (header["user_name"], header["character_name"]) == ("Player", "DM")
    assert [(row["is_user"], row["mes"]) for row in rows] == [(True, "I wait.\n我等。"), (False, NARRATION)]


async def test_the_lore_export_includes_an_edit_just_saved_in_the_working_copy(game):
    await game.call_tool("rp_lore", action="set", title="Harbour", content="It freezes.", keys=["port"])
    await game.wait_until_idle()
    with (game.directory / "rp-worldbook.md").open("a") as book:
        book.write("\n## Gull\n\nA ship.\n")
    entries = json.loads(await download_export(game, "lore"))["entries"].values()
    assert [(entry["key"], entry["content"]) for entry in entries] == [
        (["port"], "It freezes."),
        (["Gull"], "A ship."),
    ]


async def test_a_character_exports_as_a_card_with_its_current_text_and_imported_image(game):
    await game.post("/import", build_card_png(image=build_card_image(size=(5, 7))), name="mara.png")
    await game.call_tool("rp_character", action="set", name="Mara Venn", description="Retired.", speech="Curt.")
    await game.call_tool("rp_character", action="set", name="Tom")
    await game.wait_until_idle()
    (game.directory / "cards/broken.json").write_text("{")
    (game.directory / "cards/broken.png").write_bytes(build_card_image())
    mara, tom = [await download_export(game, "character", name=name) for name in ("mara venn", "Tom")]
    assert read_file("mara.png", mara).card.description == "Retired.\n\nSpeech: Curt."
    assert Image.open(io.BytesIO(mara)).size == (5, 7) != Image.open(io.BytesIO(tom)).size
    assert (await expect_api_error(game.get("/export/character", name="Nobody"))).code == "character_not_found"


async def export_card(game, name):
    return json.loads(read_file("x.png", await download_export(game, "character", name=name)).card.json)["data"]


async def test_an_imported_card_round_trips_unchanged(game):
    row = build_book_entry(content="{{char}} hates ice.{{// why?}}", use_regex=False, extensions={"sticky": 2})
    source_card = build_card(
        version=3,
        nickname="Mara",
        description="{{char}} sails.{{// check}}",
        scenario="A storm nears {{char}}.",
        system_prompt="{{original}} Be brief.",
        creator_notes="Half \ud83c.",
        tags=["sea"],
        alternate_greetings=["{{char}} waves.", "Go away."],
        group_only_greetings=["All hands."],
        extensions={"depth_prompt": {"prompt": "Stay wary.", "depth": 4}},
        entries=[row],
    )
    await game.post("/import", encode_json(source_card), name="mara.json")
    exported = await export_card(game, "Mara")
    assert exported.pop("character_book")["entries"] == source_card["data"].pop("character_book")["entries"]
    assert {name: exported[name] for name in source_card["data"]} == source_card["data"]


def build_asset(kind, name, uri):
    return {"type": kind, "name": name, "uri": uri, "ext": "png"}


DEFAULT_ICON = build_asset("icon", "main", "ccdefault:")
LINKED_ICON = build_asset("icon", "main", "https://example.org/mara.png")
LINKED_ASSETS = [
    build_asset("emotion", "glad", "HTTPS://example.org/glad.png"),
    build_asset("other", "seal", "data:,wax"),
]
EMBEDDED_ASSETS = [
    build_asset("icon", "main", "embeded://mara.png"),
    build_asset("background", "deck", "embeded://deck.png"),
]


@pytest.mark.parametrize(
    ("encode_card", "assets", "expected_assets"),
    [
        (encode_json, [LINKED_ICON, *LINKED_ASSETS], [LINKED_ICON, *LINKED_ASSETS]),
        (build_card_png, [LINKED_ICON, *LINKED_ASSETS], [DEFAULT_ICON, *LINKED_ASSETS]),
        (
            lambda value: build_charx(value, {"mara.png": build_card_image()}),
            [*EMBEDDED_ASSETS, *LINKED_ASSETS, 7],
            [DEFAULT_ICON, *LINKED_ASSETS],
        ),
        (build_charx, EMBEDDED_ASSETS, None),
    ],
)
async def test_an_exported_card_keeps_only_assets_that_need_no_embedded_file(
    game, encode_card, assets, expected_assets
):
    await game.post("/import", encode_card(build_card(version=3, assets=assets)), name="mara")
    assert (await export_card(game, "Mara Venn")).get("assets") == expected_assets


async def test_an_exported_card_has_the_selected_greeting_first_and_the_characters_current_lore(game):
    rows = [build_book_entry([title], f"{title} is old.", comment=title) for title in ("Port", "Reef", "Cove")]
    source_card = build_card(first_mes="One.", alternate_greetings=["Two.", "Three."], entries=rows)
    await game.post("/import", build_card_png(source_card), name="mara.png", greeting=1)
    await game.call_tool("rp_lore", action="set", title="Port", content="It burned.")
    await game.call_tool("rp_lore", action="remove", title="Reef")
    await game.call_tool("rp_lore", action="set", title="Debt", content="She owes Tom.", keys=["mara venn", "Tom"])
    await game.call_tool("rp_lore", action="set", title="Moon", content="It is hollow.")
    await game.call_tool("rp_character", action="set", name="Tom")
    mara, tom = [await export_card(game, name) for name in ("Mara Venn", "Tom")]
    assert (mara["first_mes"], mara["alternate_greetings"]) == ("Two.", ["One.", "Three."])
    texts = [[row["content"] for row in exported["character_book"]["entries"]] for exported in (mara, tom)]
    assert texts == [["It burned.", "Cove is old.", "She owes Tom."], ["She owes Tom."]]


async def test_a_download_is_named_after_the_session_in_any_script(game):
    await game.rpd.request_json("PATCH", game.path, {"title": '../雾港 "Salt"\r\nSet-Cookie: a'})
    async with game.rpd.request_raw("GET", f"{game.path}/export/bundle") as response:
        assert response.content_disposition.filename == "雾港-Salt-Set-Cookie-a.rpd.zip"
        assert response.headers["Content-Disposition"].isascii()
        assert response.content_type == "application/zip"


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("..", "Untitled.md"),
        ("CON", "CON_.md"),
        ("-rf", "rf.md"),
        ("हिन्दी", "हिन्दी.md"),
        ("港" * 99, "港" * 50 + ".md"),
    ],
)
def test_a_file_name_can_be_saved_on_any_system(title, name):
    assert build_file_name(title, ".md") == name
