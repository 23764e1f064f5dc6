"""Renders pages and fragments from `templates/`. Jinja2 is imported on first use, to keep start-up fast.

Every template and imported macro can use `t` (see `i18n.py`), `icon(name)` and three filters: `markdown`, whose
output belongs in an element of class `prose`, `seat_name`, which translates the host's default name, and `term`, which
translates a game term. `request` and `theme` are passed only to the template itself.
"""

import fnmatch
from functools import cache
from pathlib import Path
from typing import Any

from aiohttp import hdrs, web
lazy from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PrefixLoader, StrictUndefined

from rpd.sessions.multiplayer.viewer import DEFAULT_HOST_NAME
from rpd.web.api.portraits import build_portrait_url
from rpd.web.assets import ASSETS, WebAssets
from rpd.web.i18n import get_request_translator, load_translator
lazy from rpd.web.markdown import render_default_markdown

TEMPLATES_DIRECTORY = Path(__file__).parent / "templates"
THEMES = ("light", "dark")
THEME_COOKIE = "rpd_theme"


def render_page(request: web.Request, template: str, /, **values: Any) -> web.Response:
    """Render `template` as an HTML response: a full page, or a fragment for `fetchFragment` in `api.js`."""
    return web.Response(text=render_fragment(request, template, **values), content_type="text/html")


def render_fragment(request: web.Request, template: str, /, **values: Any) -> str:
    """Render `template` to a string, in the language of `request`."""
    theme = request.cookies.get(THEME_COOKIE)
    common_values = {"request": request, "theme": theme if theme in THEMES else ""}
    return (
        _get_environment(get_request_translator(request).language, request.app[ASSETS])
        .get_template(template)
        .render(common_values | values)
    )


def is_browser_navigation(request: web.Request) -> bool:
    """Return whether `request` accepts HTML, as a navigation does and a script or API client does not."""
    return "text/html" in request.headers.get(hdrs.ACCEPT, "")


@cache
def _get_environment(language: str, assets: tuple[WebAssets, ...]) -> Environment:
    loaders = {package.prefix: FileSystemLoader(package.directory / "templates") for package in assets}
    environment = Environment(
        loader=ChoiceLoader([FileSystemLoader(TEMPLATES_DIRECTORY), PrefixLoader(loaders)]),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["markdown"] = render_default_markdown
    environment.globals["t"] = t = load_translator(language, assets)
    environment.filters["seat_name"] = lambda name: t("table.host") if name == DEFAULT_HOST_NAME else name
    environment.filters["term"] = t.translate_term
    environment.globals["build_portrait_url"] = build_portrait_url
    templates = environment.list_templates()
    environment.globals["list_slot_templates"] = lambda slot: fnmatch.filter(templates, f"*/slots/{slot}.html")
    environment.globals["icon"] = vars(environment.get_template("icons.html").module)["icon"]
    return environment
