"""An optional map of places and links, on which the party travels."""

lazy from rpd.features.map.collection import MAP_COLLECTION
lazy from rpd.features.map.injectors import MAP_HOOK
lazy from rpd.features.map.listeners import LOCATION_LISTENERS
lazy from rpd.features.map.panel import SECTION
lazy from rpd.features.map.tools import MAP_POSITION_HOOK, MAP_TOOL
lazy from rpd.sessions.extensions import Always, Extension
lazy from rpd.sessions.services import Services
lazy from rpd.web.assets import WebAssets


def provide(_services: Services) -> list[Extension]:
    return [
        WebAssets(__name__),
        *LOCATION_LISTENERS,
        MAP_COLLECTION,
        SECTION,
        MAP_TOOL,
        MAP_HOOK,
        Always(MAP_POSITION_HOOK),
    ]
