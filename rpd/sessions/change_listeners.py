"""The extension that keeps one collection consistent with another, whichever tool changes it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from rpd.loop.private_records import REVEALS
from rpd.loop.records import Change
from rpd.loop.tools import Arguments, Outcome, Tool, ToolContext
from rpd.sessions.extensions import ExtensionBase


@dataclass(frozen=True)
class ChangeListener(ExtensionBase):
    """Runs after each tool call, by the model or a user, that changes or reveals a record of `collection`."""

    collection: str
    derive_changes: Callable[[ToolContext, Sequence[Change]], Awaitable[Sequence[Change]]]
    """Takes the call's changes, not yet applied to `context.records`. Returns more, for the same transaction."""

    def is_triggered_by(self, change: Change) -> bool:
        return self.collection == (change.key.partition("/")[0] if change.collection == REVEALS else change.collection)


def attach_listeners[A: Arguments](tool: Tool[A], listeners: Sequence[ChangeListener]) -> Tool[A]:
    """Return `tool` with `listeners`, each of which also receives the changes that earlier ones derived."""

    async def run_tool(arguments: A, context: ToolContext) -> Outcome:
        outcome = await tool.run(arguments, context)
        for listener in listeners:
            if any(map(listener.is_triggered_by, outcome.changes)):
                derived_changes = await listener.derive_changes(context, outcome.changes)
                outcome = replace(outcome, changes=[*outcome.changes, *derived_changes])
        return outcome

    return replace(tool, run=run_tool)
