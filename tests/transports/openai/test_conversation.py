from hypothesis import given
from hypothesis import strategies as st

from rpd.transports.openai.conversation import (
    MAX_RECENT_EXCHANGES,
    ClientMessage,
    Conversation,
    compute_fingerprint,
    encode_zero_width_marker,
)
from rpd.transports.openai.wire.requests import ChatRequest
from tests.support.chat_client import build_dm_message, build_system_message, build_user_message


@given(st.text(min_size=1).filter(str.strip), st.integers(0, 2**30 - 1))
def test_a_reply_keeps_its_marker_and_fingerprint_after_whitespace_changes(text, mark):
    reply = " \n ".join(f"{text}.{encode_zero_width_marker(mark)}".split())
    (exchange,) = Conversation(
        [ClientMessage("user", "Go."), ClientMessage("assistant", reply), ClientMessage("user", "On.")]
    ).recent_exchanges
    assert exchange.mark == mark
    assert compute_fingerprint(f"{text}.") in exchange.dm_fingerprints


@given(st.lists(st.tuples(st.sampled_from(["system", "user", "assistant"]), st.sampled_from("abc"))))
def test_every_non_system_message_is_in_the_history_or_the_input(lines):
    conversation = Conversation([ClientMessage(*line) for line in lines])
    combined_text = (
        "".join(exchange.player + exchange.dm for exchange in conversation.list_exchanges()) + conversation.input
    )
    assert "".join(combined_text.split()) == "".join(text for role, text in lines if role != "system")


def test_the_middle_of_a_long_chat_is_not_read_to_match_it():
    unreadable = {}
    outer_messages = [build_user_message("Go."), build_dm_message("On.")] * (MAX_RECENT_EXCHANGES + 1)
    request = ChatRequest.model_construct(
        messages=[
            build_system_message("Be brief."),
            *outer_messages,
            unreadable,
            *outer_messages,
            build_user_message("Up."),
        ]
    )
    conversation = request.to_conversation()
    assert (conversation.system_prompt, len(conversation.recent_exchanges), conversation.input) == (
        "Be brief.",
        MAX_RECENT_EXCHANGES,
        "Up.",
    )
