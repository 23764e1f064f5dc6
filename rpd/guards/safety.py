"""The `safety` guard: requires the owner's approval for a call that matches a rule in `safety.toml`.

Names are compared as word sets and values with RE2, so matching time is linear in the size of the call.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import re2

from rpd.loop.hooks import ALLOW, Guard, ToolUse, Verdict

RULES_FILE = Path(__file__).with_suffix(".toml")
ACTION_ARGUMENTS = frozenset({"action", "operation", "op", "method"})

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SHARED_REFERENCE = re.compile(r"@(\w+)")

WordSet = frozenset[str]


@dataclass(frozen=True)
class TokenizedCall:
    name_words: WordSet
    action_words: WordSet
    """The words of operation arguments, such as `action: "delete"`. They extend `name_words`."""
    values: list[tuple[WordSet, str]]
    """Each scalar argument value, with the words of its innermost key."""

    @classmethod
    def from_arguments(cls, tool: str, arguments: Mapping[str, Any]) -> TokenizedCall:
        values = list(_iter_scalar_values(frozenset(), arguments))
        # An `action` value that contains a space is narration, not an operation name.
        actions = (_split_identifier(text) for name, text in values if name & ACTION_ARGUMENTS and " " not in text)
        return cls(_split_identifier(tool), frozenset().union(*actions), values)


@dataclass(frozen=True)
class SafetyRule:
    """One rule. The header of `safety.toml` documents the fields."""

    id: str
    reason: str
    tool: str | None
    named: tuple[WordSet, ...]
    unless_named: WordSet
    arguments: WordSet
    pattern: Any

    def match_call(self, call: TokenizedCall) -> bool:
        words = call.name_words | call.action_words
        if call.name_words & self.unless_named or not all(words & required_words for required_words in self.named):
            return False
        if self.pattern is None:
            return True
        text = "\n".join(text for name, text in call.values if name & self.arguments)
        return self.pattern.search(text.encode(errors="replace")) is not None


def list_matching_rules(tool: str, arguments: Mapping[str, Any], *, is_builtin: bool = False) -> list[SafetyRule]:
    rules = [rule for rule in load_rules() if rule.tool == tool or (rule.tool is None and not is_builtin)]
    if not rules:
        return []
    call = TokenizedCall.from_arguments(tool, arguments)
    return [rule for rule in rules if rule.match_call(call)]


@cache
def load_rules() -> tuple[SafetyRule, ...]:
    table = tomllib.loads(RULES_FILE.read_text("utf-8"))

    def expand_references(text: str) -> str:
        return _SHARED_REFERENCE.sub(lambda match: str(table["shared"][match[1]]), text)

    def parse_words(text: str) -> WordSet:
        return frozenset(expand_references(text).split())

    return tuple(
        SafetyRule(
            rule_id,
            table["reasons"][rule["reason"]],
            rule.get("tool"),
            tuple(map(parse_words, rule.get("named", ()))),
            parse_words(rule.get("unless_named", "")),
            parse_words(rule.get("arguments", "")),
            re2.compile(f"(?is){'|'.join(map(expand_references, rule['values']))}".encode())
            if "values" in rule
            else None,
        )
        for rule_id, rule in table["rules"].items()
    )


def _split_identifier(name: str) -> WordSet:
    """Return the lower-case words of `name` and their singulars: "deleteFiles" gives delete, files and file."""
    words = [word.lower() for word in _WORD.findall(name)]
    return frozenset([*words, *(word.removesuffix("s") for word in words)])


def _iter_scalar_values(key_words: WordSet, value: Any) -> Iterator[tuple[WordSet, str]]:
    if isinstance(value, Mapping):
        for key, child in value.items():
            yield from _iter_scalar_values(_split_identifier(key), child)
    elif isinstance(value, list):
        for child in value:
            yield from _iter_scalar_values(key_words, child)
    elif value is not None:
        yield key_words, str(value)


async def _check_safety_rules(use: ToolUse) -> Verdict:
    rules = list_matching_rules(use.tool, use.arguments, is_builtin=use.is_builtin)
    reasons = dict.fromkeys(rule.reason for rule in rules)
    return Verdict("ask", " ".join(reasons)) if reasons else ALLOW


SAFETY_GUARD = Guard("safety", _check_safety_rules)
