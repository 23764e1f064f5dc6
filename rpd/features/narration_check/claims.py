"""Extracts what a sentence states as fact. Quotations, hypotheticals and recaps state nothing."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from rpd.features.narration_check.creatures import Creature, CreatureIndex
from rpd.features.narration_check.language import PLACEHOLDER, Language, get_groups

QUOTATION = re.compile(r""""[^"]*"?|“[^”]*”?|「[^」]*」?|『[^』]*』?|‘.*?'(?!\w)|(?<![^\s(])'\w.*?[,.!?]'(?!\w)""")
_QUOTATION_MARK = "¶"
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d),(?=\d{3}\b)")
_CLAUSE_START = re.compile(r".*(?:[,;:。—]|\b(?:but|and|as)\b)", re.DOTALL)


@dataclass(frozen=True)
class Claim:
    kind: str
    """A key of `claims` in a language file."""
    groups: Mapping[str, str]
    subjects: list[Creature]
    """The creatures that the group `who` may refer to. Empty if the pattern identified none."""
    targets: list[Creature]
    mentions: list[Creature]
    """The creatures that the sentence names."""
    sentence: str
    is_past_tense: bool

    @property
    def number(self) -> int:
        return int(self.groups["number"])


def rewrite_sentence(text: str, previous_text: str, language: Language, index: CreatureIndex) -> str:
    """Return the form of the normalized sentence `text` that patterns match.

    A leading pronoun refers to the creature outside the party that `previous_text` names, if there is exactly one
    and the filter `other_antecedent` does not match.
    """
    text = index.replace_names(_THOUSANDS_SEPARATOR.sub("", QUOTATION.sub(_QUOTATION_MARK, text)))
    if language.replace_pronoun(text, "") != text:
        previous_text = index.replace_names(QUOTATION.sub("", previous_text))
        names = set(PLACEHOLDER.findall(previous_text))
        is_unambiguous = len(names) == 1 and not language.get_filter("other_antecedent").search(previous_text)
        if is_unambiguous and not set(index.resolve_placeholder(name := names.pop())) & set(index.party):
            text = language.replace_pronoun(text, name)
    return language.rewrite_text(text)


def is_factual(text: str, language: Language) -> bool:
    return not (language.get_filter("hypothetical").search(text) or language.get_filter("recap").search(text))


def extract_claims(text: str, kinds: Iterable[str], language: Language, index: CreatureIndex) -> Iterator[Claim]:
    """`text` is a result of `rewrite_sentence`."""
    mentions = [creature for name in PLACEHOLDER.findall(text) for creature in index.resolve_placeholder(name)]
    claimed_spans: list[tuple[str, int, int]] = []
    patterns = [(kind, pattern) for kind in kinds for pattern in language.list_claim_patterns(kind, text)]
    for kind, pattern in patterns:
        for match in pattern.finditer(text):
            if not is_factual(text, language):
                return
            groups, (start, end) = get_groups(match), _get_claimed_span(match)
            # Patterns are ordered from specific to general, and the first to match a number or phrase decides.
            family = "number" if "number" in groups else kind
            if any(family == other and start < last and first < end for other, first, last in claimed_spans):
                continue
            claimed_spans.append((family, start, end))
            clause = get_clause_prefix(match) + match[0].replace(groups.get("literal", "\0"), "")
            if not language.get_filter("unreal").search(clause):
                subjects, targets = (index.resolve_placeholder(groups.get(name)) for name in ("who", "target"))
                is_past_tense = bool(language.get_filter("past_tense").search(match[0]))
                yield Claim(kind, groups, subjects, targets, mentions, text, is_past_tense)


def _get_claimed_span(match: re.Match[str]) -> tuple[int, int]:
    names = (name for name, text in match.groupdict().items() if text and name.startswith("number"))
    return match.span(next(names, 0))


def get_clause_prefix(match: re.Match[str]) -> str:
    """Return the text from the start of the clause in which `match` starts to the start of `match`."""
    clause_start = _CLAUSE_START.match(match.string, 0, match.start())
    return match.string[clause_start.end() if clause_start else 0 : match.start()]
