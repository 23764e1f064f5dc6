"""The translated labels that the builder, the sheet and the action picker share."""

import re

from rpd.features.rules.core.actions import ParameterValue
from rpd.web.i18n import Translator

_TERM_PATTERN = re.compile(r"[A-Za-z][A-Za-z', -]*[A-Za-z]")


def translate_phrase(t: Translator, phrase: str, *categories: str) -> str:
    """Translate `phrase` whole, or else each of its terms, as in `Fighting Style: Defense` or `1d8+3 slashing`."""
    return _TERM_PATTERN.sub(lambda match: t.translate_term(match[0]), t.translate_term(phrase, *categories))


def format_parameter_value(t: Translator, field: str, value: ParameterValue) -> str:
    if value is None:
        return t("sheet.as_needed" if field == "amount" else "sheet.no_value")
    if isinstance(value, int):
        return t("sheet.spell_level", level=value) if field == "level" else str(value)
    name = value.replace("-", " ")
    label = t.translate_term(name, "option", "monster")
    return label[0].upper() + label[1:]
