"""Converts text to search terms: stemmed words, and CJK unigrams and bigrams.

Terms are stored, so a change to `extract_terms` needs a migration that rebuilds the index.
"""

import re
import unicodedata
from collections.abc import Set
from functools import lru_cache
from operator import add

from Stemmer import Stemmer  # type: ignore[import-not-found]

from rpd.text import CJK, fold_text

MAX_WORD_CHARS = 40
UNIGRAM_WEIGHT = 0.5
AMBIGUOUS_BIGRAM_WEIGHT = 0.25

_WORD = re.compile(rf"[^\W_{CJK}]+")
_CJK_RUN = re.compile(f"[{CJK}]+")
_ACCENT = re.compile("[\u0300-\u036f]")

# The stemmer does not map irregular forms to their base, so a query with "give" would not match "gave".
_IRREGULAR_FORMS = """
    become became, begin began begun, bind bound, bite bitten, blow blew blown, break broke broken,
    bring brought, build built, burn burnt, buy bought, catch caught, child children, choose chose chosen,
    come came, die dead, dig dug, draw drew drawn, dream dreamt, drink drank drunk, drive drove driven,
    dwarf dwarves, eat ate eaten, elf elves, fall fell fallen, feed fed, feel felt, fight fought, find found,
    flee fled, fly flew flown, foot feet, forbid forbade forbidden, forget forgot forgotten,
    forgive forgave forgiven, freeze froze frozen, get got gotten, give gave given, go went gone,
    grow grew grown, hang hung, hear heard, hide hid hidden, hold held, keep kept, knife knives,
    know knew known, lead led, learn learnt, leave left, lend lent, lose lost, make made, man men, mean meant,
    meet met, mouse mice, pay paid, ride rode ridden, ring rang rung, run ran, say said, see saw seen,
    seek sought, sell sold, send sent, shake shook shaken, shoot shot, sing sang sung, sink sank sunk,
    sit sat, slay slew slain, sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen,
    strike struck, swear swore sworn, swim swam, take took taken, teach taught, tear tore torn, tell told,
    thief thieves, think thought, throw threw thrown, tooth teeth, wake woke, wear wore worn, wife wives,
    wolf wolves, woman women, write wrote written
"""
_BASE_FORM = {form: base for base, *forms in map(str.split, _IRREGULAR_FORMS.split(",")) for form in forms}

_STOP_WORDS = """
    a about after again ago all also am an and any anything are as at back be been before being but by can
    could d did didn do does doesn don earlier ever for from had has have he her here him his how i if in
    into is isn it its just ll m many me much my no not of off on once or our out over re recall remember
    remind s she should so some something t than that the their them then there these they this those to
    up us ve was wasn we were what when where which while who whom whose why will with would you your
"""
_CJK_STOP_WORDS = re.compile(
    "记得|之前|以前|当初|当时|上次|来着|多少|[的了着过是在我你您他她它咱们这那哪谁什怎么吗呢吧啊个些和与把被就都也还又]"
)


def extract_terms(text: str) -> set[str]:
    folded = fold_text(text)
    terms = set(map(_normalize_word, set(_WORD.findall(folded))))
    if not folded.isascii():
        for run in _CJK_RUN.findall(folded):
            terms.update(run, map(add, run, run[1:], strict=False))
    return terms


def extract_key_terms(query: str) -> set[str]:
    """Return the terms of `query` without stop words."""
    return extract_terms(_CJK_STOP_WORDS.sub(" ", fold_text(query))) - _STOP_TERMS


def build_query_weights(query: str) -> dict[str, float]:
    """Map each term of `query` to its weight. Stop words are included only if there are no other terms."""
    all_terms = extract_terms(query)
    keys = extract_key_terms(query) or all_terms
    # A stop character may also be half of a word or name, as in 成都 and 和尚.
    ambiguous_bigrams = (term for term in all_terms - keys if _CJK_RUN.match(term) and not keys.isdisjoint(term))
    weights = dict.fromkeys(ambiguous_bigrams, AMBIGUOUS_BIGRAM_WEIGHT)
    return weights | {term: UNIGRAM_WEIGHT if _is_cjk_unigram(term) else 1.0 for term in keys}


def extract_new_terms(text: str, known_terms: Set[str]) -> set[str]:
    """Return the key terms of `text` that are not in `known_terms`.

    A CJK bigram that overlaps a known one spans a word boundary, and is excluded.
    """

    def mask_known_bigrams(match: re.Match[str]) -> str:
        run = match[0]
        covered = {
            index + offset
            for index in range(len(run) - 1)
            if run[index : index + 2] in known_terms
            for offset in (0, 1)
        }
        return "".join(" " if index in covered else character for index, character in enumerate(run))

    masked_text = _CJK_RUN.sub(mask_known_bigrams, fold_text(text))
    return {term for term in extract_key_terms(masked_text) - known_terms if not _is_cjk_unigram(term)}


def _is_cjk_unigram(term: str) -> bool:
    return len(term) == 1 and bool(_CJK_RUN.match(term))


@lru_cache(maxsize=20_000)
def _normalize_word(word: str) -> str:
    unaccented = _ACCENT.sub("", unicodedata.normalize("NFD", word[:MAX_WORD_CHARS]))
    # A `Stemmer` is cheap to construct and is not thread-safe.
    return str(Stemmer("english", 0).stemWord(_BASE_FORM.get(unaccented, unaccented)))


_STOP_TERMS = extract_terms(_STOP_WORDS)
