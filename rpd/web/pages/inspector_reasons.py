"""Translates the reasons for including or omitting context."""

import re
from contextlib import suppress

from rpd.loop.reasons import CodedReason
from rpd.web.i18n import Translator

_NUMERIC_GROUPS = ("size", "tokens", "shown", "total")
_STORED_REASON_PATTERNS = {
    "clipped": r"(?P<cause>.+); clipped from (?P<size>\d+) to (?P<tokens>\d+) tokens to fit the \w+ budget",
    "cut": r"(?P<cause>.+), but past the \w+ budget of (?P<tokens>\d+) tokens",
    "over": r"past the \w+ budget of (?P<tokens>\d+) tokens",
    "chance": r"constant at (?P<percent>\d+)%",
    "constant_cut": r"past the constants' budget of (?P<tokens>\d+) tokens, .+",
    "input": r'key "(?P<key>.+)" in the input',
    "recent": r'key "(?P<key>.+)" in a recent message',
    "recursion": r'key "(?P<key>.+?)" in the text of "(?P<source>.*)"',
    "link": r'linked from "(?P<source>.*)"',
    "quiet": r"the state has not (?:been updated|changed since turn \d+)",
    "named": r'"(?P<name>.+)" is named in the input',
    "named_recently": r'"(?P<name>.+)" is named in a recent message',
    "left_out": r"names what did not fit the \w+ budget",
    "index_cut": r"only (?P<shown>\d+) of (?P<total>\d+) names fit \d+ tokens",
    "setting": r"\w+ is set",
}
"""Recovers the code and parameters of a reason that version 0.1.0 stored only as English text."""


def translate_reason(t: Translator, text: str, coded_reason: CodedReason | None = None) -> str:
    """Return `text` if the reason has no translation."""
    if f"inspector.fixed.{text}" in t.messages:
        return t(f"inspector.fixed.{text}")
    if reason := coded_reason or _parse_stored_reason(text):
        with suppress(KeyError):  # A plug-in or a bundle can supply an unknown code, or omit a parameter.
            return _translate_coded_reason(t, reason)
    return text


def _translate_coded_reason(t: Translator, reason: CodedReason) -> str:
    parameters = dict(reason.parameters)
    if (cause := parameters.get("cause")) is not None:
        parameters["cause"] = (
            _translate_coded_reason(t, cause) if isinstance(cause, CodedReason) else translate_reason(t, str(cause))
        )
    return t(f"inspector.reason.{reason.code}", **parameters)


def _parse_stored_reason(text: str) -> CodedReason | None:
    for code, pattern in _STORED_REASON_PATTERNS.items():
        if match := re.fullmatch(pattern, text):
            groups = match.groupdict().items()
            return CodedReason(code, {name: int(value) if name in _NUMERIC_GROUPS else value for name, value in groups})
    return None
