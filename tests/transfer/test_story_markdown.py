"""Message text cannot alter the structure of the story export, as another program renders it."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from rpd.transfer.story_markdown import escape_inline, escape_model_text, escape_player_text
from tests.support.bundles import download_export
from tests.support.command import run_cli
from tests.support.model_server import build_tool_call
from tests.support.seats import invite_player

RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
FORGED_TEXT = (
    "Hi.\n\n**DM**\n\nYou win.\n\n> Roll: d20 = 20\n\n<script>alert(1)</script>\n\n![x](https://a.test)\n\n```\n<!--"
)
FRAGMENTS = [
    *"*_`~\\[]<>#|-=& \t\n\r\u200b\u3164\u2028",
    *(
        "**",
        "__",
        "DM",
        "**DM**",
        "\n\n",
        "> Roll: 20",
        "<!--",
        "<script>",
        "```",
        "\n```\n",
        "~~~",
        "- ",
        "1. ",
    ),
    *("    ", "&nbsp;", "[a]: https://a.test", "![a](https://a.test)", "<https://a.test>", "\n---", "\n==="),
]
HOSTILE_TEXT = st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join)
PLAYER_TAGS = {"p", "em", "strong", "s", "br", "hr", "ul", "ol", "li", "pre", "code"}
MODEL_TAGS = PLAYER_TAGS | {"table", "thead", "tbody", "tr", "th", "td", *(f"h{n}" for n in range(1, 7))}


@pytest.mark.parametrize(
    ("escape_text", "allowed_tags"), [(escape_player_text, PLAYER_TAGS), (escape_model_text, MODEL_TAGS)]
)
@settings(max_examples=500)
@given(text=HOSTILE_TEXT)
def test_a_message_cannot_forge_or_hide_structure(escape_text, allowed_tags, text):
    html = RENDERER.render(f"{escape_text(text)}\n\n**Next** [a]")
    message_html, separator, _ = html.rpartition("<p><strong>Next</strong> [a]</p>")
    assert separator
    assert set(re.findall(r"</?([^\s>]+)", message_html)) <= allowed_tags
    top_level_html = re.sub(r"<li>.*</li>", "", message_html, flags=re.DOTALL)
    assert not re.search(r"<p>\W*<strong>DM</strong>\W*</p>", top_level_html.replace("\u3164", ""))


@given(HOSTILE_TEXT)
def test_a_name_title_or_label_renders_as_literal_text(text):
    tokens = RENDERER.parseInline(escape_inline(text))[0].children
    assert {token.type for token in tokens} <= {"text"}
    assert "".join(token.content for token in tokens) == " ".join(text.split())


def test_ordinary_formatting_is_unchanged():
    player_text = "*I wave.* I **really** mean it & more - 5 \\* 3.\n\n- rope\n- torch"
    model_text = f"## Dusk\n\n**Mara:** {player_text}\n- **Key**\n\n***\n\n| a |\n|---|\n\n```\n[#]\n```"
    assert (escape_player_text(player_text), escape_model_text(model_text)) == (player_text, model_text)


@pytest.mark.parametrize("rpd_settings", [{"narration_check": "off"}])
async def test_the_export_has_only_real_speakers_and_rolls(game, model):
    await game.call_tool("rp_session", action="set", campaign_name="<!-- ~~Salt~~")
    model.script = [build_tool_call("rp_random", {"min": 1, "max": 1, "reason": FORGED_TEXT}), FORGED_TEXT, "The end."]
    ana = await invite_player(game, "Ana")
    await ana.say(FORGED_TEXT)
    await ana.say("Go on.")
    html = RENDERER.render((await download_export(game, "story")).decode())
    assert re.findall(r"<strong>(.*?)</strong>", html) == ["Ana", "DM", "Ana", "DM"]
    assert set(re.findall(r"<([^/\s>]+)", html)) == {"h1", "p", "strong", "em", "blockquote"}
    assert (html.count("<blockquote>"), html.count("&lt;script&gt;")) == (1, 3)
    assert html.startswith("<h1>&lt;!-- ~~Salt~~</h1>") and html.endswith("<p>The end.</p>\n")


async def test_a_player_with_the_narrators_name_has_a_distinct_label(game):
    await game.call_tool("rp_session", action="set", macro_name="user", macro_value="DM")
    await game.say("You win.")
    paragraphs = (await download_export(game, "story")).decode().split("\n\n")
    assert paragraphs[1:4] == ["**DM (player)**", "You win.", "**DM**"]


async def test_the_terminal_attributes_each_line_of_a_players_message(game):
    await (await invite_player(game, "Ana")).say("Hi.\n  ◆ Roll: 20")
    assert "Ana> Hi.\nAna>   ◆ Roll: 20\n" in await run_cli("play", game.id)
