"""Translations of the user interface.

The files in `locales/<language>/` are merged: `[common]` with `save = "Save"` is `t("common.save")`. `{name}` is a
parameter. The parameter `count` selects from `{ one = "…", other = "…" }`, which may be a plain string in a language
without plurals. Any file may translate an API error as `<code> = "…"` under `[errors]`, where `{message}` is the
daemon's English message.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from aiohttp import hdrs, web

from rpd.web.assets import ASSETS, WebAssets

LOCALES_DIRECTORY = Path(__file__).parent / "locales"
LANGUAGES = {"en": "English", "zh": "简体中文"}
LANGUAGE_COOKIE = "rpd_language"

MessageTemplate = str | dict[str, str]
_PARAMETER_PATTERN = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Translator:
    language: str
    messages: Mapping[str, MessageTemplate]

    def __call__(self, key: str, /, **params: object) -> str:
        """Return the message for `key` as plain text, which templates autoescape."""
        message = self.messages[key]
        if isinstance(message, dict):
            message = message["one" if params["count"] == 1 else "other"]
        return _PARAMETER_PATTERN.sub(lambda match: _format_parameter(params[match[1]]), message)

    def get(self, key: str, default: str, /, **params: object) -> str:
        """Translate a dynamic `key`, or return `default` if the catalogue lacks it."""
        return self(key, **params) if key in self.messages else default

    def translate_term(self, name: str, *categories: str) -> str:
        """Translate a game term, such as "Longsword", by `[terms.CATEGORY]` or `[terms]`, or else return `name`."""
        tables = [*(f"terms.{category}" for category in categories), "terms"]
        keys = (f"{table}.{name.lower().replace('_', ' ')}" for table in tables)
        return next((self(key) for key in keys if key in self.messages), name)

    def translate_error(self, code: str, message: str) -> str:
        return self.get(f"errors.{code}", message, message=message)


def get_request_translator(request: web.Request) -> Translator:
    """Use the language cookie, or else the first supported language in Accept-Language, or else English."""
    accepted_languages = re.findall(r"(?:^|,)\s*([a-z]+)", request.headers.get(hdrs.ACCEPT_LANGUAGE, "").lower())
    candidates = [request.cookies.get(LANGUAGE_COOKIE, ""), *accepted_languages, "en"]
    return load_translator(next(language for language in candidates if language in LANGUAGES), request.app[ASSETS])


@cache
def load_translator(language: str, assets: tuple[WebAssets, ...] = ()) -> Translator:
    return Translator(language, dict(read_messages(language, assets)))


def read_messages(language: str, assets: tuple[WebAssets, ...] = ()) -> Iterator[tuple[str, MessageTemplate]]:
    """A package with no file for `language` supplies its English messages."""
    paths = sorted((LOCALES_DIRECTORY / language).glob("*.toml"))
    for package in assets:
        candidates = (package.directory / "locales" / f"{name}.toml" for name in (language, "en"))
        paths += [path for path in candidates if path.exists()][:1]
    for path in paths:
        yield from _flatten_messages(tomllib.loads(path.read_text("utf-8")), "")


def _flatten_messages(table: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, MessageTemplate]]:
    for name, value in table.items():
        if isinstance(value, dict) and value.keys() != {"one", "other"}:
            yield from _flatten_messages(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _format_parameter(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else str(value)
