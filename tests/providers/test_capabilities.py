import pytest

from rpd.loop.model import ContextTooLong, ModelError

OTHER_MODEL = {"id": "other", "max_model_len": 999}


def build_props(context_window, tools=True):
    return {
        "default_generation_settings": {"n_ctx": context_window},
        "chat_template_caps": {"supports_tool_calls": tools},
    }


@pytest.mark.parametrize(
    ("pages", "context_window"),
    [
        ({"/props": build_props(4096)}, 4096),
        ({"/v1/models": {"data": [OTHER_MODEL, {"id": "qwen3", "max_model_len": 40960}]}}, 40960),
        ({"/api/ps": {"models": [{"name": "qwen3:latest", "context_length": 16384}]}}, 16384),
        ({"/api/v0/models": {"data": [{"id": "qwen3", "loaded_context_length": 12000}]}}, 12000),
        ({"/props": build_props(0), "/v1/models": {"data": [{"id": "qwen3", "meta": {"n_ctx": 65536}}]}}, 65536),
        ({"/props": build_props(0), "/api/ps": ["odd"], "/v1/models": {"data": [OTHER_MODEL]}}, 8192),
    ],
    ids=["llama.cpp", "vLLM", "Ollama", "LM Studio", "llama.cpp as a router", "nothing of use"],
)
async def test_the_context_window_is_read_from_the_server(open_harness, pages, context_window):
    assert (await open_harness(model="qwen3", pages=pages)).model.window == context_window


async def test_configured_context_tokens_override_the_server(open_harness):
    assert (await open_harness(pages={"/props": build_props(4096)}, context_tokens=2000)).model.window == 2000


async def test_a_local_model_does_not_inherit_the_context_window_of_a_same_named_hosted_model(open_harness):
    assert (await open_harness(model="openai/gpt-oss-20b")).model.window == 8192


async def test_capabilities_of_a_lazily_loaded_model_are_refreshed(open_harness):
    harness = await open_harness()
    harness.server.pages["/api/ps"] = {"models": [{"name": "llama3:8b", "context_length": 4096}]}
    await harness.play_step()
    assert harness.model.window == 4096


async def test_the_context_window_is_refreshed_after_an_overflow(open_harness):
    harness = await open_harness(pages={"/props": build_props(32768)})
    harness.server.pages["/props"], harness.server.context_limit = build_props(5), 5
    with pytest.raises(ContextTooLong):
        await harness.play_step()
    assert harness.model.window == 5


async def test_a_template_without_tools_is_rejected_until_the_server_has_another(open_harness):
    harness = await open_harness(pages={"/props": build_props(4096, tools=False)}, tool_mode="native")
    with pytest.raises(ModelError) as exc_info:
        await harness.play_step()
    assert (exc_info.value.code, harness.server.requests) == ("no_tool_calls", [])
    harness.server.pages["/props"] = build_props(4096)
    assert (await harness.play_step("Ready.")).message.text == "Ready."


@pytest.mark.parametrize(
    ("upstream_model", "expects_marker"),
    [
        ({"litellm_params": {"model": "anthropic/claude-sonnet-4-5"}}, True),
        (
            {
                "litellm_params": {"model": "bedrock/arn:aws:7"},
                "model_info": {"base_model": "claude-opus-4-1"},
            },
            True,
        ),
        ({"litellm_params": {"model": "gemini/gemini-2.5-pro"}}, False),
    ],
)
async def test_a_litellm_proxy_is_asked_to_cache_claude_under_any_alias(open_harness, upstream_model, expects_marker):
    other = {"model_name": "other", "litellm_params": {"model": "anthropic/claude-haiku-4-5"}}
    pages = {"/model/info": {"data": [other, {"model_name": "storyteller", **upstream_model}]}}
    harness = await open_harness(model="storyteller", pages=pages)
    await harness.play_step()
    points = harness.server.requests[0].get("cache_control_injection_points", [])
    assert [point.get("role") or point["index"] for point in points] == (["system", -1] if expects_marker else [])


async def test_a_template_without_tools_selects_the_two_phase_mode_on_fresh_connections(open_harness):
    harness = await open_harness(pages={"/props": build_props(4096, tools=False)})
    assert (await harness.play_step('{"calls": []}', "Ready.")).message.text == "Ready."
    assert [headers["Connection"] for headers in harness.server.headers] == ["close", "close"]
