"""The results of a script run."""

from dataclasses import dataclass, field
from pathlib import Path

from rpd.loop.events import Catch
from rpd.loop.model import Usage
from rpd.playtest.request_capture import CapturedRequest
from rpd.sessions.updates import StoryItem


@dataclass(frozen=True)
class PlaytestFailure:
    location: str
    """The file and line."""
    subject: str
    """The field of the script, or the step's title."""
    message: str
    expected: str = ""
    actual: str = ""

    def __str__(self) -> str:
        lines = [": ".join(filter(None, [self.location, self.subject, self.message]))]
        for label, text in (("expected", self.expected), ("actual", self.actual)):
            if text:
                lines.append(f"  {label + ':':<10}" + text.replace("\n", "\n" + " " * 12))
        return "\n".join(lines)


@dataclass(frozen=True)
class StepReport:
    title: str
    line: int
    items: list[StoryItem]
    requests: list[CapturedRequest]
    lore: dict[str, str]
    failures: list[PlaytestFailure]
    catches: list[Catch] = field(default_factory=list)


@dataclass
class RunReport:
    path: Path
    name: str = ""
    steps: list[StepReport] = field(default_factory=list)
    other_failures: list[PlaytestFailure] = field(default_factory=list)
    """Failures that belong to no single step."""
    lore_titles: list[str] = field(default_factory=list)
    """The titles of all lore entries that could have fired."""
    usage: list[Usage] = field(default_factory=list)
    seconds: float = 0.0

    @property
    def failures(self) -> list[PlaytestFailure]:
        return [*(failure for step in self.steps for failure in step.failures), *self.other_failures]

    @property
    def never_fired(self) -> list[str]:
        fired = {title for step in self.steps for title in step.lore}
        return [title for title in self.lore_titles if title not in fired]


def format_usage(runs: list[RunReport]) -> str:
    usage = [item for run in runs for item in run.usage]
    costs = [item.cost for item in usage if item.cost is not None]
    cost = f"${sum(costs):.4f}" if costs else "price unknown"
    cost += " and some of unknown price" if 0 < len(costs) < len(usage) else ""
    input_tokens, cached_tokens = sum(item.input_tokens for item in usage), sum(item.cached_tokens for item in usage)
    return (
        f"{input_tokens:,} tokens in ({cached_tokens:,} cached), "
        f"{sum(item.output_tokens for item in usage):,} out, {cost}"
    )
