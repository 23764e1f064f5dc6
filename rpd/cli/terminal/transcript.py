"""Prints a session's updates for a player, without hidden state or the results of secret rolls."""

from collections.abc import Iterable

from rpd.cli.terminal.player_input import PROMPT
from rpd.client.http import Json
from rpd.client.screen import TerminalWriter
from rpd.sessions.display_blocks import TerminalLine, format_image_line

TURN_END_MESSAGES = {
    "cancelled": "Cancelled.",
    "interrupted": "This turn was interrupted.",
    "failed": "The turn failed.",
}


class TerminalTranscript:
    def __init__(self, screen: TerminalWriter) -> None:
        self._screen = screen
        self._streamed_chunks: list[str] = []
        self._is_reasoning = False
        self.choices: list[str] = []
        """The choices of the latest message."""

    def show_update(self, update: Json) -> None:
        match update:
            case {"type": "delta", "kind": kind, "text": text}:
                self._show_delta(kind, text)
            case {"type": "message", "role": "player"}:
                self.choices = []
                self._screen.print_blank_line()
                # The prefix on every line distinguishes a player's text from narration and rolls.
                for line in update["text"].splitlines():
                    self._screen.print_line(f"{update['speaker']}{PROMPT}{line}", "bold")
                self.show_lines(format_image_line(image["label"]) for image in update["pictures"])
            case {"type": "message"}:
                self._show_message(update)
            case {"type": "tool"}:
                self.show_lines(update["terminal_lines"])
            case {"type": "turn_ended", "status": status, "error": error} if status in TURN_END_MESSAGES:
                self._streamed_chunks.clear()
                self._screen.print_blank_line()
                cause = f" {error['message']}" if error else ""
                self._screen.print_line(f"{TURN_END_MESSAGES[status]}{cause} /retry plays it again.", "yellow")
            case {"type": "warning", "error": error}:
                self._screen.print_line(error["message"], "yellow")

    def show_lines(self, lines: Iterable[TerminalLine]) -> None:
        for text, style in lines:
            self._screen.print_line(f"  {text}", style)

    def _show_delta(self, kind: str, text: str) -> None:
        if kind == "text":
            self._stream_text(text)
        elif kind == "restart" and self._streamed_chunks:
            self._streamed_chunks.clear()
            self._screen.print_line("(The text above was withdrawn.)", "yellow")
        elif kind == "reasoning" and not self._is_reasoning:
            self._is_reasoning = True
            self._screen.print_line("Thinking…", "dim")

    def _stream_text(self, text: str) -> None:
        if not self._streamed_chunks:
            if not (text := text.lstrip()):
                return
            self._screen.print_blank_line()
        self._streamed_chunks.append(text)
        self._screen.stream_text(text)

    def _show_message(self, message: Json) -> None:
        text, streamed_text = message["text"], "".join(self._streamed_chunks).rstrip()
        if text.startswith(streamed_text):
            self._stream_text(text[sum(map(len, self._streamed_chunks)) :])
        else:
            self._show_delta("restart", "")
            self._stream_text(text)
        self._streamed_chunks.clear()
        self._is_reasoning = False
        self.choices = message["choices"]
        for number, choice in enumerate(self.choices, 1):
            self._screen.print_line(f"  {number}. {choice}", "cyan")
        if message["truncated"]:
            self._screen.print_line("(Cut short.)", "yellow")
        self._screen.print_blank_line()
