"""The error for an illegal action, and name matching that raises it."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from rpd.errors import Invalid
from rpd.game.names import normalize_name

MAX_LISTED_OPTIONS = 20


class IllegalAction(Invalid):
    """The rules reject the request. `options` holds the legal alternatives, which are appended to `message`."""

    def __init__(self, code: str, message: str, options: Iterable[str] = ()) -> None:
        self.options = tuple(options)
        super().__init__(code, f"{message} Legal options: {', '.join(self.options)}." if self.options else message)


def match_name(name: str | None, candidates: Iterable[str], kind: str) -> str:
    """Return the candidate that equals `name` except for case and punctuation, or raise `unknown_KIND`."""
    names = list(candidates)
    if name in names:
        return name
    key = normalize_name(name or "")
    for build_key in (normalize_name, _remove_punctuation):
        name_key = build_key(key)
        for candidate in names:
            if build_key(candidate) == name_key:
                return candidate
    if len(names) > MAX_LISTED_OPTIONS:
        names = get_close_matches(key.title(), names, MAX_LISTED_OPTIONS, cutoff=0)
    label = kind.replace("_", " ")
    message = f"Unknown {label} {name!r}." if name else f"The {label} is required."
    raise IllegalAction(f"unknown_{kind}", message, names)


def match_prefix(name: str, candidates: Collection[str], kind: str) -> str:
    """Like `match_name`, and also accepts the first words of exactly one candidate."""
    prefix = f"{normalize_name(name)} "
    matches = {candidate for candidate in candidates if f"{normalize_name(candidate)} ".startswith(prefix)}
    return matches.pop() if len(matches) == 1 else match_name(name, candidates, kind)


def _remove_punctuation(name: str) -> str:
    """Keep the first character, which can be a sign."""
    key = normalize_name(name)
    return key[:1] + "".join(filter(str.isalnum, key[1:]))
