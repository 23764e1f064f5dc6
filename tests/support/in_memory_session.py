"""Calls tools against records held in memory, for tests that need no daemon."""

from types import SimpleNamespace

from rpd.loop.private_records import PrivateRecords
from rpd.loop.records import Records
from rpd.loop.tools import ToolContext


class InMemorySession:
    def __init__(self, dice_secret=b"secret"):
        self.state = SimpleNamespace(records=Records(), private=PrivateRecords(), turn=1)
        self.dice_secret = dice_secret

    async def call_tool(self, tool, actor="model", **raw_arguments):
        """Run `tool`, apply its changes to the records and return its `Outcome`."""
        outcome = await tool.run(tool.parse_arguments(raw_arguments), ToolContext(self, actor))
        self.state.records = self.state.records.apply_changes(outcome.changes)
        return outcome

    async def get_tool_value(self, tool, **raw_arguments):
        return (await self.call_tool(tool, **raw_arguments)).value
