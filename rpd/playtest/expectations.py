"""The models of a step's `expect` block."""

# Pydantic copies each default.
# ruff: noqa: RUF012

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from rpd.game.lore.entry import find_pattern_error
from rpd.playtest.fields import ScriptModel, StringList, allow_shorthand, allow_single_item


def _validate_pattern(phrase: str) -> str:
    if error_message := find_pattern_error(phrase):
        raise ValueError(error_message)
    return phrase


Phrase = Annotated[str, Field(min_length=1), AfterValidator(_validate_pattern)]
Phrases = Annotated[list[Phrase], allow_single_item(str)]


class TextExpectation(ScriptModel):
    """Phrases, matched ignoring case and whitespace, or /patterns/."""

    has: Phrases = []
    lacks: Phrases = []


class BoundsExpectation(ScriptModel):
    at_least: float | None = None
    at_most: float | None = None

    @model_validator(mode="after")
    def _require_bound(self) -> BoundsExpectation:
        if self.at_least is None and self.at_most is None:
            raise ValueError("Give at_least, at_most or both.")
        return self


TextShorthand = Annotated[TextExpectation, allow_shorthand(TextExpectation, "has", str | list[str])]


class RequestExpectation(TextExpectation):
    """The step's last request, as a whole or by channel."""

    system: TextShorthand | None = None
    """The persona, the tools' guidance and the standing channel."""
    standing: TextShorthand | None = None
    """rp:standing: the world, the notes and constant lore."""
    turn: TextShorthand | None = None
    """rp:turn: the state, lore and cards that apply to this turn, sent now or still in view."""
    history: TextShorthand | None = None
    """Every message, with the summary."""
    results: TextShorthand | None = None
    """The results of this turn's tool calls."""


class LoreExpectation(ScriptModel):
    """Entries, by title."""

    fired: StringList = []
    silent: StringList = []
    cut: StringList = []
    """Triggered, but omitted because of the token budget."""


class ToolExpectation(ScriptModel):
    offered: StringList = []
    not_offered: StringList = []
    called: StringList = []
    """In this order; other calls may occur in between."""
    not_called: StringList = []
    failed: StringList = []
    """The calls that end in an error, in order. Any other error fails the step."""
    before_narration: StringList = []
    """Called successfully before the first narration text."""


class CharacterExpectation(ScriptModel):
    status: Any = None
    conditions: Any = None
    goal: Any = None
    abilities: Any = None
    counters: dict[str, Any] = {}
    inventory: dict[str, Any] = {}
    """Quantities by name."""


class StateExpectation(ScriptModel):
    """Only the specified fields are checked. null means that the field is absent."""

    scene: Any = None
    time: Any = None
    location: Any = None
    present: Any = None
    initiative: Any = None
    clues: Any = None
    flags: dict[str, Any] = {}
    counters: dict[str, Any] = {}
    characters: dict[str, CharacterExpectation | None] = {}


RecordExpectations = Annotated[list[dict[str, Any]], allow_single_item(dict[str, Any])]


class StepExpectation(ScriptModel):
    status: Literal["completed", "failed", "cancelled", "waiting"] | None = None
    """The turn's status. `waiting` means paused for an approval or a roll."""
    error: str | None = None
    """The code with which the turn or the step failed."""
    request: Annotated[RequestExpectation, allow_shorthand(RequestExpectation, "has", str | list[str])] | None = None
    lore: Annotated[LoreExpectation, allow_shorthand(LoreExpectation, "fired", str | list[str])] | None = None
    tools: Annotated[ToolExpectation, allow_shorthand(ToolExpectation, "called", str | list[str])] = ToolExpectation()
    rolls: RecordExpectations | None = None
    """One entry for each roll, with the fields to check, such as total or success."""
    catches: StringList | None = None
    """The category of each catch of the narration check, in order, such as damage or reroll. [] expects none."""
    state: StateExpectation | None = None
    sheets: dict[str, dict[str, Any]] = {}
    """By the name of a character or foe, the fields of its `get_sheet` value to check."""
    assets: RecordExpectations | None = None
    """One entry for each image in the library, in any order: kind, label, characters, tags, prompt."""
    players_read: TextShorthand | None = None
    """Narration, questions and their choices, open rolls, and changes that are not hidden."""
    read_by: dict[str, TextShorthand] = {}
    """By player name: `players_read` plus that player's private messages."""
    prompt_tokens: BoundsExpectation | None = None
    """The estimated size of the step's largest request."""
    cache_reuse: BoundsExpectation | None = None
    """The fraction of the step's first request, from 0 to 1, that is a prefix of the previous request."""
