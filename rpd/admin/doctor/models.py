"""Tests the configured models with real requests."""

import asyncio
from collections.abc import Awaitable
from contextlib import aclosing
from dataclasses import replace

from rpd.config.config import DaemonConfig, ModelPrefix
from rpd.errors import RpdError
from rpd.loop.model import Model, ModelError
from rpd.providers.connect import connect_model
from rpd.providers.embeddings import open_embedder
from rpd.providers.endpoint import ModelEndpoint
from rpd.providers.probe import PROBE_REQUEST, PROBE_TIMEOUT_SECONDS, probe_model
from rpd.providers.retry import RetryingModel
from rpd.sessions.health_checks import DoctorFinding, report_model_failure, report_note, report_ok
from rpd.sessions.models import DEMO_MODEL_NAME
from rpd.text import truncate_text

AREAS: dict[ModelPrefix, str] = {
    "": "Model",
    "fallback_": "Fallback",
    "embedding_": "Embeddings",
}
CACHED_PROMPT_TOKENS = 6_000
"""Providers cache only prompts of at least a few thousand tokens."""
CACHE_FIX = "Play works without. For cheaper and faster turns, choose a server or model that caches prompts."


async def check_models(config: DaemonConfig) -> list[DoctorFinding]:
    chat, fallback, embedding = map(config.get_endpoint, AREAS)
    if chat and chat.model != DEMO_MODEL_NAME:
        findings = await _run_check("", _check_chat(chat, ""))
    else:
        findings = [report_note("Model", "The scripted demo plays.", "Choose a model in Settings, or set RPD_MODEL.")]
    if fallback:
        findings += await _run_check("fallback_", _check_chat(fallback, "fallback_"))
    if embedding:
        findings += await _run_check("embedding_", _check_embeddings(embedding))
    return findings


async def _run_check(purpose: ModelPrefix, check: Awaitable[list[DoctorFinding]]) -> list[DoctorFinding]:
    try:
        return await check
    except RpdError as error:
        return [report_model_failure(AREAS[purpose], purpose, error.message)]


async def _check_chat(endpoint: ModelEndpoint, purpose: ModelPrefix) -> list[DoctorFinding]:
    async with aclosing(await connect_model(endpoint)) as model:
        probe_result = await probe_model(model)
        if not probe_result.tool_mode:
            return [report_model_failure(AREAS[purpose], purpose, probe_result.message)]
        finding = report_ok(AREAS[purpose], f"{probe_result.message} Its window is {model.window:,} tokens.")
        if not (probe_result.calls_tools or endpoint.tool_mode):
            fix = f"Set RPD_{purpose.upper()}TOOL_MODE=two_phase, or test and save the model in Settings."
            return [report_note(AREAS[purpose], finding.summary, fix)]
        return [finding] if purpose else [finding, await _check_caching(model)]


async def _check_caching(model: Model) -> DoctorFinding:
    """Send the same long prompt twice, and report the cached tokens of the second response."""
    filler = "".join(f"Line {number} is only here to fill the cache.\n" for number in range(1_000))
    request = replace(
        PROBE_REQUEST,
        system=f"{truncate_text(filler, min(CACHED_PROMPT_TOKENS, model.window // 3))}\n{PROBE_REQUEST.system}",
    )
    primary_model = model.primary if isinstance(model, RetryingModel) else model
    try:
        async with asyncio.timeout(PROBE_TIMEOUT_SECONDS):
            await primary_model.complete(request, lambda delta: None)
            usage = (await primary_model.complete(request, lambda delta: None)).usage
    except TimeoutError:
        return report_note("Caching", f"Not known: a long prompt took over {PROBE_TIMEOUT_SECONDS:.0f} seconds.")
    except ModelError as error:
        return report_note("Caching", f"Not known: {error.message}")
    if not usage.cached_tokens:
        return report_note("Caching", "A repeated prompt was not reported as cached.", CACHE_FIX)
    return report_ok(
        "Caching",
        f"{usage.cached_tokens:,} of a repeated prompt's {usage.input_tokens:,} tokens were cached.",
    )


async def _check_embeddings(endpoint: ModelEndpoint) -> list[DoctorFinding]:
    async with aclosing(open_embedder(endpoint)) as embedder:
        await embedder.embed(["A test of the connection."])
    return [report_ok("Embeddings", f"{endpoint.model} answers.")]
