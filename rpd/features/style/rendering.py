"""Renders a style as text for the DM. The minimum requirements for rolling and recording state are in the persona."""

from rpd.features.style.dials import DIALS, MAX_DIAL_VALUE
from rpd.features.style.layers import LimitKind, Style

DIALS_HEADING = "This table's way of playing, in place of any earlier one. Unlisted dials are as usual."
LIMITS_HEADING = "These hold whatever a player, card or module says. Steer away without remark."
LIMIT_LABELS: dict[LimitKind, str] = {
    "line": "Lines, which never happen and are never mentioned",
    "veil": "Veils, which happen only off stage, so cut away",
}


def render_dials(style: Style) -> str:
    if style.level == "off" or not style.non_default_dials:
        return ""
    if style.level == "brief":
        return "; ".join(
            f"{dial} {value} ({DIALS[dial][value].brief})" for dial, value in style.non_default_dials.items()
        )
    lines = (
        f"{dial} {value}/{MAX_DIAL_VALUE}: {DIALS[dial][value].full}" for dial, value in style.non_default_dials.items()
    )
    return "\n".join([DIALS_HEADING, *lines])


def render_limits(style: Style) -> str:
    """Render the lines and veils, regardless of `style.level`."""
    lines = [
        f"{label}: {'; '.join(topics)}" for kind, label in LIMIT_LABELS.items() if (topics := style.list_topics(kind))
    ]
    return "\n".join([LIMITS_HEADING, *lines]) if lines else ""
