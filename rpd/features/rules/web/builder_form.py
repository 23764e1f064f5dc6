"""The builder's form, which is independent of the ruleset.

A draft holds the form's raw values. A form is built from a draft by dropping every illegal value, so a stale draft
cannot produce an illegal character.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from rpd.features.rules.web.labels import translate_phrase
from rpd.web.i18n import Translator


@dataclass(frozen=True)
class Draft:
    values: Mapping[str, Sequence[str]]
    t: Translator
    is_host: bool
    party_level: int = 1
    rolled_scores: Sequence[int] = ()
    changed_name: str = ""
    """The name of the field that the user changed last. It takes precedence in a conflict."""
    fills_pending: bool = False
    """Whether every pending choice takes its default."""

    def get_value(self, name: str, options: Sequence[str], default: str | None = None) -> str:
        """Return the value of `name` if it is in `options`, or else `default`, which defaults to the first option."""
        fallback = options[0] if default is None else default
        return next((value for value in self.values.get(name, ()) if value in options), fallback)

    def get_number(self, name: str, options: Sequence[int], default: int) -> int:
        return int(self.get_value(name, list(map(str, options)), str(default)))


@dataclass(frozen=True)
class Option:
    value: str
    label: str
    detail: str = ""


@dataclass(frozen=True)
class Field:
    kind: Literal["radio", "checkbox", "select"]
    name: str
    label: str
    options: Sequence[Option]
    selected: Sequence[str]
    pending_count: int = 0
    hint: str = ""


@dataclass(frozen=True)
class Step:
    key: str
    title: str
    fields: Sequence[Field]
    hint: str = ""
    needs_roll: bool = False

    @property
    def is_pending(self) -> bool:
        return self.needs_roll or any(entry.pending_count for entry in self.fields)


@dataclass(frozen=True)
class Form:
    steps: Sequence[Step]
    arguments: dict[str, Any]
    """For `create_sheet`, or for `update_sheet` in a level-up."""
    heading: str
    numbers: Mapping[str, object]
    """The derived values that every step displays, by label."""
    details: Mapping[str, str] = field(default_factory=dict)
    """The rows of the review step, by label."""


def build_number_field(name: str, label: str, options: Sequence[int], value: int, hint: str = "") -> Field:
    return Field("select", name, label, [Option(str(number), str(number)) for number in options], [str(value)], 0, hint)


def format_terms(t: Translator, names: Iterable[str], *categories: str) -> str:
    return t("panel.comma").join(translate_phrase(t, name, *categories) for name in names)


def format_items(t: Translator, quantities: Mapping[str, int]) -> str:
    labels = (t.translate_term(name) + (f" ×{count}" if count > 1 else "") for name, count in quantities.items())
    return " · ".join(labels)
