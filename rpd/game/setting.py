"""A campaign's world text, DM notes and pinned facts."""

from collections.abc import Mapping

from rpd.errors import Invalid, NotFound
from rpd.game.names import normalize_name
from rpd.text import truncate_text

SETTING = "setting"
"""The collection that maps a field name to its text."""
RULESET = "ruleset"
"""The field of the setting that names the ruleset. A free-form campaign has none."""
HOST_CHARACTER = "host_character"
"""The field of the setting that names the character which the host took before the session had seats."""
PINS = "pins"
"""The collection that maps an id, derived from a fact's text, to that text."""

SETTING_HEADINGS = {
    "campaign_name": "Campaign",
    "prompt_prefix": "Instructions",
    "dm_prompt": "DM notes",
    "world": "World",
}
"""The heading of each field of the setting, in prompt order."""

MAX_TEXT_LENGTH = 500_000
MAX_PINS = 200
MAX_PIN_LENGTH = 1_000


def resolve_pin_id(pins: Mapping[str, str], query: str) -> str:
    """Return the id of the pin whose id or text equals `query`, or else of the only pin that contains it."""
    key = normalize_name(query)
    exact_ids = [id for id, fact in pins.items() if query == id or key == normalize_name(fact)]
    matching_ids = exact_ids or [id for id, fact in pins.items() if key in normalize_name(fact)]
    if len(matching_ids) == 1:
        return matching_ids[0]
    facts = truncate_text(" | ".join(pins[id] for id in matching_ids or pins), 300) or "none"
    if matching_ids:
        raise Invalid("ambiguous_pin", f"Several pinned facts hold those words. Quote more of one: {facts}")
    raise NotFound("pin_not_found", f"No pinned fact holds those words. Pinned: {facts}")
