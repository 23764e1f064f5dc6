"""Render Excalidraw elements to a scene file, an SVG and a PNG.

Rendering runs in a subprocess, because resvg holds the GIL and a thread cannot be terminated.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

from pydantic_core import from_json, to_json

from rpd.errors import Invalid, RpdError, TooLarge
from rpd.features.drawing.elements import DrawingElement
from rpd.workers import kill_worker, start_worker

EXTRA_MODULES = ("excalidraw_render", "resvg_py", "noto_cjk_sans_otc")
RENDER_TIMEOUT_SECONDS = 45


@dataclass(frozen=True)
class Drawing:
    scene: bytes
    svg: bytes
    png: bytes
    warnings: list[str]
    """Differences between the requested and the rendered image."""


def can_draw() -> bool:
    return all(map(find_spec, EXTRA_MODULES))


async def render_drawing(elements: Sequence[DrawingElement]) -> Drawing:
    reply = from_json(await _run_worker(to_json(elements, by_alias=True)))
    if "code" in reply:
        raise Invalid(reply["code"], reply["message"])
    png = bytes.fromhex(reply["png"])
    return Drawing(reply["scene"].encode(), reply["svg"].encode(), png, reply["warnings"])


async def _run_worker(request: bytes) -> bytes:
    worker = await start_worker("rpd.features.drawing.worker", stderr=asyncio.subprocess.PIPE)
    try:
        stdout, stderr = await asyncio.wait_for(worker.communicate(request), RENDER_TIMEOUT_SECONDS)
    except TimeoutError:
        hint = "Use fewer elements, and solid fills for large shapes."
        raise TooLarge("drawing_too_slow", f"The drawing took over {RENDER_TIMEOUT_SECONDS} seconds. {hint}") from None
    finally:
        if worker.returncode is None:
            await kill_worker(worker)
    if worker.returncode:
        cause = stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        raise RpdError("drawing_failed", f"The renderer failed ({cause}). Simplify the drawing.")
    return stdout
