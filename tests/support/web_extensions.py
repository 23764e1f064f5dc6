"""What a running daemon's web app consists of, with the parts that features register."""

from rpd.web.app import create_app
from rpd.web.pages.panel import list_panel_sections
from rpd.web.routing import ROUTES


def list_routes(rpd):
    return list(create_app(rpd.daemon)[ROUTES].values())


def list_section_names(rpd):
    return [section.name for section in list_panel_sections(rpd.daemon.services)]
