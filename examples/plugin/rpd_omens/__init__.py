"""Example plug-in: omens, whose signs the players see and whose meanings only the DM and the host see."""

from typing import Any

from pydantic import Field

import rpd

OMENS = "omens"
MAX_OMENS = 3


class OmenArguments(rpd.Arguments):
    sign: str = Field(min_length=1, max_length=100, description="What the players notice")
    meaning: str = Field("", max_length=300, description="What will come of it. Empty once it has.")


async def set_omen(arguments: OmenArguments, _context: rpd.ToolContext) -> rpd.Outcome:
    return rpd.Outcome(arguments.model_dump(), [rpd.Change(OMENS, arguments.sign, arguments.meaning or None)])


async def inject_omens(step: rpd.Step) -> rpd.Offer:
    omens = step.thread.records[OMENS]
    text = "\n".join(f"- {sign}: {meaning}" for sign, meaning in omens.items()) or "None."
    return rpd.Offer([rpd.Block("omens", "omens", "Omens yet to come true", text, "always")])


async def limit_omens(use: rpd.ToolUse) -> rpd.Verdict:
    if use.tool == "omen" and use.arguments.get("meaning") and len(use.step.thread.records[OMENS]) >= MAX_OMENS:
        return rpd.Verdict("deny", "Let an omen come true first.")
    return rpd.ALLOW


async def load_section(context: rpd.SectionContext) -> dict[str, Any]:
    return {"omens": context.records[OMENS]}


def provide(_services: rpd.Services) -> list[rpd.Extension]:
    return [
        rpd.Tool("omen", "Foretell something, or mark it as come true.", OmenArguments, set_omen),
        rpd.StepHook("omens", inject_omens),
        rpd.Guard("few-omens", limit_omens),
        # A rewind removes the omens that the DM added, and keeps those that the host added.
        rpd.Collection(OMENS, str, keep_user_edits_on_rewind=True),
        rpd.ToolView(
            "omen",
            project_for_viewer=lambda value, _seat: {"sign": value["sign"]},
            to_display_blocks=lambda value: [rpd.TextBlock(f"✦ {value['sign']}")],
            discloses_collections=True,
        ),
        rpd.WebAssets(__name__),
        rpd.PanelSection(
            name="omens",
            template="rpd_omens/section.html",
            group="play",
            sort_order=28,
            owner_only=False,
            load=load_section,
            watches=(OMENS,),
            tool="omen",
        ),
    ]
