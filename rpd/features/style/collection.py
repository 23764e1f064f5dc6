"""The schema of the records in a session's style layer."""

from dataclasses import dataclass
from typing import Any

from rpd.errors import Invalid
from rpd.features.style.layers import STYLE, LimitKind, StyleSettings, Topic
from rpd.sessions.collection import Collection, validate_strictly


@dataclass
class _ContentLimitRecord:
    kind: LimitKind
    topic: Topic
    by_owner: bool


def _validate_record(key: str, value: Any) -> None:
    if key not in StyleSettings.model_fields:
        validate_strictly(_ContentLimitRecord, value)
    elif getattr(validate_strictly(StyleSettings, {key: value}), key) != value:
        raise Invalid("invalid_style", "a setting is misspelt")


STYLE_COLLECTION = Collection(STYLE, keep_user_edits_on_rewind=True, validate=_validate_record)
