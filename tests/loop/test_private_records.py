import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rpd.loop.private_records import PUBLIC
from rpd.loop.records import Change
from rpd.loop.session_state import SessionState
from rpd.loop.visible_merge import merge_visible_record


@pytest.mark.parametrize(
    ("visible", "old", "new", "expected"),
    [
        (10, 60, 55, 5),
        (10, 60, 30, 10),
        (30, 25, 0, 0),
        (100, 70, 80, 100),
        (90, 70, 100, 100),
        (None, 1, 2, None),
        (None, 1, None, None),
        (None, "poisoned", "poisoned, prone", "prone"),
        ("tired", "tired, poisoned", "poisoned, prone", "prone"),
        ("Inn", "Cellar", "Market", "Market"),
        ("Inn", "Cellar, dark", "Cellar", "Inn"),
        (None, "剑术、暗杀", "剑术、暗杀、游泳", "游泳"),
        ("剑术", "剑术，暗杀。", "剑术，暗杀，游泳。", "剑术，游泳。"),
        (None, "poisoned", "prone;Poisoned\nwet", "prone\nwet"),
        ("prone", "poisoned, prone", "poisoned", None),
    ],
)
def test_a_public_change_merges_into_the_visible_value(visible, old, new, expected):
    def build_record(value):
        return None if value is None else {"value": value, "max": 100}

    assert merge_visible_record(*map(build_record, (visible, old, new))) == build_record(expected)


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.tuples(st.sampled_from([PUBLIC, "ana", "ben"]), st.integers(-9, 9)), max_size=20))
def test_each_audience_sees_the_sum_of_the_changes_that_it_received(steps):
    state = SessionState().apply_changes([Change("counters", "gold", {"value": 1_000})], PUBLIC)
    for audience, amount in steps:
        value = state.records["counters"]["gold"]["value"] + amount
        state = state.apply_changes([Change("counters", "gold", {"value": value})], audience)
    for viewer in (PUBLIC, "ana", "ben"):
        expected = 1_000 + sum(amount for audience, amount in steps if audience in (PUBLIC, viewer))
        assert state.project_records(viewer)["counters"]["gold"] == {"value": expected}
