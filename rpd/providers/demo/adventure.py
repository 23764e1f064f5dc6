"""The demo adventure: the plot from `plot.toml`, merged with one language's translation file."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

from pydantic import TypeAdapter

LANGUAGES = ("en", "zh")
OPENING_BEAT_ID = "shore"
FIGHT_BEAT_ID = "fight"


@dataclass(frozen=True)
class Beat:
    """One reply: narration and state changes, followed by a roll, a question, the next beat or the end."""

    text: str
    calls: dict[str, dict[str, Any]] = field(default_factory=dict)
    rules_calls: tuple[dict[str, Any], ...] = ()
    """Calls of the rules tools, each with `tool` and `arguments`."""
    roll: dict[str, Any] | None = None
    success: str = ""
    failure: str = ""
    question: str = ""
    choices: tuple[str, ...] = ()
    then: str = ""

    # These fields apply when the beat is offered as a choice.
    label: str = ""
    keywords: tuple[str, ...] = ()
    needs: str = ""
    """The id of a prerequisite beat."""


@dataclass(frozen=True)
class FightScript:
    party: tuple[str, ...]
    foes: tuple[str, ...]
    sentences: dict[str, dict[str, tuple[str, ...]]]
    """Alternative sentences by the actor's side and the event."""
    separator: str
    uneventful: str
    instructions: str
    off_script: str
    attack_keywords: tuple[str, ...]
    end_turn_keywords: tuple[str, ...]


@dataclass(frozen=True)
class Adventure:
    language: str
    beats: dict[str, Beat]
    fight: FightScript
    off_script: str
    closing: str
    no_model: str
    negations: tuple[str, ...]

    def contains_passage(self, text: str) -> bool:
        """Return whether `text` is a passage of this adventure, or a prefix of one left by a cancelled turn."""
        passages = [passage for beat in self.beats.values() for passage in (beat.text, beat.question)]
        passages += [self.off_script, self.closing, self.no_model]
        return any(passage.startswith(text) for passage in passages)


@cache
def load_adventure(language: str) -> Adventure:
    translation = _read_toml(language)
    names, connect_hint = translation.pop("names"), translation.pop("connect")
    for id, plot in _read_toml("plot").items():
        beat = translation["beats"][id]
        beat |= _substitute_strings(plot, names | beat)
    translation["fight"] |= {"party": (names["hero"], names["maud"]), "foes": (names["bosun"], names["deckhand"])}
    for ending in ("closing", "no_model"):
        translation[ending] += f"\n\n{connect_hint}"
    return TypeAdapter(Adventure).validate_python(translation | {"language": language})


def _read_toml(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text("utf-8"))


def _substitute_strings(plot: Any, strings: dict[str, Any]) -> Any:
    """Recursively replace each "@name" in `plot` with `strings[name]`."""
    match plot:
        case dict():
            return {key: _substitute_strings(value, strings) for key, value in plot.items()}
        case list():
            return [_substitute_strings(value, strings) for value in plot]
        case str() if plot.startswith("@"):
            return strings[plot[1:]]
    return plot
