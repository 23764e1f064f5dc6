import pytest

from rpd.features.style.dials import DIALS, NAMED_STYLES
from rpd.features.style.layers import StyleSettings
from tests.support.client import expect_api_error, get_prompt_text, has_request_prefix
from tests.support.dm_calls import play_call_with_approval, play_tool_call, write_file

CHANNEL = '<context channel="rp:style">'


@pytest.fixture
def play_turn(game, model):
    async def play_and_get_message():
        """Play a turn and return the content of the request's last message."""
        assert (await game.say("We wait."))["status"] == "completed"
        return model.requests[-1]["messages"][-1]["content"]

    return play_and_get_message


async def list_limits(game):
    return [(limit["kind"], limit["topic"]) for limit in (await game.call_tool("table_style"))["limits"]]


def test_each_dial_is_settable_and_describes_every_non_default_value():
    assert list(StyleSettings.model_fields) == [*DIALS, "style", "level"]
    assert all(list(descriptions) == [1, 2, 4, 5] for descriptions in DIALS.values())
    assert all(value in DIALS[dial] for dials in NAMED_STYLES.values() for dial, value in dials.items())


async def test_the_default_style_adds_no_block(play_turn):
    assert CHANNEL not in await play_turn()


async def test_a_change_is_sent_once_keeps_the_cache_and_is_withdrawn_when_undone(game, model, play_turn):
    result_text = await play_tool_call(game, model, "table_style", pace=5, detail="2", style="", line="")
    assert result_text.startswith("Changed the session layer.")
    assert DIALS["pace"][5].full in result_text
    assert CHANNEL not in get_prompt_text(model.requests[-1])
    assert DIALS["detail"][2].full in await play_turn()
    assert CHANNEL not in await play_turn()
    await game.call_tool("table_style", reset=True)
    assert "[Table style]\nNo longer applies" in await play_turn()
    assert CHANNEL not in await play_turn()
    assert all(map(has_request_prefix, model.requests[1:], model.requests, strict=False))


@pytest.mark.parametrize(("level", "expected_counts"), [("full", [1, 0]), ("brief", [0, 1]), ("off", [0, 0])])
async def test_mandatory_rules_appear_once_at_every_level(game, model, play_turn, level, expected_counts):
    await game.call_tool("table_style", level=level, dice=1, line="spiders", veil="torture")
    await play_turn()
    text = get_prompt_text(model.requests[-1])
    assert [
        text.count(description) for description in (DIALS["dice"][1].full, DIALS["dice"][1].brief)
    ] == expected_counts
    mandatory_rules = ["never mentioned: spiders", "cut away: torture", "call rp_random before", "record it all"]
    assert [text.count(rule) for rule in mandatory_rules] == [1, 1, 1, 1]


@pytest.mark.parametrize("rpd_settings", [{"context_tokens": 8192}])
async def test_every_request_for_the_story_has_the_style_once_through_compactions(game, model):
    await game.call_tool("table_style", style="horror", line="spiders")
    model.script = ["The rain keeps on. " * 60] * 40
    for turn in range(16):
        assert (await game.say(f"Move {turn}."))["status"] == "completed"
        await game.wait_until_idle()
    turns = [get_prompt_text(body) for body in model.requests if body["messages"][-1]["content"].startswith("Move")]
    assert "no longer shown" in turns[-1]
    assert {(text.count("[Table style]"), text.count("mentioned: spiders")) for text in turns} == {(1, 1)}


async def test_style_precedence_is_session_then_workspace_then_global(game, home, play_turn):
    write_file(home / "style.toml", '\ufeffstyle = "Gritty"\r\npace = 1\r\nveils = "Torture"\r\nlines = ["rats"]\r\n')
    write_file(home / "workspace/style.toml", 'pace = 2\ntone = 5\nlines = ["torture"]')
    style = await game.call_tool("table_style", tone=4)
    resolved_dials = {dial: (style["dials"][dial], style["sources"][dial]) for dial in ("danger", "pace", "tone")}
    assert resolved_dials == {"danger": (5, "global"), "pace": (2, "workspace"), "tone": (4, "session")}
    assert "mentioned: rats; torture\n</context>" in await play_turn()
    assert (await game.call_tool("table_style", tone=1, layer="global"))["overridden"] == ["tone"]


async def test_a_named_style_replaces_the_dials_but_not_the_limits(game):
    await game.call_tool("table_style", options=1, line="rats")
    assert (await game.call_tool("table_style", style="cosy"))["style"] == "cosy"
    assert (await game.call_tool("table_style", danger=5))["style"] is None
    assert await list_limits(game) == [("line", "rats")]


async def test_saving_a_file_keeps_its_comments(game, home):
    write_file(home / "style.toml", '# Our Friday table\npace = 2 # slow\nveils = ["rats"]\n')
    await game.call_tool("table_style", layer="global", tone=4, lift="RATS", line='a "quoted", long topic')
    assert (home / "style.toml").read_text().startswith("# Our Friday table\npace = 2 # slow\n")
    assert await list_limits(game) == [("line", 'a "quoted", long topic')]


@pytest.mark.parametrize(("allow", "pace"), [(True, 5), (False, 3)])
async def test_the_dm_changes_other_campaigns_only_with_approval(rpd, game, model, allow, pace):
    await play_call_with_approval(game, model, "table_style", {"pace": 5, "layer": " Workspace"}, allow)
    assert ("Changed the workspace layer." in get_prompt_text(model.requests[-1])) == allow
    assert (await (await rpd.new_game()).call_tool("table_style"))["dials"]["pace"] == pace


async def test_the_dm_lifts_a_limit_from_play_but_never_the_owners(game, model):
    await game.call_tool("table_style", line="spiders")
    await game.call_tool("table_style", line="rats", layer="global")
    await play_tool_call(game, model, "table_style", line=["Spiders", "eels"], veil="spiders")
    for topic in ("SPIDERS", "rats"):
        assert "owners_limit" in await play_tool_call(game, model, "table_style", lift=topic)
    await play_call_with_approval(game, model, "table_style", {"lift": "rats", "layer": "global"}, allow=True)
    await play_tool_call(game, model, "table_style", lift="eels", reset=True, level="off")
    assert await list_limits(game) == [("line", "rats"), ("line", "spiders"), ("veil", "spiders")]
    await game.call_tool("table_style", lift="spiders")
    assert await list_limits(game) == [("line", "rats")]


@pytest.mark.parametrize(
    ("text", "expected_message"), [("pace = 9", "pace"), ("lnes = []", "lnes"), ("lines = [", "end of document")]
)
async def test_an_invalid_style_file_fails_the_turn(game, model, home, text, expected_message):
    write_file(home / "style.toml", text)
    error = (await game.say("Hello."))["error"]
    assert (error["code"], model.requests) == ("invalid_style", [])
    assert "style.toml" in error["message"]
    assert expected_message in error["message"]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"pace": 6}, "less than or equal to 5"),
        ({"style": "noir"}, "choose from classic"),
        ({"lift": "rats"}, "rats (global)"),
        ({"line": [f"topic {index}" for index in range(100)], "veil": "one more"}, "holds 100"),
    ],
)
async def test_an_invalid_call_raises_an_actionable_error(game, arguments, expected_message):
    await game.call_tool("table_style", line="rats", layer="global")
    assert expected_message in (await expect_api_error(game.call_tool("table_style", **arguments))).message


async def test_without_a_session_only_the_files_can_change(rpd):
    assert (await expect_api_error(rpd.request_json("POST", "/api/style", {"pace": 1}))).code == "layer_required"
    await rpd.request_json("POST", "/api/style", {"pace": 1, "layer": "workspace"})
    assert (await rpd.request_json("POST", "/api/style", {}))["sources"] == {"pace": "workspace"}
