import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rpd.game.lore.text_merge import merge_text


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        ("a", "ours\n\nb", "theirs", "theirs\n\nb"),
        ("a", "a\nb", "a\n\nc", "a\nb\n\nc"),
        ("a", "A\nb", "a\nb", "A\nb"),
        ("a", "b\n\na", "A", "b\n\nA"),
        ("a\n\nb", "a", "a\n\nB", "a\n\nB"),
        ("a\n\nb", "a\n\nB", "a", "a"),
    ],
)
def test_both_changes_are_kept_and_theirs_wins_on_overlap(base, ours, theirs, expected):
    assert merge_text(base, ours, theirs) == expected


@settings(derandomize=True)
@given(st.lists(st.sampled_from(["base", "ours", "theirs"]), max_size=12))
def test_edits_to_different_paragraphs_are_all_kept(authors):
    def build_text(*editors):
        return "\n\n".join(f"{author if author in editors else 'base'} {index}" for index, author in enumerate(authors))

    assert merge_text(build_text(), build_text("ours"), build_text("theirs")) == build_text("ours", "theirs")
