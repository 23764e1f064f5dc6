"""The extension that adds to `rpd doctor` and to the readiness check. No finding contains a key or story text."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from rpd.config.config import DaemonConfig, ModelPrefix
from rpd.config.presets import Preset
from rpd.config.settings import Settings
from rpd.sessions.extensions import ExtensionBase


@dataclass(frozen=True)
class DoctorContext:
    settings: Settings
    config: DaemonConfig | None
    """None if no daemon can start and the keys are unreadable."""
    presets: Sequence[Preset]
    """The valid presets. Empty if no daemon can start."""
    generate_image: bool
    """Whether the user accepted a billed image request."""


@dataclass(frozen=True)
class HealthCheck(ExtensionBase):
    """If no daemon can start, `rpd doctor` runs the `OFFLINE_CHECK` of each `rpd/features/*/health.py` instead."""

    diagnose: Callable[[DoctorContext], Awaitable[Sequence[DoctorFinding]]]
    sort_order: int = 80
    """The position in the output. Models are at 10, presets at 30 and hooks at 90."""
    get_startup_blocker: Callable[[], str | None] = lambda: None
    """Returns the reason that `/readyz` must report "starting", or None."""


@dataclass(frozen=True)
class DoctorFinding:
    area: str
    state: Literal["ok", "note", "failed"]
    """A `note` is informational, and is not a failure."""
    summary: str
    fix: str = ""


def report_ok(area: str, summary: str) -> DoctorFinding:
    return DoctorFinding(area, "ok", summary)


def report_note(area: str, summary: str, fix: str = "") -> DoctorFinding:
    return DoctorFinding(area, "note", summary, fix)


def report_failure(area: str, summary: str, fix: str) -> DoctorFinding:
    return DoctorFinding(area, "failed", summary, fix)


def report_model_failure(area: str, prefix: ModelPrefix, summary: str) -> DoctorFinding:
    variable = f"RPD_{prefix.upper()}"
    fix = f"Change it in Settings, or with {variable}MODEL, {variable}BASE_URL and {variable}API_KEY."
    return report_failure(area, summary, fix)


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
