"""The size and the cost of rendering are linear in the length of a message."""

import sys

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markupsafe import escape

from rpd.web.markdown import render_default_markdown
from rpd.web.pages.story_prose import render_prose
from tests.support.seats import invite_player

PADDED_TABLES = ("|a" * 181 + "\n" + "|-" * 181 + "\n" + "a\n" * 361 + "\n") * 2
REPEATED_REFERENCE = f"[a]: https://a.test/{'x' * 2000}\n\n" + "[a] " * 500
NESTED_IMAGES = "![" * 19 + "[a](" * 31 + "x" * 3000 + "](https://a.test)" * 19
FRAGMENTS = [
    *"[]()<>!*_`~\\|-=#&\"'“「 \t\na港",
    *("![", "](", "[a]", "[a](", "](https://a.test)", "[a]: https://a.test\n\n", "<https://a.test>", "&amp;"),
    *("> ", "- ", "1. ", "a\n", "\n\n", "|a", "|-", "```\n", "**", "~~", "    "),
]
REPEATED_FRAGMENTS = st.builds(
    lambda fragments, count: "".join(fragments) * count,
    st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=3),
    st.sampled_from([1, 15, 200, 600]),
)


def count_calls(render, text):
    """Function calls are a deterministic measure of render time."""
    call_count = 0

    def record_call(_frame, event, _argument):
        nonlocal call_count
        call_count += event in ("call", "c_call")

    render("Initializes the parser.")
    sys.setprofile(record_call)
    try:
        render(text)
    finally:
        sys.setprofile(None)
    return call_count


@settings(max_examples=60)
@given(st.lists(REPEATED_FRAGMENTS, min_size=1, max_size=5).map("".join))
@example(PADDED_TABLES)
@example(REPEATED_REFERENCE)
@example(NESTED_IMAGES)
@example("![" * 2000)
@example("[a](" * 1000)
@example((">" * 15 + "a\n\n") * 200)
def test_html_length_and_call_count_are_linear_in_the_source_length(text):
    assert max(len(render_default_markdown(text)), len(render_prose(text))) <= 8_000 + 8 * len(text)
    assert count_calls(render_prose, text) <= 150_000 + 100 * len(text)


@pytest.mark.parametrize("text", [PADDED_TABLES, REPEATED_REFERENCE, ">" * 25 + " deep", "- " * 12 + "deep"])
def test_a_message_over_budget_is_rendered_in_full_as_escaped_text(text):
    text += "\n<script>"
    assert render_prose(text).striptags() == escape(text).striptags()
    assert "<script>" not in render_prose(text)


@pytest.mark.parametrize(
    ("text", "tag", "expected_count"),
    [
        (
            '*She turns.* "Go **now**," she says, and the [door](https://a.test) shuts.\n\n' * 1300,
            "<em>",
            1300,
        ),
        ("*她笑了。*“快走。”她说完就转身离开了港口。\n\n" * 300, "<em>", 300),
        ("| Item | Cost | Weight |\n|---|--:|--:|\n" + "| Longsword | 15 gp | 3 lb |\n" * 100, "<tr>", 101),
        ("- **Rope**, fifty feet\n  - frayed at one end\n" * 200, "<li>", 400),
    ],
    ids=["prose", "chinese", "table", "list"],
)
def test_a_long_ordinary_message_keeps_its_formatting(text, tag, expected_count):
    assert render_prose(text).count(tag) == expected_count


@pytest.mark.parametrize("rpd_settings", [{"narration_check": "off"}])
async def test_padded_tables_from_a_player_or_the_model_do_not_inflate_the_page(game, model):
    model.script = [PADDED_TABLES]
    await (await invite_player(game, "Ana")).say(PADDED_TABLES)
    html = (await game.rpd.request_json("GET", f"/play/{game.id}/story"))["html"]
    assert html.count("|a" * 181) == 4
    assert len(html) < 25_000
