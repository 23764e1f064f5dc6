"""Auditable dice: reveals a secret, and recomputes every roll from it."""

lazy from rpd.features.dice_audit import routes, views
lazy from rpd.features.dice_audit.panel import SECTION_VALUES
lazy from rpd.sessions.extensions import Extension
lazy from rpd.sessions.services import Services
lazy from rpd.web.assets import WebAssets


def provide(_services: Services) -> list[Extension]:
    return [routes.route, views.REVEAL_VIEW, SECTION_VALUES, WebAssets(__name__)]
