"""Client for the image provider.

litellm takes seconds to import, mostly holding the GIL, and retains about 200 MB. It therefore runs in a worker
process, which starts on the first request and exits after `IDLE_TIMEOUT_SECONDS` without one.
"""

import asyncio
import base64
import binascii
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any, Literal

from pydantic_core import from_json, to_json

from rpd.errors import Invalid
from rpd.features.image_generation.worker import REQUEST_TIMEOUT_SECONDS
from rpd.loop.model import ModelError
from rpd.providers.endpoint import ModelEndpoint
from rpd.providers.errors import PROVIDER_ERRORS
from rpd.providers.probe import ProbeResult
from rpd.providers.target import resolve_endpoint
from rpd.providers.vision import encode_data_url
from rpd.sizes import MEGABYTE
from rpd.workers import kill_worker, start_worker
lazy from rpd.features.image_generation.download import download_image

ImageShape = Literal["square", "wide", "tall"]

IDLE_TIMEOUT_SECONDS = 120.0
MAX_RESPONSE_BYTES = 64 * MEGABYTE
MAX_DETAIL_CHARS = 200
ERROR_MESSAGES = {code: message for code, (_, message) in PROVIDER_ERRORS.items()} | {
    "refused": "{model} refused to make this picture.",
    "empty_reply": "{model} answered with no picture.",
    "cannot_edit": "{model} cannot edit pictures.",
    "worker_failed": "The process that talks to {model} stopped before it answered.",
}


@dataclass(frozen=True)
class ImageRequest:
    prompt: str
    shape: ImageShape | None = None
    pictures: Sequence[bytes] = ()
    edit: bool = False
    """If true, the first of `pictures` is edited. Otherwise they are reference portraits."""


@dataclass(frozen=True)
class ImageResult:
    data: bytes
    cost: float | None


def validate_image_endpoint(endpoint: ModelEndpoint) -> ModelEndpoint:
    """Validate `endpoint`, and return it with `base_url` normalised for litellm."""
    if endpoint.base_url:
        target = resolve_endpoint(endpoint)
        return ModelEndpoint(target.model, target.base_url, target.key)
    if not endpoint.model.strip():
        raise Invalid("invalid_model", "Name the image model, such as openai/gpt-image-2.6-flare.")
    return endpoint


class ImageClient:
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._worker_stdin: asyncio.StreamWriter | None = None
        self._start_lock = asyncio.Lock()
        self._reader_tasks: set[asyncio.Task[None]] = set()
        self._pending_responses: dict[int, asyncio.Future[dict[str, Any]]] = {}
        self._request_ids = count()

    async def generate_image(self, endpoint: ModelEndpoint, request: ImageRequest) -> ImageResult:
        """Make one attempt, and raise `ModelError` if it fails."""
        endpoint = validate_image_endpoint(endpoint)
        data_urls = [await asyncio.to_thread(encode_data_url, image) for image in request.pictures]
        response = await self._call_worker({**asdict(endpoint), **vars(request), "pictures": data_urls})
        if "error" in response:
            raise _create_error(endpoint, response["error"], response.get("detail", ""))
        if not response["base64"] and not response["url"].startswith("data:"):
            return ImageResult(
                await download_image(response["url"], endpoint.base_url, self._max_bytes), response["cost"]
            )
        try:
            encoded = (response["base64"] or response["url"]).rpartition(",")[2]
            return ImageResult(await asyncio.to_thread(base64.b64decode, encoded), response["cost"])
        except binascii.Error, ValueError:
            raise _create_error(endpoint, "bad_reply") from None

    async def probe_endpoint(self, endpoint: ModelEndpoint) -> ProbeResult:
        try:
            await self.generate_image(endpoint, ImageRequest("A wooden die on a table.", "square"))
        except ModelError as error:
            return ProbeResult(False, False, error.message, error.code)
        return ProbeResult(True, False, f"{endpoint.model} makes pictures.")

    async def aclose(self) -> None:
        for reader_task in self._reader_tasks:
            reader_task.cancel()
        await asyncio.gather(*self._reader_tasks, return_exceptions=True)

    async def _call_worker(self, request: dict[str, Any]) -> dict[str, Any]:
        request_id, response = next(self._request_ids), asyncio.Future[dict[str, Any]]()
        try:
            async with self._start_lock:
                writer = self._worker_stdin = self._worker_stdin or await self._start_worker()
                self._pending_responses[request_id] = response
                writer.write(to_json({"number": request_id, **request}) + b"\n")
            return await asyncio.wait_for(response, REQUEST_TIMEOUT_SECONDS + IDLE_TIMEOUT_SECONDS)
        except TimeoutError:
            return {"error": "stalled"}
        finally:
            self._pending_responses.pop(request_id, None)

    async def _start_worker(self) -> asyncio.StreamWriter:
        devnull = asyncio.subprocess.DEVNULL  # The worker's stderr may contain API keys.
        worker = await start_worker("rpd.features.image_generation.worker", stderr=devnull, limit=MAX_RESPONSE_BYTES)
        assert worker.stdin and worker.stdout
        reader_task = asyncio.create_task(self._read_responses(worker, worker.stdout))
        self._reader_tasks.add(reader_task)
        reader_task.add_done_callback(self._reader_tasks.discard)
        return worker.stdin

    async def _read_responses(self, worker: asyncio.subprocess.Process, reader: asyncio.StreamReader) -> None:
        try:
            with suppress(ValueError):  # A response over `MAX_RESPONSE_BYTES`, or a truncated one.
                while line := await self._read_line(reader):
                    response = await asyncio.to_thread(from_json, line)
                    self._resolve_request(response["number"], response)
        finally:
            self._worker_stdin = None
            for request_id in list(self._pending_responses):
                self._resolve_request(request_id, {"error": "worker_failed"})
            await kill_worker(worker)

    async def _read_line(self, reader: asyncio.StreamReader) -> bytes:
        while True:
            try:
                async with asyncio.timeout(IDLE_TIMEOUT_SECONDS):
                    return await reader.readline()
            except TimeoutError:
                if not self._pending_responses:
                    return b""

    def _resolve_request(self, request_id: int, response: dict[str, Any]) -> None:
        if (future := self._pending_responses.pop(request_id, None)) and not future.done():
            future.set_result(response)


def _create_error(endpoint: ModelEndpoint, code: str, detail: str = "") -> ModelError:
    # An authentication error may quote part of the key, which redacting the whole key would miss.
    detail = "" if code == "bad_key" else detail.replace(endpoint.api_key or "\0", "[key]")
    detail = " ".join(detail.split())[:MAX_DETAIL_CHARS]
    return ModelError(code, ERROR_MESSAGES[code].format(model=endpoint.model) + (f" ({detail})" if detail else ""))
