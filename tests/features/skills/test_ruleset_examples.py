import json
import re

import pytest

from rpd.features.skills.loader import BUILTIN_SKILLS_PATH
from tests.support.rules import fix_dice


@pytest.mark.parametrize("name", ["2d6-story", "d20-fantasy", "percentile-horror"])
async def test_a_ruleset_reference_fits_one_page_and_its_examples_are_legal(game, name):
    path = f"{name}/references/ruleset.md"
    text = (await game.call_tool("skill", name=path))["text"]
    assert text == (BUILTIN_SKILLS_PATH / path).read_text()
    await fix_dice(game)
    calls = re.findall(r"^(\w+) (\{.*)$", text, re.M)
    assert len(calls) >= 7
    for tool, arguments in calls:
        value = await game.call_tool(tool, **json.loads(arguments))
        if tool == "create_sheet":
            assert value["hit_points"]["current"] > 0
        elif tool == "resolve_actions":
            assert all(result["lines"] for result in value["results"])
        elif tool == "lookup_rule":
            assert value["results"]
