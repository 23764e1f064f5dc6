"""The schema of one style layer, and the merge of the session, workspace and global layers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from rpd.features.style.dials import DEFAULT_DIAL_VALUE, DIALS, MAX_DIAL_VALUE, MIN_DIAL_VALUE, NAMED_STYLES
from rpd.text import fold_text

STYLE = "style"
"""The collection of the session layer: each setting by its name, and each limit by `ContentLimit.key`."""
MAX_LIMITS = 100
MAX_TOPIC_LENGTH = 200

LayerName = Literal["session", "workspace", "global"]
LimitKind = Literal["line", "veil"]
StyleLevel = Literal["full", "brief", "off"]


def _validate_style_name(name: Any) -> Any:
    if isinstance(name, str) and (name := fold_text(name.strip())) not in NAMED_STYLES:
        raise ValueError(f"choose from {', '.join(NAMED_STYLES)}")
    return name


def _normalize_whitespace(text: Any) -> Any:
    return " ".join(text.split()) if isinstance(text, str) else text


CASE_INSENSITIVE = BeforeValidator(lambda word: fold_text(word.strip()) if isinstance(word, str) else word)
Dial = Annotated[int, Field(ge=MIN_DIAL_VALUE, le=MAX_DIAL_VALUE)]
Topic = Annotated[
    str, StringConstraints(min_length=1, max_length=MAX_TOPIC_LENGTH), BeforeValidator(_normalize_whitespace)
]


class StyleSettings(BaseModel):
    """An unset field is inherited from the next lower layer."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    pace: Dial | None = None
    dice: Dial | None = None
    danger: Dial | None = None
    freedom: Dial | None = None
    detail: Dial | None = None
    options: Dial | None = None
    tone: Dial | None = None
    warmth: Dial | None = None
    style: Annotated[str, BeforeValidator(_validate_style_name)] | None = None
    level: Annotated[StyleLevel, CASE_INSENSITIVE] | None = None

    def dump_set_fields(self) -> dict[str, Any]:
        return self.model_dump(include=set(StyleSettings.model_fields), exclude_none=True)


@dataclass(frozen=True)
class ContentLimit:
    kind: LimitKind
    topic: str
    layer: LayerName
    by_owner: bool = True

    @property
    def key(self) -> str:
        return f"{self.kind}:{fold_text(self.topic)}"


@dataclass(frozen=True)
class StyleLayer:
    name: LayerName
    settings: Mapping[str, Any]
    limits: tuple[ContentLimit, ...]

    @classmethod
    def from_session_records(cls, records: Mapping[str, Any]) -> StyleLayer:
        settings = {name: value for name, value in records.items() if name in StyleSettings.model_fields}
        limits = (ContentLimit(**record, layer="session") for key, record in records.items() if key not in settings)
        return cls("session", settings, tuple(limits))

    def to_records(self) -> dict[str, Any]:
        limits = {
            limit.key: {"kind": limit.kind, "topic": limit.topic, "by_owner": limit.by_owner} for limit in self.limits
        }
        return {**self.settings, **limits}

    def resolve_values(self) -> dict[str, Any]:
        """Return the layer's values. A named style sets all eight dials, and explicit dials override it."""
        style_dials = NAMED_STYLES.get(self.settings.get("style", ""))
        dials = {} if style_dials is None else dict.fromkeys(DIALS, DEFAULT_DIAL_VALUE) | style_dials
        return dials | {name: value for name, value in self.settings.items() if name != "style"}


@dataclass(frozen=True)
class Style:
    dials: dict[str, int]
    level: StyleLevel
    sources: dict[str, LayerName]
    """The name of the layer that set each dial and `level`. Default values have no entry."""
    limits: tuple[ContentLimit, ...]
    """The limits of all layers. A higher layer can add limits, but cannot remove any."""

    @classmethod
    def from_layers(cls, *layers: StyleLayer) -> Style:
        """Merge `layers`, which are in ascending order of precedence."""
        values = {name: value for layer in layers for name, value in layer.resolve_values().items()}
        return cls(
            {dial: values.get(dial, DEFAULT_DIAL_VALUE) for dial in DIALS},
            values.get("level", "full"),
            {name: layer.name for layer in layers for name in layer.resolve_values()},
            tuple(limit for layer in layers for limit in layer.limits),
        )

    @property
    def name(self) -> str | None:
        """The named style that the dials match, if any."""
        return next((name for name, dials in NAMED_STYLES.items() if dials == self.non_default_dials), None)

    @property
    def non_default_dials(self) -> dict[str, int]:
        return {dial: value for dial, value in self.dials.items() if value != DEFAULT_DIAL_VALUE}

    def list_topics(self, kind: LimitKind) -> list[str]:
        """Return the distinct topics of `kind`. A topic that is both a line and a veil counts as a line."""
        strictest: dict[str, ContentLimit] = {}
        for limit in sorted(self.limits, key=lambda limit: limit.kind != "line"):
            strictest.setdefault(fold_text(limit.topic), limit)
        return [limit.topic for limit in strictest.values() if limit.kind == kind]
