"""Embeddings from an OpenAI-compatible server. Cheap to import: the HTTP client loads on first use."""

import asyncio
from collections.abc import Sequence

from pydantic import BaseModel, Field, FiniteFloat, ValidationError
lazy import httpx2

from rpd.errors import Invalid, RpdError
from rpd.loop.recall.search import Embedder
from rpd.providers.endpoint import ModelEndpoint
from rpd.providers.target import ResolvedEndpoint, resolve_endpoint
lazy from rpd.providers.http import open_client

HOSTED_URLS = {
    "openai": "https://api.openai.com/v1",
    "google": "https://generativelanguage.googleapis.com/v1beta/openai",
    "openrouter": "https://openrouter.ai/api/v1",
}
REQUEST_TIMEOUT_SECONDS = 120
HINTS_BY_STATUS = {
    401: "Check the API key.",
    403: "Check the API key.",
    404: "Check the model's name and the server's address.",
}


class Embedding(BaseModel, defer_build=True):
    index: int = 0
    embedding: list[FiniteFloat] = Field(min_length=1)


class EmbeddingResponse(BaseModel, defer_build=True):
    data: list[Embedding]


def open_embedder(endpoint: ModelEndpoint) -> Embedder:
    """Raise `Invalid` for an invalid model name or URL, or a missing key. Sends no request."""
    target = resolve_endpoint(endpoint)
    url = target.base_url or HOSTED_URLS.get(target.provider)
    if url is None:
        raise Invalid(
            "invalid_model",
            f"For embeddings, use one of {', '.join(HOSTED_URLS)}, or give the address of an OpenAI-compatible server.",
        )
    return HttpEmbedder(target, url.removesuffix("/embeddings") + "/embeddings")


class HttpEmbedder:
    def __init__(self, target: ResolvedEndpoint, url: str) -> None:
        self.model = target.model
        self._key, self._url = target.key, url
        self._http: httpx2.AsyncClient | None = None
        self._open_lock = asyncio.Lock()

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        response = await self._post_json({"model": self.model, "input": texts})
        if not response.is_success:
            # The response body is omitted, because servers quote the API key and the input in it.
            hint = HINTS_BY_STATUS.get(response.status_code, "Check that the server offers embeddings.")
            raise self._create_error(f"answered {response.status_code}. {hint}")
        try:
            data = EmbeddingResponse.model_validate_json(response.content).data
        except ValidationError:
            data = []
        if len(data) != len(texts):
            raise self._create_error("did not send one vector for each text. Check its address.")
        return [item.embedding for item in sorted(data, key=lambda item: item.index)]

    async def aclose(self) -> None:
        if self._http:
            await self._http.aclose()

    async def _post_json(self, body: object) -> httpx2.Response:
        async with self._open_lock:
            self._http = self._http or await asyncio.to_thread(self._create_http_client)

        try:
            return await self._http.post(self._url, json=body)
        except httpx2.HTTPError:
            raise self._create_error("cannot be reached. Check that it runs, and its address.") from None

    def _create_http_client(self) -> httpx2.AsyncClient:

        http = open_client(self._url, REQUEST_TIMEOUT_SECONDS)
        if self._key:
            http.headers["Authorization"] = f"Bearer {self._key}"
        return http

    def _create_error(self, description: str) -> RpdError:
        return RpdError("embeddings_failed", f"The server for the embedding model {self.model} {description}")
