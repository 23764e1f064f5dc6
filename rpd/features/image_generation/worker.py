"""The litellm worker process. Writes one JSON line for each JSON line that it reads, and exits at EOF."""

import asyncio
import base64
import io
import json
import os
import re
import sys
from typing import Any, TextIO

lazy import litellm

type Json = dict[str, Any]

OFFLINE_ENVIRONMENT = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_OFFLINE_MODE": "True",
    "LITELLM_MODE": "PRODUCTION",  # Otherwise it reads a .env file.
}
REQUEST_TIMEOUT_SECONDS = 300
DEFAULT_SIZES = {"square": "1024x1024", "wide": "1536x1024", "tall": "1024x1536"}
SIZES_BY_MODEL = {
    "dall-e-2": {},
    "dall-e-3": {"wide": "1792x1024", "tall": "1024x1792"},
    "flux-pro-1.1": {"wide": "1440x960", "tall": "960x1440"},
}
ERROR_CODES_BY_STATUS = {
    400: "request_rejected",
    401: "bad_key",
    402: "no_credit",
    403: "bad_key",
    404: "unknown_model",
    405: "request_rejected",
    408: "stalled",
    422: "request_rejected",
    429: "rate_limited",
}
KEYWORDS_BY_ERROR_CODE = {
    "no_credit": ("insufficient_quota", "billing", "current quota"),
    "refused": ("content_policy", "contentpolicy", "moderation", "moderated", "safety"),
    "empty_reply": ("returned no image",),
    "cannot_edit": ("image edit is not supported", "image edit model"),
    "unreachable": ("connection error", "cannot connect"),
}
EDIT_UNSUPPORTED_CODES = ("request_rejected", "unknown_model", "cannot_edit", "provider_error")


async def handle_request(request: Json) -> Json:
    """Handle `request`. Reference portraits are optional, so retry without them if the provider rejects them."""
    response = await _try_request(request, request["pictures"])
    if request["pictures"] and not request["edit"] and response.get("error") in EDIT_UNSUPPORTED_CODES:
        return await _try_request(request, [])
    return response


def import_litellm() -> Any:
    os.environ.update(OFFLINE_ENVIRONMENT)

    litellm.drop_params = litellm.suppress_debug_info = True
    return litellm


async def _try_request(request: Json, data_urls: list[str]) -> Json:
    litellm = import_litellm()
    try:
        response = await _call_litellm(litellm, request, data_urls)
    except Exception as error:
        error_text = str(error).partition("Traceback")[0]
        codes = [
            code
            for code, keywords in KEYWORDS_BY_ERROR_CODE.items()
            if any(keyword in error_text.lower() for keyword in keywords)
        ]
        code = codes[0] if codes else ERROR_CODES_BY_STATUS.get(getattr(error, "status_code", 500), "provider_error")
        return {"error": code, "detail": re.sub(r"litellm\.\w+: ", "", error_text)}
    for image in response.data or ():
        if image.b64_json or image.url:
            cost = response._hidden_params.get("response_cost")
            return {"base64": image.b64_json, "url": image.url, "cost": cost}
    return {"error": "empty_reply", "detail": ""}


async def _call_litellm(litellm: Any, request: Json, data_urls: list[str]) -> Any:
    model, base_url = request["model"], request["base_url"]
    if base_url and model.partition("/")[0] not in litellm.provider_list:
        model = f"openai/{model}"
    sizes = SIZES_BY_MODEL.get(model.rpartition("/")[2], DEFAULT_SIZES)
    options = {
        "model": model,
        "prompt": request["prompt"],
        "size": sizes.get(request["shape"], DEFAULT_SIZES["square"]) if request["shape"] else None,
        "api_base": base_url,
        # Without a key, litellm would send a key from the environment to the custom `base_url`.
        "api_key": request["api_key"] or ("unused" if base_url else None),
        "timeout": REQUEST_TIMEOUT_SECONDS,
        "max_retries": 0,  # A retry may be billed again.
    }
    if data_urls:
        return await litellm.aimage_edit(image=[_decode_data_url(url) for url in data_urls], **options)
    return await litellm.aimage_generation(**options)


def _decode_data_url(data_url: str) -> io.BytesIO:
    header, _, content = data_url.partition(";base64,")
    file = io.BytesIO(base64.b64decode(content))
    file.name = f"picture.{header.rpartition('/')[2]}"
    return file


async def _serve_requests(output: TextIO) -> None:
    async def write_response(request: Json) -> None:
        print(json.dumps({"number": request["number"], **await handle_request(request)}), file=output, flush=True)

    async with asyncio.TaskGroup() as task_group:
        while line := await asyncio.to_thread(sys.stdin.buffer.readline):
            task_group.create_task(write_response(json.loads(line)))
        os._exit(0)  # The parent closed stdin, and reads no more responses.


if __name__ == "__main__":
    # Redirect stdout, so that library output is not parsed as a response.
    channel, sys.stdout = sys.stdout, sys.stderr
    asyncio.run(_serve_requests(channel))
