"""The DM's notes, and the instructions that come before them."""

from dataclasses import replace

from rpd.web.pages.panel.sections import world

SECTION = replace(world.SECTION, name="notes", sort_order=40, script="")
