"""The model benchmark's scenes, estimate, report and Settings section. `rpd.playtest.benchmark` plays the scenes."""

lazy from rpd.features.model_benchmark.routes import route
lazy from rpd.sessions.extensions import Extension
lazy from rpd.sessions.services import Services
lazy from rpd.web.assets import WebAssets


def provide(_services: Services) -> list[Extension]:
    return [route, WebAssets(__name__)]
