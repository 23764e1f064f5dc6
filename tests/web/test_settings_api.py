import json

import pytest

from tests.support.client import expect_api_error

API_KEY = "sk-harbour-0451"
MODELS_PATH = "/api/settings/models"


@pytest.fixture
def rpd_settings():
    return {"model": None, "base_url": None, "context_tokens": None}


async def test_a_key_is_stored_per_base_url_and_never_returned(rpd, model):
    await rpd.request_json("PUT", f"{MODELS_PATH}/chat", {"model": "a", "base_url": model.url, "api_key": API_KEY})
    saved = await rpd.request_json("PUT", f"{MODELS_PATH}/chat", {"model": "b", "base_url": model.url})
    assert saved["models"]["chat"] == {
        "model": "b",
        "base_url": model.url,
        "has_key": True,
        "fixed": False,
        "tool_mode": None,
    }
    assert API_KEY not in json.dumps(saved)
    await rpd.request_json("POST", f"{MODELS_PATH}/chat/test", {})
    assert model.headers[-1]["Authorization"] == f"Bearer {API_KEY}"


async def test_a_stored_key_is_not_sent_to_another_base_url(rpd, model):
    await rpd.request_json(
        "PUT", f"{MODELS_PATH}/chat", {"model": "a", "base_url": f"{model.url}/other", "api_key": API_KEY}
    )
    await rpd.request_json("POST", f"{MODELS_PATH}/chat/test", {"model": "a", "base_url": model.url})
    assert API_KEY not in str(model.headers[-1])


async def test_a_key_from_the_config_file_survives_a_change_of_model(rpd, model, home):
    (home / "config.toml").write_text(f'model = "a"\nbase_url = "{model.url}"\napi_key = "{API_KEY}"\n')
    await rpd.restart()
    await rpd.request_json("PUT", f"{MODELS_PATH}/chat", {"model": "b", "base_url": model.url})
    assert rpd.daemon.config.get_endpoint().api_key == API_KEY


async def test_a_change_of_model_keeps_the_context_window(rpd, model):
    await rpd.request_json("PATCH", "/api/settings", {"context_tokens": 4096})
    saved = await rpd.request_json("PUT", f"{MODELS_PATH}/chat", {"model": "a", "base_url": model.url})
    assert saved["context_tokens"] == 4096


async def test_null_clears_a_setting_and_leaves_the_others(rpd):
    await rpd.request_json("PATCH", "/api/settings", {"context_tokens": 4096, "spending_cap": 3})
    saved = await rpd.request_json("PATCH", "/api/settings", {"spending_cap": None})
    assert (saved["context_tokens"], saved["spending_cap"]) == (4096, None)


async def test_an_embedding_model_that_would_prevent_startup_is_rejected(rpd):
    error = await expect_api_error(
        rpd.request_json("PUT", f"{MODELS_PATH}/embedding", {"model": "anthropic:x", "api_key": API_KEY})
    )
    assert error.code == "invalid_model"
    assert rpd.daemon.config.get_endpoint("embedding_") is None


async def test_a_server_without_embeddings_fails_the_test(rpd, model):
    result = await rpd.request_json("POST", f"{MODELS_PATH}/embedding/test", {"model": "a", "base_url": model.url})
    assert (result["answers"], result["code"]) == (False, "embeddings_failed")


@pytest.mark.parametrize("rpd_settings", [{}])
async def test_a_startup_setting_cannot_be_changed(rpd, model):
    error = await expect_api_error(
        rpd.request_json("PUT", f"{MODELS_PATH}/chat", {"model": "b", "base_url": model.url})
    )
    assert (error.status, error.code) == (409, "setting_is_fixed")
