"""The daemon and its workers connect only to the configured providers."""

import json
import os
from pathlib import Path

from yarl import URL

from tests.support.bundles import download_export
from tests.support.cards import build_card, build_card_png
from tests.support.images import ImageServer
from tests.support.imports import start_from_import
from tests.support.model_server import build_tool_call
from tests.support.process import RpdProcess

IMAGE_CALL = build_tool_call("generate_image", {"prompt": "A harbour at dusk", "label": "Harbour"})
DRAWING_CALL = build_tool_call(
    "draw", {"label": "Keep", "elements": [{"type": "rectangle", "width": 200, "text": "大厅"}]}
)


async def test_only_provider_addresses_are_resolved_or_connected_to(home, model, tmp_path, monkeypatch):
    # A proxy would mask the real address, and a library's environment variable would mask its default behaviour.
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(("LITELLM_", "TIKTOKEN_", "HF_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("recorder")))
    monkeypatch.setenv("RPD_TEST_NETWORK_LOG", str(log_path := tmp_path / "network.jsonl"))
    monkeypatch.delenv("RPD_DATABASE_URL", raising=False)

    async with ImageServer() as image_server:
        # Use model names that the libraries recognise, so they attempt price and tokeniser lookups.
        models = {"RPD_MODEL": "gpt-4o", "RPD_IMAGE_MODEL": "gpt-image-1", "RPD_IMAGE_BASE_URL": image_server.url}
        rpd = RpdProcess(home, model, **models)
        del rpd.environment["RPD_CONTEXT_TOKENS"]
        async with rpd:
            icon = {"type": "icon", "name": "main", "uri": "http://127.0.0.1:1/icon.png"}
            game, _ = await start_from_import(rpd, build_card_png(build_card(version=3, assets=[icon])))
            model.script = [IMAGE_CALL, DRAWING_CALL, "Gulls cry."]
            assert (await game.say("We reach the port."))["status"] == "completed"
            assert [(await game.get_tool_results(tool))[0]["error"] for tool in ("generate_image", "draw")] == [
                None
            ] * 2
            await game.get("/usage")
            await download_export(game)
            rpd.process.terminate()
            await rpd.process.wait()

    records = [json.loads(line) for line in log_path.read_text().splitlines()]
    started_commands = " ".join(command for event, command in records if event == "started")
    assert all(name in started_commands for name in ("rpd serve", "image_generation.worker", "drawing.worker"))
    addresses = {tuple(address) for event, address in records if event != "started"}
    assert addresses == {("127.0.0.1", URL(url).port) for url in (model.url, image_server.url)}
