"""Server-side rendering of the story."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rpd.web.pages.story_prose import render_prose
from rpd.web.pages.streaming_markdown import AppendedText, StreamingMarkdownRenderer
from tests.support.model_server import build_tool_call
from tests.support.play import import_chat


def strip_tags(html):
    return " ".join(re.sub(r"<[^>]*>", " ", html).split())


def simulate_stream(text, chunk_size=4):
    """Stream `text` in chunks of `chunk_size`; return the final HTML and the number of characters sent."""
    draft, settled, tail, sent_chars = StreamingMarkdownRenderer(), "", "", 0
    for offset in range(0, len(text), chunk_size):
        view = draft.append_text(text[offset : offset + chunk_size])
        sent_chars += sum(map(len, vars(view).values()))
        if isinstance(view, AppendedText):
            tail = re.sub(r"(?=</p>\n$)", view.text, tail)
        else:
            settled, tail = settled + str(view.settled), str(view.tail)
    return settled + tail, sent_chars


async def fetch_story_html(game, **cursor):
    return (await game.rpd.request_json("GET", f"/play/{game.id}/story", params=cursor))["html"]


async def fetch_play_page(game):
    async with game.rpd.request_raw("GET", f"/play/{game.id}") as response:
        assert response.status == 200
        return await response.text()


@pytest.mark.parametrize(
    ("text", "speech"),
    [
        ('She says "run" and “now”.', ["&quot;run&quot;", "“now”"]),
        ("她说：「走『吧』」。", ["「走『吧』」"]),
        ("“I *mean* it,” he says.", ["“I ", "mean", " it,”"]),
        ("“Never closed\n\nNarration.", ["“Never closed"]),
        ('He is 6\'2" tall, and `"code"` is not speech.', []),
    ],
)
def test_quoted_speech_is_marked(text, speech):
    assert re.findall(r'<span class="speech">(.*?)</span>', render_prose(text)) == speech


@given(st.text('"“”「」*_`<>&\n a1'))
def test_marking_speech_adds_only_balanced_spans(text):
    html = str(render_prose(text))
    assert html.count("<span") == html.count("</span>")
    assert not re.search(r"<(?!/?(span|p|em|strong|code|pre|br|hr|blockquote|ul|li)\b)", html)


@pytest.mark.parametrize(
    "text",
    [
        'One *two*.\n\n"Three," **four**.\n\n- a\n- b',
        "Look:\n\n```\na\n\nb\n```\n\nDone.",
        "word " * 400 + "end",
    ],
)
def test_a_streamed_reply_renders_the_same_as_a_complete_reply(text):
    assert simulate_stream(text)[0] == render_prose(text)


@pytest.mark.parametrize("unit", ["A short paragraph ends.\n\n", "one endless paragraph ", "- a list\n"])
def test_streamed_size_is_linear_in_reply_length(unit):
    assert simulate_stream(unit * 1000)[1] < 11 * simulate_stream(unit * 100)[1]


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        ({"dice": "(2d1+6)*5"}, "( 2d1 1 1 + 6) * 5 = 40"),
        ({"dice": "2d1kh1[fire]"}, "1 1 dropped [fire] = 1"),
        (
            {"dice": "d1", "count": 2, "target": 0, "under": True},
            "Failure needs 0 or less d1 1 = 1 Failure needs 0 or less",
        ),
        ({"dice": "d1min2", "seed": "omen"}, "Seeded: omen d1min2 2 thrown as 1 = 2"),
        ({"dice": "d1", "secret": True}, "A secret roll (spoiler) Your roll Secret"),
        ({"min": -3, "max": -3}, "-3 to -3 = -3"),
        ({"choices": ["a = b"]}, "One of 1 a = b"),
        ({"probability": 1}, "100% chance Yes"),
    ],
)
async def test_every_kind_of_roll_has_a_card(game, arguments, expected_text):
    await game.call_tool("rp_random", **arguments)
    assert expected_text in strip_tags(await fetch_story_html(game))


async def test_state_changes_are_rendered_as_notes(game):
    party = [{"character": "Wren", "conditions": "soaked", "inventory": ["rope"]}]
    await game.call_tool("rp_state", action="set", location="Quay", present=["Mara"], party=party, clues=["Wax"])
    await game.call_tool("rp_state", action="set", present=[], clues=[], items=[{"name": "rope", "from": "Wren"}])
    story_text = strip_tags(await fetch_story_html(game))
    notes = ["Place Quay", "Mara is here", "Wren joins the party", "Wren condition soaked", "Wren +1 rope"]
    notes += ["Clue Wax", "Mara leaves", "Wren -1 rope", "Clue Wax cleared"]
    assert [note for note in notes if note not in story_text] == []


async def test_other_dm_tool_calls_do_not_reveal_their_arguments(game, model):
    model.script = [build_tool_call("rp_table", {"action": "set", "name": "Traitors", "entries": ["Mara", "Odo"]})]
    await game.say("Hello.")
    html = await fetch_story_html(game)
    assert "The DM updated the tables." in html and "Traitors" not in html


@pytest.mark.parametrize("start", [{}, {"after": 0}, {"around": 200}])
async def test_paging_from_any_cursor_returns_the_branch_once_and_in_order(game, start):
    await import_chat(game, 300)
    await game.rewind(60)
    await import_chat(game, 100)
    html = await fetch_story_html(game, **start)
    while pager := re.search(r'<button[^>]*data-side="(\w+)" value="(\d+)">', html):
        html = html.replace(pager[0], await fetch_story_html(game, **{pager[1]: pager[2]}))
    assert re.findall(r"Line \d+ of the tale\.", html) == await game.get_texts()


async def test_a_plain_assistant_has_no_panel_and_no_dice(rpd, game):
    assistant_html = await fetch_play_page(await rpd.new_game("assistant"))
    assert 'id="panel"' not in assistant_html and 'data-commands="{&#34;fork' in assistant_html
    assert "&#34;roll&#34;" not in assistant_html
    assert 'id="panel"' in await fetch_play_page(game)


@pytest.mark.parametrize(("rpd_settings", "is_labelled"), [({"model": "demo"}, True), ({}, False)])
async def test_only_the_demo_is_labelled_as_scripted(game, is_labelled):
    assert ("Scripted demo" in await fetch_play_page(game)) == is_labelled


async def test_search_highlights_matches_and_escapes_html(game):
    await game.say("I ring the *Bell* <b>twice</b>.")
    async with game.rpd.request_raw("GET", f"/play/{game.id}/search", params={"q": "bell ("}) as response:
        assert "the <mark>Bell</mark> &lt;b&gt;twice" in await response.text()
