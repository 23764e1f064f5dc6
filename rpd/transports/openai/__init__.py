"""Support for stateless chat clients, which send their whole history with each request and no session id."""

lazy from rpd.sessions.extensions import Extension
lazy from rpd.sessions.services import Services
lazy from rpd.transports.openai import routes


def provide(_services: Services) -> list[Extension]:
    return [routes.route]
