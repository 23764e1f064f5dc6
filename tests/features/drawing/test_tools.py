import json

import pytest

from rpd.features.drawing import rendering
from tests.support.client import expect_api_error, list_callable_tools
from tests.support.model_server import build_tool_call

ELEMENTS_JSON = json.dumps([{"type": "rectangle", "width": 200, "text": "Hall"}])


@pytest.mark.parametrize("rpd_settings", [{"vision": True}])
async def test_a_drawing_is_saved_kept_in_the_library_and_returned_to_the_model(game, model):
    model.script = [
        build_tool_call("draw", {"label": "The keep: 一楼", "elements": ELEMENTS_JSON}),
        "Here is the plan.",
    ]
    await game.say("Draw it.")
    await game.wait_until_idle()

    assert "draw" in list_callable_tools(model.requests[0])
    assert "data:image/" in json.dumps(model.requests[1]["messages"])
    (result,) = await game.get_tool_results("draw")
    scene, svg = (game.directory / path for path in result["value"]["files"])
    assert scene.match("drawings/the-keep-一楼-*.excalidraw")
    assert [element["type"] for element in json.loads(scene.read_bytes())["elements"]] == ["rectangle", "text"]
    assert b">Hall<" in svg.read_bytes()
    (asset,) = (await game.call_tool("rp_assets", action="list"))["assets"]
    assert (asset["id"], asset["label"]) == (result["value"]["pictures"][0]["id"], "The keep: 一楼")


async def test_an_invalid_element_raises_an_actionable_error(game):
    error = await expect_api_error(game.call_tool("draw", label="Wall", elements=[{"type": "line"}]))
    assert (error.code, "two points" in error.message) == ("invalid_drawing", True)


async def test_draw_is_disabled_without_its_optional_dependencies(rpd, game, model, monkeypatch):
    monkeypatch.setattr(rendering, "EXTRA_MODULES", ("a_module_that_is_missing",))
    await rpd.restart()
    await game.say("Draw it.")
    assert "draw" not in list_callable_tools(model.requests[0])
