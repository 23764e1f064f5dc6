from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rpd.loop.model import Delta
from rpd.loop.reasoning import ReasoningParser, remove_reasoning
from rpd.loop.reasoning_markers import ANSWER_DELIMITERS, IMPLICIT_END_MARKERS, MARKER_PAIRS
from rpd.loop.response_buffer import ResponseBuffer

SPLIT_INDEXES = st.lists(st.integers(0, 160), max_size=40)
MARKERS = [marker for pair in MARKER_PAIRS for marker in (pair.start, pair.end)] + sorted(ANSWER_DELIMITERS)
FRAGMENTS = st.sampled_from(MARKERS) | st.sampled_from(["a", "门", " ", "\n", "`", "<", "</thi", "[", "Here "])


def split_text(text, indexes):
    return [text[start:end] for start, end in pairwise([0, *sorted(indexes), None])]


def parse_chunks(chunks, **options):
    deltas = []
    parser = ReasoningParser(deltas.append, **options)
    for chunk in chunks:
        parser.feed_chunk(chunk)
    parser.finish_reply()
    return parser, deltas


def join_text_deltas(deltas):
    return "".join(delta.text for delta in deltas if delta.kind == "text")


@pytest.mark.parametrize(
    "reply",
    [
        "SECRET\n</think>\n\nWe cross.",
        "SECRET <thought>SECRET</thought> SECRET</think>We cross.",
        "\n<thinking>SECRET</thinking>\nWe cross.",
        "<Thought>SECRET</Thought>We cross.",
        "We <think>SECRET</think>cross.",
        "We cross.<think>SECRET",
        "<think>SECRET `</think>` SECRET ```</think>We cross.",
        "<|channel>thought\nSECRET<channel|>We cross.",
        "<|channel|>analysis<|message|>SECRET<|end|><|start|>assistant<|channel|>final<|message|>We cross.",
        "[THINK]SECRET[/THINK]We cross.",
        "<|START_THINKING|>SECRET<|END_THINKING|><|START_RESPONSE|>We cross.<|END_RESPONSE|>",
        "<think>SECRET</think>\n<answer>\nWe cross.</answer>",
        "SECRET\n[BEGIN FINAL RESPONSE]\nWe cross.[END FINAL RESPONSE]",
        "Here is my thought process: SECRET Here is my response: We cross.",
        '<context channel="rp:turn">\nSECRET\n</context>\nWe cross.',
        "<context>SECRET</context> SECRET</think>We cross.",
    ],
)
def test_reasoning_is_removed_from_complete_and_streamed_replies(reply):
    _, deltas = parse_chunks(reply, is_buffering=True)
    assert remove_reasoning(reply) == join_text_deltas(deltas) == "We cross."


@pytest.mark.parametrize(
    "reply",
    [
        " I think 1 < 2. [Think] <thin",
        'Odo says: "Here is my thought process: run. Here is my response: no."',
        "The tags are `<think>` and `</think>`.",
        "<answer>42</answer>",
    ],
)
def test_text_that_resembles_a_marker_is_unchanged(reply):
    assert remove_reasoning(reply) == join_text_deltas(parse_chunks(reply)[1]) == reply


@given(st.lists(FRAGMENTS, max_size=10).map("".join), SPLIT_INDEXES, st.booleans(), st.booleans())
def test_chunk_boundaries_do_not_change_the_result(reply, indexes, is_buffering, expects_end):
    options = {"is_buffering": is_buffering, "expected_end": "</think>" if expects_end else None}
    expected, _ = parse_chunks([reply], **options)
    parser, deltas = parse_chunks(split_text(reply, indexes), **options)
    assert (parser.text, parser.reasoning) == (expected.text, expected.reasoning)
    last_restart = max((index for index, delta in enumerate(deltas) if delta.kind == "restart"), default=0)
    assert join_text_deltas(deltas[last_restart:]).strip() == parser.text.strip()


@given(st.sampled_from(MARKER_PAIRS), SPLIT_INDEXES, st.booleans())
def test_no_text_delta_contains_reasoning(pair, indexes, omits_start):
    is_implicit = omits_start and pair.end in IMPLICIT_END_MARKERS
    reply = f"{'' if is_implicit else pair.start}SECRET{pair.end}We cross."
    parser, deltas = parse_chunks(split_text(reply, indexes), is_buffering=is_implicit)
    assert (join_text_deltas(deltas), parser.reasoning) == ("We cross.", "SECRET")


def stream_draft(text, indexes):
    deltas = []
    draft = ResponseBuffer(["rp_state"], deltas.append)
    for chunk in split_text(text, indexes):
        draft.add_delta(Delta("text", chunk))
    return draft, join_text_deltas(deltas)


@pytest.mark.parametrize(
    "printed_call",
    [
        '{"arguments": {"note": "SECRET%s"}, "name": "rp_state"}',
        '{"arguments": {"note": "SECRET%s',
        '{\n "id": 1, "parameters": {"a": "\\"}}", "note": "SECRET%s"}, "name": "rp_state"}',
        "[{'args': {'note': 'SECRET%s'}, 'name': 'rp_state'}]",
    ],
)
@given(indexes=SPLIT_INDEXES)
def test_arguments_before_the_tool_name_are_never_streamed(printed_call, indexes):
    text = "You lunge. " + printed_call % ("." * 80)
    draft, streamed_text = stream_draft(text, indexes)
    assert draft.contains_tool_call(text)
    assert "SECRET" not in streamed_text + draft.text


@given(SPLIT_INDEXES)
def test_json_that_is_not_a_tool_call_is_streamed(indexes):
    text = 'The slate reads {"name": "Odo", "debt": {"gold": "}3"}} and {"b": 1}. ' + "Rain. " * 10
    assert stream_draft(text, indexes)[1] == text
