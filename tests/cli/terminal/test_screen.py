from io import StringIO

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console

from rpd.cli.terminal.transcript import TerminalTranscript
from rpd.client.screen import TerminalWriter


def create_screen():
    output = StringIO()
    return TerminalWriter(Console(file=output, force_terminal=True, width=21)), output


def render_stream(chunks):
    screen, output = create_screen()
    for chunk in chunks:
        screen.stream_text(chunk)
    screen.end_line()
    return output.getvalue()


@pytest.mark.parametrize(
    "text", ["The bell has rung every night for sixty years.", "钟响了六十年，一夜，都没停过。他说：“醒醒！”"]
)
def test_text_wraps_between_words_for_any_chunking(text):
    lines = render_stream(text).splitlines()
    assert lines == render_stream([text]).splitlines()
    assert "".join(lines) == text
    assert all(cell_len(line.rstrip()) <= 20 and line[0] not in "，。 " for line in lines)


def test_escapes_and_markup_are_shown_as_text():
    assert render_stream(["[red]:x:\x1b", "[2J"]) == "[red]:x:\\u001b[2J\n"


@given(st.lists(st.text()))
def test_no_text_reaches_the_terminal_as_a_control_character(pieces):
    assert not any(ord(char) < 32 or 127 <= ord(char) < 160 for char in set(render_stream(pieces)) - {"\n", "\t"})


@given(st.lists(st.text("ab 龍。“”\n")))
def test_wrapping_preserves_all_text(pieces):
    assert render_stream(pieces).replace("\n", "") == "".join(pieces).replace("\n", "")


def test_a_restarted_reply_is_marked_and_its_replacement_is_shown_once():
    output = StringIO()
    transcript = TerminalTranscript(TerminalWriter(Console(file=output)))
    for kind, text in [("text", "Old"), ("restart", ""), ("text", "\n New ")]:
        transcript.show_update({"type": "delta", "kind": kind, "text": text})
    transcript.show_update({"type": "message", "role": "dm", "text": "New [end]", "choices": [], "truncated": False})
    assert output.getvalue() == "Old\n(The text above was withdrawn.)\n\nNew [end]\n\n"
