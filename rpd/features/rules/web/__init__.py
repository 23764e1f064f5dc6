"""The engine's pages, routes and panel sections."""

lazy from rpd.features.rules.web import combat
lazy from rpd.features.rules.web.builder import BUILDER_EXTENSIONS
lazy from rpd.features.rules.web.party import PARTY_CARDS
lazy from rpd.features.rules.web.sheet import SHEET_EXTENSIONS
lazy from rpd.sessions.extensions import Extension


def list_web_extensions() -> list[Extension]:
    return [*BUILDER_EXTENSIONS, *SHEET_EXTENSIONS, PARTY_CARDS, combat.route]
