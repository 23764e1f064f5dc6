"""The retry policy: exponential backoff with a limited attempt count, then the fallback model."""

import random
from asyncio import sleep
from dataclasses import dataclass
from typing import Protocol

import structlog

from rpd.loop.model import Delta, LlmRequest, LlmResponse, Model, ModelError, OnDelta
from rpd.providers.errors import ProviderError

INITIAL_BACKOFF_SECONDS = 1.0
MAX_RETRY_DELAY_SECONDS = 60.0

log = structlog.get_logger()


class ConnectedModel(Model, Protocol):
    @property
    def supports_images(self) -> bool:
        """Whether the model is known to accept image input."""

    async def aclose(self) -> None: ...


@dataclass(frozen=True)
class RetryingModel:
    primary: ConnectedModel
    fallback: ConnectedModel | None = None

    @property
    def name(self) -> str:
        return self.primary.name

    @property
    def window(self) -> int:
        return self.primary.window

    @property
    def supports_images(self) -> bool:
        return self.primary.supports_images

    async def complete(self, request: LlmRequest, on_delta: OnDelta) -> LlmResponse:
        try:
            return await _complete_with_retries(self.primary, request, on_delta)
        except ProviderError as error:
            if self.fallback is None:
                raise
            log.warning("model_fallback", model=self.name, fallback=self.fallback.name, code=error.code)
            on_delta(Delta("restart"))
            try:
                return await _complete_with_retries(self.fallback, request, on_delta)
            except ProviderError as fallback_error:
                message = f"{error.message} The fallback failed too: {fallback_error.message}"
                raise ModelError(error.code, message) from None

    async def aclose(self) -> None:
        await self.primary.aclose()
        if self.fallback:
            await self.fallback.aclose()


async def _complete_with_retries(model: Model, request: LlmRequest, on_delta: OnDelta) -> LlmResponse:
    attempt_count = 0
    while True:
        try:
            return await model.complete(request, on_delta)
        except ProviderError as error:
            attempt_count += 1
            backoff = INITIAL_BACKOFF_SECONDS * 2 ** (attempt_count - 1) * random.uniform(0.75, 1.25)
            delay_seconds = max(backoff, error.retry_after or 0)
            if attempt_count >= error.max_attempts or delay_seconds > MAX_RETRY_DELAY_SECONDS:
                raise
            log.warning("model_retry", model=model.name, code=error.code, wait=round(delay_seconds, 1))
        on_delta(Delta("restart"))
        await sleep(delay_seconds)
