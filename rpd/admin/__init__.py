"""Backup, restore, diagnostics and the usage report."""

lazy from rpd.admin import routes
lazy from rpd.sessions.extensions import Extension
lazy from rpd.sessions.services import Services


def provide(_services: Services) -> list[Extension]:
    return [routes.route]
