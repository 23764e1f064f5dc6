"""A campaign's image generation settings."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from rpd.game.characters import Character
from rpd.game.setting import SETTING
from rpd.loop.events import UserOperationEvent
from rpd.loop.log import SessionLog
from rpd.loop.records import build_changes
from rpd.sessions.session import Session
from rpd.tools.assets import ASSETS_TOOL

ART_STYLES = {
    "painted": "A painted illustration with visible brushwork and rich, natural light. No text.",
    "ink": "A pen and ink drawing with fine hatching on off-white paper. No text.",
    "watercolour": "A loose watercolour with soft edges and a muted palette. No text.",
    "anime": "An anime illustration with clean lines and cel shading. No text.",
    "cinematic": "A photorealistic film still with dramatic light. No text.",
    "pixel": "Detailed pixel art with a limited palette. No text.",
}
DEFAULT_ART_STYLE = "painted"


@dataclass(frozen=True)
class ImageSettings:
    """Stored in the `setting` collection, whose owner edits survive a rewind."""

    style: str = DEFAULT_ART_STYLE
    """A key of `ART_STYLES`, or free text."""
    enabled: bool = True
    cap: int | None = None

    @classmethod
    def from_setting(cls, setting: Mapping[str, str]) -> ImageSettings:
        cap = setting.get("picture_cap", "")
        style = setting.get("art_style") or DEFAULT_ART_STYLE
        return cls(style, setting.get("pictures") != "off", int(cap) if cap.isdecimal() else None)

    def to_fields(self) -> dict[str, str | None]:
        return {
            "art_style": self.style or None,
            "pictures": None if self.enabled else "off",
            "picture_cap": None if self.cap is None else str(self.cap),
        }

    def build_prompt(self, subject: str, characters: Sequence[Character]) -> str:
        appearances = [f"{character.name}: {character.appearance}" for character in characters if character.appearance]
        return "\n".join([subject, *appearances, f"Style: {ART_STYLES.get(self.style, self.style)}"])


def read_image_settings(log: SessionLog) -> ImageSettings:
    return ImageSettings.from_setting(log.state.records[SETTING])


async def configure_images(session: Session, settings: ImageSettings) -> None:
    log = session.log
    async with log.write_lock:
        if changes := log.state.records.minimize_changes(build_changes(SETTING, settings.to_fields())):
            await log.append_events(UserOperationEvent(ASSETS_TOOL.name, asdict(settings), tuple(changes)))
