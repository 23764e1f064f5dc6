"""The scene's location, time, present characters, clues, counters and flags."""

from rpd.game.characters import CHARACTERS
from rpd.game.state.facts import STATE
from rpd.web.pages.panel.section import PanelSection
from rpd.web.pages.panel.state_partitions import load_state

SECTION = PanelSection(
    name="scene",
    group="play",
    sort_order=10,
    owner_only=False,
    load=load_state,
    watches=(STATE, CHARACTERS, "turn_ended"),
    starts_open=True,
)
