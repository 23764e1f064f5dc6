"""The owner's card directory: its index, its thumbnails and its page."""

lazy from rpd.features.card_library import pages, routes
lazy from rpd.features.card_library.service import CardLibrary
lazy from rpd.sessions.extensions import Extension
lazy from rpd.sessions.services import Services
lazy from rpd.web.api.imports import CardSource
lazy from rpd.web.assets import WebAssets


def provide(services: Services) -> list[Extension]:
    return [routes.route, pages.route, CardSource(services.get_singleton(CardLibrary).load_card), WebAssets(__name__)]
