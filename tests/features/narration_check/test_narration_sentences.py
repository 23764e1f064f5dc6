"""The development set, and sentence splitting."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.narration_check import DEVELOPMENT_SET, check_case, read_cases
from rpd.loop.sentences import SentenceSplitter, split_sentences

MAX_ERROR_COUNTS = {"development_en": 1, "development_en_consistent": 4}


@pytest.mark.parametrize("path", sorted(DEVELOPMENT_SET.parent.glob("development*.jsonl")), ids=lambda path: path.name)
def test_development_set_errors_stay_within_the_documented_counts(path):
    cases = read_cases(path)
    assert len(cases) >= 150
    errors = [case["text"] for case in cases if bool(check_case(case)) != (case["label"] == "contradiction")]
    assert len(errors) <= MAX_ERROR_COUNTS.get(path.stem, 0), errors


def test_quotations_ellipses_and_decimals_end_no_sentence():
    sentences = ["You roll a d20... 18!", ' "Stop. Now!" you say.', " *It is 2.5 miles.*", "\n\n1. Go", "\n好。", "走"]
    assert split_sentences("".join(sentences)) == sentences


@given(st.lists(st.text('a1 .!"*\n。“”', max_size=6), max_size=12))
def test_splitting_does_not_depend_on_chunks(chunks):
    splitter = SentenceSplitter()
    sentences = [sentence for chunk in chunks for sentence in splitter.add_text(chunk)] + [splitter.flush_text()]
    assert list(filter(None, sentences)) == split_sentences("".join(chunks))
