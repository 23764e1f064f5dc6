"""`rp:clock`: inject the current values of the clock macros that the system section leaves unexpanded."""

from rpd.game.macros import CLOCK_MACROS as FORMATS
from rpd.inject.builder import CHANNEL
from rpd.inject.system_section import get_system_section_info
from rpd.loop.events import Block
from rpd.loop.hooks import Offer, Step, StepHook


async def _build_offer(step: Step) -> Offer:
    names = (await get_system_section_info(step)).clock_macros
    if not names:
        return Offer()
    text = "\n".join("{{" + name + "}} = " + FORMATS[name](step.now) for name in names)
    reason = f"the world, notes or constant lore use {', '.join(names)}; set a macro to pin one"
    return Offer([Block(CHANNEL, "clock", "Clock", text, reason)])


CLOCK_HOOK = StepHook("rp:clock", _build_offer)
