"""Player input, from a TTY with line editing or from a pipe."""

import asyncio
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

lazy from prompt_toolkit import PromptSession

from rpd.client.screen import TerminalWriter

PROMPT = "> "


class PlayerInput(Protocol):
    async def read_line(self) -> str | None:
        """Return the next line, or None at end of input."""

    async def confirm_approval(self) -> bool: ...


class InteractiveInput:
    def __init__(self, screen: TerminalWriter) -> None:

        self._screen = screen
        self._session: PromptSession[str] = PromptSession(interrupt_exception=EOFError)

    async def read_line(self, prompt: str = PROMPT) -> str | None:
        self._screen.record_input_line()
        try:
            return await self._session.prompt_async(prompt, handle_sigint=False)
        except EOFError:
            return None

    async def confirm_approval(self) -> bool:
        return (await self.read_line("Allow it? [y/N] ") or "").strip().lower() in ("y", "yes")


class PipedInput:
    def __init__(self, screen: TerminalWriter) -> None:
        self._screen = screen

    async def read_line(self) -> str | None:
        line = (await asyncio.to_thread(sys.stdin.buffer.readline)).decode("utf-8-sig", "replace")
        if line.strip():
            self._screen.print_line(PROMPT + line.strip(), "bold")
        return line or None

    async def confirm_approval(self) -> bool:
        """Always deny: the next line was written before the prompt appeared, so it cannot be the answer."""
        self._screen.print_line("Refused, because input is piped and there is nobody to ask.", "yellow")
        return False


def create_player_input(screen: TerminalWriter) -> PlayerInput:
    return InteractiveInput(screen) if sys.stdin.isatty() and sys.stdout.isatty() else PipedInput(screen)


@contextmanager
def capture_interrupt() -> Iterator[asyncio.Event]:
    """Yield an event that the first SIGINT sets. A second SIGINT goes to the previous handler."""
    interrupted, loop = asyncio.Event(), asyncio.get_running_loop()

    def on_interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, previous_handler)
        loop.call_soon_threadsafe(interrupted.set)

    previous_handler = signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous_handler)
