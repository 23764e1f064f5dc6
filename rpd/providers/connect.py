"""Creates the loop's model. Cheap to import: the SDKs load on first use, in a thread."""

import asyncio
import os
from collections.abc import Callable

from rpd.providers.endpoint import ModelEndpoint
from rpd.providers.retry import ConnectedModel, RetryingModel
from rpd.providers.two_phase import TwoPhaseModel
lazy from rpd.providers.chat import ChatModel


async def connect_model(
    endpoint: ModelEndpoint, fallback: ModelEndpoint | None = None, on_request: Callable[[], None] = lambda: None
) -> ConnectedModel:
    """Raise `Invalid` for an invalid model name or URL, or a missing key. The server need not be reachable."""
    primary_model = await asyncio.to_thread(_create_chat_model, endpoint)
    fallback_model = None
    if fallback:
        fallback_model = TwoPhaseModel(await asyncio.to_thread(_create_chat_model, fallback), fallback.tool_mode)
    model = RetryingModel(TwoPhaseModel(primary_model, endpoint.tool_mode), fallback_model)
    try:
        await primary_model.refresh_capabilities()
    except BaseException:  # Includes cancellation at shutdown while a server is slow to respond.
        await model.aclose()
        raise
    primary_model.on_request = on_request
    return model


def _create_chat_model(endpoint: ModelEndpoint) -> ChatModel:
    os.environ.update(PYDANTIC_AI_NO_BANNER="1", PYDANTIC_AI_NO_VERSION_CHECK="1")

    return ChatModel(endpoint)
