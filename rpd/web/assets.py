"""The templates, static files and locales that a feature or plug-in adds to the web app."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from aiohttp import web

from rpd.sessions.extensions import ExtensionBase


@dataclass(frozen=True)
class WebAssets(ExtensionBase):
    """Registers the `templates/`, `static/` and `locales/` directories of `package`.

    With `prefix` as the last part of the package's name, a template is `prefix/NAME` and a static file is
    `/static/prefix/NAME`. The messages of `locales/LANGUAGE.toml` join the application's. A template
    `slots/SLOT.html` is included wherever a core template iterates over `list_slot_templates("SLOT")`.
    """

    package: str

    @property
    def prefix(self) -> str:
        return self.package.rpartition(".")[2]

    @property
    def directory(self) -> Path:
        return Path(str(files(self.package)))


ASSETS = web.AppKey("assets", tuple[WebAssets, ...])
