"""Read and edit the workspace and global style.toml files, which the owner may also edit. Every method blocks."""

import threading
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError
lazy import tomlkit

from rpd.config.home import STYLE_FILE
from rpd.errors import Forbidden, Invalid
from rpd.features.style.layers import MAX_LIMITS, ContentLimit, LayerName, Style, StyleLayer, StyleSettings, Topic
from rpd.workspace import disk

Topics = Annotated[
    list[Topic],
    Field(max_length=MAX_LIMITS),
    BeforeValidator(lambda raw_value: [raw_value] if isinstance(raw_value, str) else raw_value),
]


class _StyleFileContents(StyleSettings):
    lines: Topics = Field([])
    veils: Topics = Field([])


class StyleFiles:
    def __init__(self, home: Path, workspace: Path) -> None:
        self._paths: dict[LayerName, Path] = {"global": home / STYLE_FILE, "workspace": workspace / STYLE_FILE}
        self._edit_lock = threading.Lock()

    def load_style(self, session_records: Mapping[str, Any]) -> Style:
        """Return the effective style for `session_records`. The files are read on every call."""
        layers = (self._parse_layer(name, self._read_layer_file(name)) for name in self._paths)
        return Style.from_layers(*layers, StyleLayer.from_session_records(session_records))

    def edit_layer(self, name: LayerName, transform: Callable[[StyleLayer], StyleLayer]) -> None:
        """Apply `transform` to the layer `name` and save its file, preserving comments."""

        with self._edit_lock:
            text = self._read_layer_file(name)
            layer = self._parse_layer(name, text)
            old, new, document = _serialize_layer(layer), _serialize_layer(transform(layer)), tomlkit.parse(text)
            for key in old.keys() - new.keys():
                del document[key]
            document.update({key: value for key, value in new.items() if value != old.get(key)})
            self._write_layer_file(self._paths[name].resolve(), tomlkit.dumps(document))

    def _read_layer_file(self, name: LayerName) -> str:
        try:
            return self._paths[name].read_text("utf-8-sig")
        except FileNotFoundError:
            return ""
        except (OSError, UnicodeError) as error:
            raise self._build_style_error(name, str(error)) from error

    def _parse_layer(self, name: LayerName, text: str) -> StyleLayer:
        try:
            contents = _StyleFileContents.model_validate(tomllib.loads(text))
        except ValidationError as error:
            raise self._build_style_error(name, Invalid.from_validation(error).message) from error
        except tomllib.TOMLDecodeError as error:
            raise self._build_style_error(name, str(error)) from error
        lines = (ContentLimit("line", topic, name) for topic in contents.lines)
        veils = (ContentLimit("veil", topic, name) for topic in contents.veils)
        return StyleLayer(name, contents.dump_set_fields(), (*lines, *veils))

    def _build_style_error(self, name: LayerName, cause: str) -> Invalid:
        return Invalid("invalid_style", f"{self._paths[name]} cannot be used: {cause}. Repair or delete it.")

    @staticmethod
    def _write_layer_file(path: Path, text: str) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            disk.replace_file(path, text.encode())
        except OSError as error:
            raise Forbidden("unwritable", f"{path} cannot be saved: {error.strerror}.") from error


def _serialize_layer(layer: StyleLayer) -> dict[str, Any]:
    entries = dict(layer.settings)
    for limit in layer.limits:
        entries.setdefault(f"{limit.kind}s", []).append(limit.topic)
    return entries
