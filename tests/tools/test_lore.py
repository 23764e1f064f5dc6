import json
from dataclasses import asdict
from types import SimpleNamespace

import pytest

from rpd.errors import RpdError
from rpd.game.lore.book import WorldBook
from rpd.loop.records import Records
from rpd.tools.lore import LORE_TOOL, PAGE_CHARACTERS
from tests.support.lore import parse_entries, parse_lore_records

TWO_INNS = "## Inn\nWarm.\n\n## Inn\nCold.\n"


class LoreToolHarness:
    """Keeps the lore records between calls and applies each call's changes as `SessionLog` does."""

    def __init__(self, markdown=""):
        self.records = Records({"lore": parse_lore_records(markdown)})

    async def call_tool(self, action, actor="model", **arguments):
        context = SimpleNamespace(records=self.records, actor=actor)
        outcome = await LORE_TOOL.run(LORE_TOOL.parse_arguments({"action": action, **arguments}), context)
        self.records = self.records.apply_changes(self.records.minimize_changes(outcome.changes))
        return json.loads(LORE_TOOL.render(outcome.value))

    @property
    def markdown(self):
        return WorldBook.from_records(self.records["lore"]).render_markdown()


def test_the_definition_is_small():
    assert len(json.dumps({"type": "function", "function": asdict(LORE_TOOL.spec)}, separators=(",", ":"))) <= 850


async def test_set_creates_then_changes_only_the_given_fields():
    harness = LoreToolHarness()
    created = await harness.call_tool("set", title="Inn", content="Warm.", keys="inn，tavern", prob=50)
    assert created == {
        "status": "created",
        "id": created["id"],
        "title": "Inn",
        "keys": ["inn", "tavern"],
        "prob": 50,
    }
    assert (await harness.call_tool("set", title="INN", order=5, content=None))["status"] == "updated"
    assert (await harness.call_tool("set", title="Inn", order=5))["status"] == "unchanged"
    assert harness.markdown == "## Inn\n<!-- keys: inn, tavern | prob: 50 | order: 5 -->\nWarm.\n"


async def test_an_ambiguous_title_is_rejected_with_the_matching_ids():
    harness = LoreToolHarness(TWO_INNS)
    warm, cold = (row["id"] for row in (await harness.call_tool("list"))["entries"])
    with pytest.raises(RpdError, match=rf"{warm} \(Warm.\); {cold} \(Cold.\)"):
        await harness.call_tool("remove", title="Inn")
    await harness.call_tool("set", id=cold, title="Ice house")
    await harness.call_tool("remove", title="Inn")
    assert harness.markdown == "\n## Ice house\nCold.\n"


async def test_list_and_find_are_paged():
    harness = LoreToolHarness(
        "".join(f"## Place {number}\nIt has a {'well' if number % 2 else 'mill'}.\n" for number in range(45))
    )
    last = await harness.call_tool("list", page=3)
    assert (last["total"], last["pages"], last["entries"][0]["title"]) == (45, 3, "Place 40")
    result = await harness.call_tool("find", query="well", page=2)
    assert (result["total"], [row["excerpt"] for row in result["entries"]]) == (22, ["It has a well."] * 2)


async def test_a_long_entry_is_paginated_for_the_model_but_not_for_a_user():
    text = "x" * PAGE_CHARACTERS + "end"
    harness = LoreToolHarness(f"## Saga\n{text}")
    assert (await harness.call_tool("get", title="saga", page=2))["content"] == "end"
    assert (await harness.call_tool("get", actor="person", title="saga"))["content"] == text


async def test_problems_are_shown_with_their_entry():
    harness = LoreToolHarness("## A\n<!-- order: high -->\na")
    assert "order: high" in (await harness.call_tool("list"))["entries"][0]["problems"][0]
    assert "never matches" in (await harness.call_tool("set", title="B", content="b", keys=["/(/"]))["problems"][0]


async def test_the_template_is_a_working_book_and_writes_nothing():
    harness = LoreToolHarness()
    template = (await harness.call_tool("template"))["template"]
    rows = (await LoreToolHarness(template).call_tool("list"))["entries"]
    assert len(rows) == len(parse_entries(template)) == 4
    assert not any("problems" in row for row in rows)
    assert harness.markdown == ""


@pytest.mark.parametrize(
    ("arguments", "code", "expected_message"),
    [
        ({"action": "find"}, "invalid_arguments", "`query`"),
        ({"action": "set", "content": "x"}, "invalid_arguments", "`title` or `id`"),
        ({"action": "set", "title": "Old inn", "order": 1}, "lore_not_found", 'Nearest: "Inn".*`content`'),
        ({"action": "set", "title": "New", "text": "x"}, "invalid_arguments", "takes:.*content"),
        ({"action": "set", "title": "New", "content": "x", "prob": 101}, "invalid_arguments", "prob"),
        ({"action": "set", "id": "nope", "content": "x"}, "lore_not_found", "List or find"),
        ({"action": "get", "title": "Mill"}, "lore_not_found", "find"),
        ({"action": "list", "page": 2}, "no_such_page", "1 to 1"),
    ],
)
async def test_an_invalid_call_raises_an_actionable_error(arguments, code, expected_message):
    harness = LoreToolHarness(TWO_INNS)
    with pytest.raises(RpdError, match=expected_message) as exc_info:
        await harness.call_tool(**arguments)
    assert (exc_info.value.code, harness.markdown) == (code, TWO_INNS)
