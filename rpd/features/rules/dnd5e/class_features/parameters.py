"""Reads the parameters of a feature from an action."""

from collections.abc import Collection, Iterator

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.game.names import normalize_name

VARIANT_KEYS = ("kind", "option", "action", "form", "beast")
"""The keys of `Action.options` that are synonyms of `Action.kind`."""


def find_variant(action: Action | None) -> str | None:
    if action is None:
        return None
    return action.kind or next((str(action.options[key]) for key in VARIANT_KEYS if action.options.get(key)), None)


def match_variant(action: Action | None, variants: Collection[str], default: str | None = None) -> str:
    return match_name(find_variant(action) or default, variants, "kind")


def parse_amount(action: Action | None) -> int | None:
    if action is None or action.amount is None:
        return None
    text = str(action.amount).strip()
    if not text.isdecimal() or len(text) > 6 or int(text) < 1:
        raise IllegalAction("invalid_amount", f"amount must be a positive integer, not {action.amount!r}.")
    return int(text)


def build_feature_key(name: str) -> str:
    """Return a key that is equal for `Divine Smite` and `divine_smite`."""
    return normalize_name(name.replace("_", " ").replace("-", " "))


def list_declared_names(action: Action) -> Iterator[str]:
    """Yield the feature names that an attack or a spell declares in `feature`, or in `options.features`."""
    for value in (action.feature, *(action.options.get(key) for key in ("feature", "features", "metamagic"))):
        yield from map(str, value if isinstance(value, list) else [value] if value else [])


def is_declared(action: Action | None, name: str) -> bool:
    """Also accepts an option that is named after the feature, such as `{"divine_smite": 2}` or `{"smite": 2}`."""
    if action is None or not (action.feature or action.options):
        return False
    return find_option_value(action, name) is not None or build_feature_key(name) in map(
        build_feature_key, list_declared_names(action)
    )


def find_option_value(action: Action, name: str) -> object:
    short_names = {"Divine Smite": "smite", "Reckless Attack": "reckless"}
    keys = (build_feature_key(name), short_names.get(name, build_feature_key(name.removesuffix(" Spell"))))
    return next((value for key, value in action.options.items() if value and build_feature_key(key) in keys), None)
