"""Loads each language's patterns from `languages/*.toml`. A pattern is compiled on first use."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

from rpd.text import CJK

YOU = "\ue000"
"""Replaces the second person in a sentence. The code points after it replace creatures' names."""
MAX_PLACEHOLDERS = 0x1000
_PLACEHOLDERS = f"{YOU}-{chr(ord(YOU) + MAX_PLACEHOLDERS)}"
PLACEHOLDER = re.compile(f"[{_PLACEHOLDERS}]")
_BUILTIN_TERMS = frozendict(
    creatures=_PLACEHOLDERS,
    creature=PLACEHOLDER.pattern,
    who=f"(?P<who>{PLACEHOLDER.pattern})",
    target=f"(?P<target>{PLACEHOLDER.pattern})",
    you=f"(?P<who>{YOU})",
    n=r"(?<![a-z\d])(?<!\d[.,])(?P<number>\d{1,9}+)(?![.,]\d|d\d|%)",
    max=r"(?: ?(?:/|of|out of) ?(?P<max>\d{1,9}+))?+",
)
_TERM_REFERENCE = re.compile(r"\{([a-z_]+)\}")
_GROUP_NAME = re.compile(r"\(\?P<(\w+)>")
_DIGIT = re.compile(r"\d")
_WORD = re.compile(rf"[{CJK}]+|[^\W{CJK}]+")
_CJK_CHARACTER = re.compile(f"[{CJK}]")
_MARKUP = str.maketrans({"*": None, "_": None, "`": None, "’": "'", "−": "-"})


class Language:
    def __init__(self, data: Mapping[str, Any]) -> None:
        self._data = data
        self._number_values: dict[str, int] = data["numbers"]["values"]
        self._multipliers: dict[str, int] = data["numbers"]["multipliers"]
        number_words = sorted([*self._number_values, *self._multipliers], key=len, reverse=True)
        self._terms = {**_BUILTIN_TERMS, **data["terms"], "number_word": f"(?:{'|'.join(number_words)})"}
        self._variants = str.maketrans(*data.get("variants", ("", "")))
        self._patterns: dict[str, re.Pattern[str]] = {}
        self._kinds_by_trigger: dict[str, list[str]] = {}
        for kind, claim in data["claims"].items():
            for trigger in claim["triggers"].split("|"):
                self._kinds_by_trigger.setdefault(trigger, []).append(kind)
        self.tasks: list[Mapping[str, Any]] = list(data.get("tasks", {}).values())
        self.script = re.compile(data["script"])

    @cached_property
    def stop_words(self) -> list[str]:
        return str(self._data["stop_words"]).split()

    def get_pattern(self, source: str) -> re.Pattern[str]:
        """Expand the terms in `source`. A repeated group name gets the suffix `__N`."""
        if source not in self._patterns:
            expanded, count = source, 1
            while count:
                expanded, count = _TERM_REFERENCE.subn(lambda match: self._terms[match[1]], expanded)
            self._patterns[source] = re.compile(_GROUP_NAME.sub(lambda m: f"(?P<{m[1]}__{m.start()}>", expanded))
        return self._patterns[source]

    def get_filter(self, name: str) -> re.Pattern[str]:
        return self.get_pattern(self._data["filters"][name])

    def list_triggered_kinds(self, text: str) -> list[str]:
        """Return the kinds of claim that `text` may contain. Substring tests are much faster than the patterns."""
        kinds = {kind for trigger, kinds in self._kinds_by_trigger.items() if trigger in text for kind in kinds}
        return [kind for kind in self._data["claims"] if kind in kinds] if kinds else []

    def list_claim_patterns(self, kind: str, text: str) -> list[re.Pattern[str]]:
        """Omit the patterns that need a number or a leading name, if the rewritten `text` has none."""
        if (exclusion := self._data["claims"][kind].get("exclusion")) and self.get_pattern(exclusion).search(text):
            return []
        has_number, has_name = _DIGIT.search(text), PLACEHOLDER.search(text)
        return [
            self.get_pattern(source)
            for source in self._data["claims"][kind]["patterns"]
            if (has_number or not ("{n}" in source or "{die_number}" in source))
            and (has_name or not source.startswith(("{who}", "{you}", "{target}")))
        ]

    def list_unrecorded_patterns(self) -> list[tuple[str, re.Pattern[str]]]:
        sources = self._data["unrecorded"]
        return [(kind, self.get_pattern(source)) for kind in sources for source in sources[kind]]

    def find_currency(self, text: str) -> str | None:
        currencies = self._data["currencies"].items()
        return next((name for name, source in currencies if self.get_pattern(source).search(text)), None)

    def replace_variants(self, text: str) -> str:
        """Replace the variant characters in `text`, such as traditional Chinese ones, with those that patterns use."""
        return text.translate(self._variants) if self._variants else text

    def format_fallback(self, record: str) -> str:
        return str(self._data["fallback_with_record" if record else "fallback"]).format(record=record)

    def rewrite_text(self, text: str) -> str:
        """Replace the second person with `YOU` and number words with digits, then apply `replacements`."""
        text = self.get_pattern(self._data["second_person"]).sub(YOU, text)
        text = self.get_pattern(self._data["numbers"]["pattern"]).sub(self._convert_number, text)
        for source, replacement in self._data["replacements"]:
            text = self.get_pattern(source).sub(replacement, text)
        return text

    def replace_pronoun(self, text: str, placeholder: str) -> str:
        source = self._data.get("pronoun")
        return self.get_pattern(source).sub(placeholder, text) if source else text

    def strip_suffix(self, word: str) -> str:
        stem = self.get_pattern(self._data["word_suffix"]).sub("", word)
        return stem if len(stem) >= 3 else word

    def _convert_number(self, match: re.Match[str]) -> str:
        # Each addend is kept apart, because a multiplier applies only to the smaller addends before it.
        addends: list[int] = []
        for word in self.get_pattern("{number_word}").findall(match[0]):
            if multiplier := self._multipliers.get(word):
                factor = 0
                while addends and addends[-1] < multiplier:
                    factor += addends.pop()
                addends.append((factor or 1) * multiplier)
            else:
                addends.append(self._number_values[word])
        return str(sum(addends))


@cache
def load_languages() -> tuple[Language, ...]:
    """Merge the top-level keys of the files `CODE.toml` and `CODE.*.toml` into one language."""
    data_by_code: dict[str, dict[str, Any]] = {}
    for path in sorted(files(__package__).joinpath("languages").iterdir(), key=lambda path: path.name):
        data_by_code.setdefault(path.name.partition(".")[0], {}).update(tomllib.loads(path.read_text("utf-8")))
    return tuple(map(Language, data_by_code.values()))


def detect_language(text: str) -> Language:
    """Return the last language whose script occurs in `text`, because Chinese text often contains Latin letters."""
    languages = load_languages()
    return next((language for language in reversed(languages) if language.script.search(text)), languages[0])


def normalize_text(text: str) -> str:
    """Return `text` in lower case, without Markdown emphasis, and with ASCII forms of full-width characters."""
    if not text.isascii():
        text = PLACEHOLDER.sub("", unicodedata.normalize("NFKC", text))
        for language in load_languages():
            text = language.replace_variants(text)
    return text.lower().translate(_MARKUP).strip()


def matches_filter(name: str, text: str) -> bool:
    """Return whether the filter `name` of any language matches `text`."""
    text = normalize_text(text)
    return any(language.get_filter(name).search(text) for language in load_languages())


def extract_keywords(text: str) -> set[str]:
    """Return the stems of the words in `text`, and the character pairs of its CJK runs, without stop words."""
    keywords: set[str] = set()
    for word in _WORD.findall(normalize_text(text)):
        language = detect_language(word)
        if _CJK_CHARACTER.match(word):
            for run in re.split("|".join(language.stop_words), word):
                keywords.update(run[index : index + 2] for index in range(len(run) - 1 or 1) if run)
        elif word not in language.stop_words:
            keywords.add(language.strip_suffix(word))
    return keywords


def get_groups(match: re.Match[str]) -> dict[str, str]:
    """Return the groups that matched, by their names in the pattern's source."""
    return {name.partition("__")[0]: text for name, text in match.groupdict().items() if text is not None}
