import pytest
from hypothesis import given
from hypothesis import strategies as st

from rpd.providers.demo.adventure import LANGUAGES, load_adventure
from rpd.providers.demo.choice_matching import match_choice

CHOICE_IDS = ["street", "roofs", "maud"]


@pytest.mark.parametrize(
    "message",
    ["2", " 2. ", "２", "#2", "Option 2", "第二个", "我选 2", "I take the ROOFS!", "我想上屋顶", "走roof"],
)
def test_a_choice_is_matched_by_number_or_keyword(message):
    assert match_choice(message, CHOICE_IDS) == "roofs"


@pytest.mark.parametrize(
    "message", ["0", "4", "I have 2 apples", "waterproof", "street or roof?", "I don’t ask", "我不问", "?"]
)
def test_ambiguous_input_matches_no_choice(message):
    assert match_choice(message, CHOICE_IDS) is None


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_choice_is_matched_by_its_label(language):
    beats = load_adventure(language).beats
    for beat in beats.values():
        assert [match_choice(beats[id].label, beat.choices) for id in beat.choices] == list(beat.choices)


@given(st.text())
def test_any_text_gives_an_offered_choice_or_none(message):
    assert match_choice(message, CHOICE_IDS) in (*CHOICE_IDS, None)
