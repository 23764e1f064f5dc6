"""Name normalisation, and ids derived from names."""

import hashlib
from collections.abc import Container

from rpd.text import LIST_ENTRY, fold_text


def split_list(text: str) -> list[str]:
    """Splits `text` at commas, semicolons and newlines. The entries are not stripped."""
    return LIST_ENTRY.findall(text)


def normalize_name(name: str) -> str:
    """Return a comparison key that ignores case, character width, whitespace and a leading "the"."""
    return " ".join(fold_text(name).replace("’", "'").split()).removeprefix("the ")


def derive_id(name: str, used_ids: Container[str] = ()) -> str:
    """Derive an id from `name` that is not in `used_ids`. The same name gets the same id on every branch."""
    seed = normalize_name(name).encode(errors="replace")
    while True:
        seed = hashlib.sha256(seed).digest()
        if (candidate := seed[:6].hex()) not in used_ids:
            return candidate
