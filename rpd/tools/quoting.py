"""Escapes player text outside messages, so that the model cannot attribute it to rpd or another player."""

import json
import re

from rpd.errors import Invalid

_LABEL = re.compile(r"\[([^\[\]]*)\]")
_PLAIN_LABEL = re.compile(r"(?:[^\W\d]|[ '-]){1,24}")


def quote_player_text(text: str) -> str:
    """Return `text` as a one-line JSON string, with `<` and `{` escaped so that it contains no tag or macro."""
    return json.dumps(text, ensure_ascii=False).replace("<", "\\u003c").replace("{", "\\u007b")


def validate_dice_labels(dice: str) -> None:
    """Restrict the labels in `dice`, because the roll's text includes them unquoted."""
    if not all(map(_PLAIN_LABEL.fullmatch, _LABEL.findall(dice))):
        raise Invalid("invalid_label", "At a table, a label is up to 24 letters, as in 2d6[fire].")
