"""The `draw` tool. A preset may name it when the optional dependency is missing; the tool is then disabled."""

lazy from rpd.features.drawing.tools import create_draw_tool
lazy from rpd.sessions.extensions import Extension
lazy from rpd.sessions.images import supports_vision
lazy from rpd.sessions.services import Services
lazy from rpd.web.assets import WebAssets


def provide(services: Services) -> list[Extension]:
    return [create_draw_tool(lambda: supports_vision(services)), WebAssets(__name__)]
