"""Checks the narration against the turn's results and the state before players read it."""

lazy from functools import partial

lazy from rpd.features.narration_check.hooks import create_hooks
lazy from rpd.features.narration_check.recording import create_recording_coroutine
lazy from rpd.features.narration_check.views import NAME, VIEW
lazy from rpd.sessions.extensions import Extension, PerPreset, PostTurnTask
lazy from rpd.sessions.services import Services
lazy from rpd.web.assets import WebAssets


def provide(services: Services) -> list[Extension]:
    return [
        PerPreset(partial(create_hooks, services)),
        PostTurnTask(partial(create_recording_coroutine, NAME)),
        VIEW,
        WebAssets(__name__),
    ]
