"""For any input, the readers return a storable result or raise an `RpdError`."""

import io
import json
from contextlib import suppress
from dataclasses import asdict

from hypothesis import example, given, settings
from hypothesis import strategies as st

from rpd.errors import RpdError
from rpd.formats.card_summary import summarize_card
from rpd.formats.reader import read_file
from tests.support.cards import (
    build_book_entry,
    build_card,
    build_card_chunk,
    build_card_png,
    build_charx,
    build_chat,
    build_chat_message,
    build_png,
    encode_json,
)

fast_settings = settings(derandomize=True, max_examples=200, deadline=None)
NAMES = """name nickname description personality first_mes alternate_greetings tags assets uri type extensions
character_book entries data keys key keysecondary selective selectiveLogic content comment order position
probability depth_prompt regex_scripts risuai world categories category characterFilter delayUntilRecursion
contextConfig originalData mes swipes swipe_id extra is_user chat_metadata note_prompt"""
malformed_text = st.sampled_from(
    ["\ud800", "a\0", "/(\udc00/", "{{char}}", "{{x:\ud800}}", "@@", "icon", "data:,\ud800a"]
)
names = st.sampled_from(NAMES.split()) | malformed_text
values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers(-(10**400), 10**400) | malformed_text,
    lambda entry_fields: st.lists(entry_fields, max_size=3) | st.dictionaries(names, entry_fields, max_size=3),
    max_leaves=5,
)
fields = st.dictionaries(names, values, max_size=6)


def assert_storable(result):
    text = json.dumps(asdict(result), ensure_ascii=False, default=lambda image: None, allow_nan=False)
    assert b"\\u0000" not in text.replace("\\\\", "").encode()


@fast_settings
@given(fields, fields)
def test_any_value_in_any_field_of_a_card(outer, inner):
    value = build_card(entries=[{**build_book_entry(), **inner}])
    value["data"] |= outer
    data = build_card_png(value)
    result, summary = read_file("x\udcff.png", data), summarize_card("x\udcff.png", io.BytesIO(data))
    assert_storable(result)
    assert_storable(summary)
    assert (summary.name, summary.kind) == (result.name, result.card.guess.kind)
    assert summary.lore_entries == result.lore.total


@fast_settings
@given(fields, fields)
def test_any_value_in_any_field_of_a_chat(header, message):
    assert_storable(read_file("x", build_chat({**build_chat_message("Hi"), **message}, **header)))


SAMPLES = [
    build_png(before=[build_card_chunk(build_card(), kind="zTXt")]),
    build_card_png(),
    build_charx(),
    encode_json(build_card()),
]


@settings(fast_settings, max_examples=500)
@given(st.sampled_from(SAMPLES), st.integers(0, 500), st.binary(max_size=4), st.integers(0, 4))
@example(encode_json(build_card()), 2, b"\0", 0)
def test_corruption_at_any_offset_gives_a_storable_result_or_an_rpd_error(sample, place, noise, lost):
    place %= len(sample)
    with suppress(RpdError):
        assert_storable(read_file("x", sample[:place] + noise + sample[place + lost :]))
