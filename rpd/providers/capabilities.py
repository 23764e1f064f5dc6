"""Discovers a model's capabilities on an OpenAI-compatible server. Each server type has its own endpoint for them."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass

import httpx2
from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from rpd.loop.reasoning_markers import MARKER_PAIRS

DISCOVERY_TIMEOUT_SECONDS = 3.0


@dataclass(frozen=True)
class ModelCapabilities:
    is_reachable: bool = False
    context_window: int | None = None
    ignores_tools: bool = False
    supports_images: bool = False
    is_llama_cpp: bool = False
    claude_behind_litellm: bool = False
    may_open_reasoning_block: bool = True
    """False if the chat template is known not to supply a reasoning start marker."""


class LlamaProps(BaseModel):
    context_window: int | None = Field(None, validation_alias=AliasPath("default_generation_settings", "n_ctx"))
    supports_tool_calls: bool = Field(True, validation_alias=AliasPath("chat_template_caps", "supports_tool_calls"))
    supports_images: bool = Field(False, validation_alias=AliasPath("modalities", "vision"))
    chat_template: str | None = None

    @property
    def may_open_reasoning_block(self) -> bool:
        start_markers = (pair.start for pair in MARKER_PAIRS if pair.kind != "context")
        return not self.chat_template or any(marker in self.chat_template for marker in start_markers)


class ModelListEntry(BaseModel):
    name: str = Field(validation_alias=AliasChoices("id", "name"))
    # The served context size, as named by LM Studio, vLLM, Ollama and OpenRouter, Groq, LiteLLM and llama.cpp's router.
    context_window: int | None = Field(
        None,
        validation_alias=AliasChoices(
            "loaded_context_length",
            "max_model_len",
            "context_length",
            "context_window",
            "max_input_tokens",
            AliasPath("meta", "n_ctx"),
        ),
    )
    type: object = None
    """LM Studio reports "vlm" for a vision model."""


class ModelListResponse(BaseModel):
    models: list[ModelListEntry] = Field(validation_alias=AliasChoices("data", "models"))


class OllamaModel(BaseModel):
    capabilities: list[str]


class LiteLlmDeployment(BaseModel):
    """A name that a LiteLLM proxy serves, and the model behind it."""

    alias: str = Field(validation_alias="model_name")
    model: str = Field("", validation_alias=AliasPath("litellm_params", "model"))
    base_model: str | None = Field(None, validation_alias=AliasPath("model_info", "base_model"))

    @property
    def is_claude(self) -> bool:
        return "claude" in f"{self.model} {self.base_model}".lower()


class LiteLlmDeploymentList(BaseModel):
    data: list[LiteLlmDeployment]


async def discover_capabilities(http: httpx2.AsyncClient, base_url: str, model: str) -> ModelCapabilities:
    base_url = base_url.rstrip("/")
    root_url = base_url.removesuffix("/v1")
    urls = (
        f"{root_url}/props",
        f"{root_url}/api/ps",
        f"{root_url}/api/v0/models",
        f"{base_url}/models",
        f"{root_url}/model/info",
    )
    responses = await asyncio.gather(*(_await_with_timeout(http.get(url)) for url in urls))
    props = _parse_response(LlamaProps, responses[0]) or LlamaProps.model_validate({})
    listings = filter(None, (_parse_response(ModelListResponse, response) for response in responses[1:-1]))
    names = (model, f"{model}:latest")
    entries = [entry for listing in listings for entry in listing.models if entry.name in names]
    sizes = (props.context_window, *(entry.context_window for entry in entries))
    context_window = next((size for size in sizes if size and size > 0), None)
    supports_images = props.supports_images or any(entry.type == "vlm" for entry in entries)
    if _parse_response(ModelListResponse, responses[1]):
        supports_images = supports_images or await _query_ollama_vision_support(http, root_url, model)
    deployments = _parse_response(LiteLlmDeploymentList, responses[-1]) or LiteLlmDeploymentList(data=[])
    is_claude = any(deployment.alias == model and deployment.is_claude for deployment in deployments.data)
    # llama-server answers 503 while it loads the model.
    is_reachable = any(response is not None and response.status_code != 503 for response in responses)
    return ModelCapabilities(
        is_reachable,
        context_window,
        ignores_tools=not props.supports_tool_calls,
        supports_images=supports_images,
        is_llama_cpp=props.context_window is not None,
        claude_behind_litellm=is_claude,
        may_open_reasoning_block=props.may_open_reasoning_block and not is_claude,
    )


async def _query_ollama_vision_support(http: httpx2.AsyncClient, root_url: str, model: str) -> bool:
    model_info = _parse_response(
        OllamaModel, await _await_with_timeout(http.post(f"{root_url}/api/show", json={"model": model}))
    )
    return model_info is not None and "vision" in model_info.capabilities


async def _await_with_timeout(request: Awaitable[httpx2.Response]) -> httpx2.Response | None:
    try:
        async with asyncio.timeout(DISCOVERY_TIMEOUT_SECONDS):
            return await request
    except httpx2.HTTPError, TimeoutError:
        return None


def _parse_response[T: BaseModel](schema: type[T], response: httpx2.Response | None) -> T | None:
    try:
        return schema.model_validate_json(response.content) if response and response.is_success else None
    except ValidationError:
        return None
