"""The display form of tool results. Each block renders itself for every interface."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Self

from rpd.game.results import ImageRecord, RollOutcome, RollResult, StateChange
from rpd.game.state.change_summary import format_state_change
lazy from rpd.tools.state import describe_change

type TerminalLine = tuple[str, str]
"""A text and its Rich style."""
VERDICT_STYLES = frozendict({True: "green", False: "red", None: "cyan"})


class DisplayBlock:
    """Subclasses are frozen dataclasses. All methods return plain text, which each interface escapes."""

    template: ClassVar[str] = "play/blocks/text.html"
    """Receives `blocks`, which are consecutive blocks of this type, and `is_secret`."""
    card_class: ClassVar[str] = "roll"
    """The CSS class of a story card that starts with this block."""
    spoiler_key: ClassVar[str] = "play.spoiler"
    """The message that labels the collapsed element around secret blocks. If empty, they are not collapsed."""
    terminal_spoiler: ClassVar[str] = ""
    """The line that the terminal prints instead of a secret block."""
    markdown_label: ClassVar[Literal["Roll", "State", "Note"]] = "Note"
    is_exported: ClassVar[bool] = True
    """Whether the story export includes the block."""

    def format_lines(self) -> list[str]:
        """Return the text that playtests check. It is also the default for the other forms."""
        return []

    def format_markdown_parts(self) -> list[str]:
        return self.format_lines()

    def format_terminal_lines(self) -> list[TerminalLine]:
        return [(f"· {line}", "dim") for line in self.format_lines()]


@dataclass(frozen=True)
class RollBlock(DisplayBlock):
    template, spoiler_key = "play/blocks/roll.html", "play.roll.spoiler"
    terminal_spoiler, markdown_label = "◆ A secret roll", "Roll"

    outcomes: tuple[RollOutcome, ...]
    subject: str = ""
    roller: str = ""
    """The name of the player who rolled, if the session has seats."""
    target: float | None = None
    under: bool = False
    seed: str = ""

    @classmethod
    def from_result(cls, result: RollResult) -> Self:
        outcome = {name: value for name, value in result.items() if name in RollOutcome.__annotations__}
        return cls(
            tuple(result.get("rolls") or [outcome]),  # type: ignore[list-item]
            result.get("reason") or result.get("table", ""),
            result.get("by", ""),
            result.get("target"),
            result.get("under", False),
            result.get("seed", ""),
        )

    def format_lines(self) -> list[str]:
        text, label = "\n".join(outcome["text"] for outcome in self.outcomes), " (seeded)" if self.seed else ""
        return (f"{self.subject}{label}: {text}" if self.subject else text + label).splitlines()

    def format_terminal_lines(self) -> list[TerminalLine]:
        subject = (self.subject or "Roll") + (" (seeded)" if self.seed else "")
        return [(f"◆ {subject}: {roll['text']}", VERDICT_STYLES[roll.get("success")]) for roll in self.outcomes]


@dataclass(frozen=True)
class StateChangeBlock(DisplayBlock):
    template, card_class, spoiler_key = "play/blocks/state_change.html", "changes", ""
    markdown_label, is_exported = "State", False

    change: StateChange

    def format_lines(self) -> list[str]:
        subject = " ".join(filter(None, [self.change["whose"], self.change["name"] or self.change["what"]]))
        return [f"{subject}: {self.change['new']}"]

    def format_markdown_parts(self) -> list[str]:
        return [describe_change(self.change)]

    def format_terminal_lines(self) -> list[TerminalLine]:
        return [(f"· {format_state_change(self.change)}", "dim")]


@dataclass(frozen=True)
class ImagesBlock(DisplayBlock):
    template, card_class = "play/blocks/images.html", "picture"

    images: tuple[ImageRecord, ...]

    def format_terminal_lines(self) -> list[TerminalLine]:
        return [format_image_line(image["label"]) for image in self.images]


@dataclass(frozen=True)
class WhisperBlock(DisplayBlock):
    """The terminal and Markdown omit it."""

    template, card_class, spoiler_key = "play/blocks/whisper.html", "whisper", ""

    seat: str
    recipient: str
    text: str

    def format_lines(self) -> list[str]:
        return [self.text]

    def format_markdown_parts(self) -> list[str]:
        return []

    def format_terminal_lines(self) -> list[TerminalLine]:
        return []


@dataclass(frozen=True)
class NoteBlock(DisplayBlock):
    """A translated status line that is not part of the story. Only the web app displays it."""

    template, card_class, spoiler_key = "play/blocks/note.html", "aside", ""

    message_key: str
    parameters: Mapping[str, str | int] = field(default_factory=dict)


@dataclass(frozen=True)
class TextBlock(DisplayBlock):
    text: str
    phrases: tuple[NoteBlock, ...] = ()
    """If any, the web app displays their translations instead of `text`."""

    def format_lines(self) -> list[str]:
        return self.text.splitlines()


def format_image_line(label: str) -> TerminalLine:
    return f"▣ {label or 'A picture'} (see it in the web app)", "cyan"
