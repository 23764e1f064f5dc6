from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rpd.game.lore.editing import edit_source
from rpd.game.lore.markdown import parse_entry, render_entry
from tests.support.lore import FIELD_STRATEGIES, entry_strategy, parse_entries

COMMENT_STYLE_SOURCE = (
    "\n## Inn\n<!-- check this -->\n<!-- Keys：a，b  | constant | ordre: 3 -->\n\nOld <!-- why --> text.\n\n"
)
LIST_STYLE_SOURCE = "## 客栈\r\n- 触发词：客栈、酒馆\r\n- 常驻：是\r\n\r\n旧文。\r\n"


@pytest.mark.parametrize(
    ("source", "changes", "old", "new"),
    [
        (COMMENT_STYLE_SOURCE, {"title": "Pub"}, "Inn", "Pub"),
        (COMMENT_STYLE_SOURCE, {"keys": ("c",)}, "Keys：a，b", "keys: c"),
        (COMMENT_STYLE_SOURCE, {"constant": False}, "  | constant", ""),
        (COMMENT_STYLE_SOURCE, {"order": 5}, "3 -->", "3 | order: 5 -->"),
        (COMMENT_STYLE_SOURCE, {"text": "New."}, "Old <!-- why --> text.", "New.\n<!-- why -->"),
        (
            LIST_STYLE_SOURCE,
            {"keys": ("甲", "乙"), "constant": False},
            "客栈、酒馆\r\n- 常驻：是",
            "甲、乙\r\n- 常驻：否",
        ),
        (LIST_STYLE_SOURCE, {"order": 5}, "是\r\n", "是\r\n- 优先级：5\r\n"),
        (LIST_STYLE_SOURCE, {"prob": 5}, "是\r\n", "是\r\n<!-- prob: 5 -->\r\n"),
        (LIST_STYLE_SOURCE, {"text": "一\n二"}, "旧文。", "一\r\n二"),
        ("## A\n<!-- disabled -->\nText", {"disabled": False}, "<!-- disabled -->\n", ""),
        ("## A\n<!-- order: high -->\nText", {"order": 100}, "<!-- order: high -->\n", ""),
        ("## A\n<!-- order: 1 | order: 2 -->", {"order": 3}, "1 | order: 2", "3"),
    ],
)
def test_an_edit_makes_a_minimal_text_change(source, changes, old, new):
    assert edit_source(source, changes) == source.replace(old, new)


def test_setting_unchanged_values_is_a_no_op():
    assert (
        edit_source(COMMENT_STYLE_SOURCE, {"title": "Inn", "keys": ("a", "b"), "constant": True})
        == COMMENT_STYLE_SOURCE
    )


HANDWRITTEN_SOURCES = [
    COMMENT_STYLE_SOURCE,
    LIST_STYLE_SOURCE,
    "##",
    "## A <!-- keys: a --> b",
    "## A\n- 触发词: a <!-- n -->\n- 优先级:\nText",
]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.sampled_from(HANDWRITTEN_SOURCES) | entry_strategy.map(render_entry),
    st.fixed_dictionaries({}, optional=FIELD_STRATEGIES),
)
def test_an_edit_sets_the_given_fields_and_no_others(source, changes):
    assert parse_entries(edit_source(source, changes)) == [replace(parse_entry(source)[0], **changes)]
