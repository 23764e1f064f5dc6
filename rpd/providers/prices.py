"""The cost of a response, and the list price of a request that has not been sent."""

import asyncio
from contextlib import aclosing

from pydantic_ai.messages import ModelResponse
from pydantic_ai.usage import RequestUsage

from rpd.providers.builders import build_backend
from rpd.providers.endpoint import ModelEndpoint
from rpd.providers.target import resolve_endpoint


def calculate_cost(response: ModelResponse) -> float | None:
    """Return the cost that the provider reports, or else the list price from the installed genai-prices."""
    if response.usage.cost is not None:
        return float(response.usage.cost)
    try:
        return float(response.cost().total_price) if response.usage.input_tokens else None
    except LookupError, ValueError:
        return None


async def estimate_request_cost(endpoint: ModelEndpoint, input_tokens: int, output_tokens: int) -> float | None:
    """Return the list price of one uncached request in US dollars, or None if it is unknown. Sends no request."""
    backend = await asyncio.to_thread(build_backend, resolve_endpoint(endpoint))
    async with aclosing(backend.http):
        response = ModelResponse(
            [],
            usage=RequestUsage(input_tokens=input_tokens, output_tokens=output_tokens),
            model_name=backend.model.model_name,
            provider_name=backend.model.system,
            provider_url=backend.model.base_url,
        )
        return await asyncio.to_thread(calculate_cost, response)
