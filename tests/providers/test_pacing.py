import asyncio

from aiohttp import web
from aiohttp.test_utils import TestServer

from rpd.providers import scripted_wire as wire
from rpd.providers import time_slicing

TEXT_CHUNKS = [f"{number} " for number in range(50)]
REPLY_COUNT = 20


async def send_all_chunks(_request):
    chunks = [*(wire.build_chunk("m", {"content": text}) for text in TEXT_CHUNKS), wire.build_chunk("m", {}, "stop")]
    return web.Response(text="".join(map(wire.format_sse_event, chunks)), content_type="text/event-stream")


async def test_concurrent_backlogged_replies_yield_to_the_event_loop_and_keep_their_order(open_harness, monkeypatch):
    monkeypatch.setattr(time_slicing, "TIME_SLICE_SECONDS", 0)
    (app := web.Application()).router.add_post("/v1/chat/completions", send_all_chunks)
    async with TestServer(app) as server:
        harness = await open_harness(base_url=str(server.make_url("/v1")))
        await harness.model.complete(harness.request, lambda _: None)  # The first reply is buffered.
        deltas_by_reply, loop_iterations = [[] for _ in range(REPLY_COUNT)], 0
        replies = asyncio.gather(
            *(harness.model.complete(harness.request, deltas.append) for deltas in deltas_by_reply)
        )
        while not replies.done():
            await asyncio.sleep(0)
            loop_iterations += any(deltas_by_reply)
    assert [[delta.text for delta in deltas] for deltas in deltas_by_reply] == [TEXT_CHUNKS] * REPLY_COUNT
    assert loop_iterations > REPLY_COUNT * len(TEXT_CHUNKS) / 2
