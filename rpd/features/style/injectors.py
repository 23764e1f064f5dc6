"""`rp:style`: inject the non-default dials and the table's lines and veils."""

import asyncio

from rpd.errors import RpdError
from rpd.features.style.files import StyleFiles
from rpd.features.style.layers import STYLE
from rpd.features.style.rendering import render_dials, render_limits
from rpd.loop.events import Block
from rpd.loop.hooks import Offer, Step, StepHook, StepRejected
from rpd.sessions.extensions import ExcludedTopics

HOOK_NAME = "rp:style"
LIMITS_BLOCK = "style:limits"
WITHDRAWN = "No longer applies. Disregard the copy above."


def create_style_hook(files: StyleFiles) -> StepHook:
    async def build_offer(step: Step) -> Offer:
        try:
            style = await asyncio.to_thread(files.load_style, step.thread.records[STYLE])
        except RpdError as error:
            # Reject the step: the file may define lines, and players would see narration that ignores them.
            raise StepRejected(error.code, error.message) from error
        dials_reason = f"the dials that are not at their usual setting, at the level {style.level}"
        blocks = [
            ("style:dials", "Table style", render_dials(style), dials_reason),
            (LIMITS_BLOCK, "Lines and veils", render_limits(style), "they hold at every level"),
        ]
        blocks_in_context = step.thread.history.blocks_by_name
        return Offer(
            [
                Block(HOOK_NAME, name, title, text or WITHDRAWN, reason if text else "removed")
                for name, title, text, reason in blocks
                if text or name in blocks_in_context
            ]
        )

    return StepHook(HOOK_NAME, build_offer)


def create_topic_source(files: StyleFiles) -> ExcludedTopics:
    async def list_lines(step: Step) -> list[str]:
        records = step.thread.records[STYLE]
        # The hook has injected the limits of the style files, if they have any.
        if not records and LIMITS_BLOCK not in step.thread.history.blocks_by_name:
            return []
        return (await asyncio.to_thread(files.load_style, records)).list_topics("line")

    return ExcludedTopics(list_lines)
