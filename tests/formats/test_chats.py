import pytest

from rpd.errors import Invalid
from rpd.formats.chats import ChatFileMessage
from rpd.formats.reader import read_file
from tests.support.cards import build_chat, build_chat_message, encode_json

ROWS = [build_chat_message("{{char}} nods at {{user}}."), build_chat_message("Hello.", player=True)]
MESSAGES = (ChatFileMessage("Mara Venn", False, "Mara Venn nods at {{user}}."), ChatFileMessage("Ash", True, "Hello."))


@pytest.mark.parametrize(
    "data",
    [
        build_chat(*ROWS),
        build_chat(*ROWS, user_name="unused", character_name="unused"),
        b"\xef\xbb\xbf" + build_chat(*ROWS).replace(b"\n", b"\r\n\r\n"),
        build_chat(*ROWS).split(b"\n", 1)[1],
        encode_json(ROWS),
    ],
    ids=["plain", "unnamed header", "Windows", "no header", "JSON array"],
)
def test_a_chat_is_parsed_in_every_supported_layout(data):
    result = read_file("x.jsonl", data)
    assert (result.name, result.messages, result.notes) == ("Mara Venn", MESSAGES, ())


@pytest.mark.parametrize(
    ("displayed_text", "swipe_id", "expected"),
    [
        ("b", 1, "b"),
        ("a", 1, "b"),
        ("", 1, "b"),
        ("b, edited", 1, "b, edited"),
        ("a", 7, "a"),
        ("b", None, "b"),
    ],
)
def test_the_chosen_swipe_is_taken(displayed_text, swipe_id, expected):
    result = read_file("x", build_chat(build_chat_message(displayed_text, swipes=["a", "b"], swipe_id=swipe_id)))
    assert [message.text for message in result.messages] == [expected]


def test_omitted_content_is_counted_in_warnings():
    rows = [build_chat_message("Secret", is_system=True)] * 2 + [build_chat_message("", extra={"image": "a.png"})]
    rows.append(build_chat_message("a", swipes=["a", "b", "c"], swipe_id=0))
    result = read_file("x", build_chat(*rows, chat_metadata={"note_prompt": "Keep it grim."}))
    assert len(result.messages) == 1
    assert {note.code: note.count for note in result.notes} == {
        "hidden_messages": 2,
        "empty_messages": 1,
        "other_swipes": 2,
        "attachments": 1,
        "authors_note": 1,
    }


@pytest.mark.parametrize(("tail", "expected_location"), [(b'{"mes": "cut', "line 4"), (b"[1]", "Record 4")])
def test_a_malformed_line_rejects_the_chat_and_reports_its_position(tail, expected_location):
    with pytest.raises(Invalid, match=expected_location):
        read_file("x", build_chat(*ROWS) + tail)


def test_a_comment_macro_in_a_chat_stays_because_the_file_is_not_kept():
    result = read_file("x", build_chat(build_chat_message("Hi. {{// brb}}", player=True)))
    assert result.messages[0].text == "Hi. {{// brb}}"


def test_reasoning_is_removed_from_model_messages_only():
    text = "The plan.</think>We cross."
    result = read_file("x.jsonl", build_chat(build_chat_message(text), build_chat_message(text, player=True)))
    assert [message.text for message in result.messages] == ["We cross.", text]
    assert [(note.code, note.count) for note in result.notes] == [("reasoning_removed", 1)]
