import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rpd.features.skills.loader import BUILTIN_SKILLS_PATH, SkillLoader, create_skill_loader
from rpd.game import dice
from tests.support.client import expect_api_error, has_request_prefix
from tests.support.dm_calls import measure_definition_bytes, play_tool_call, write_file

BUILTIN_SKILL_NAMES = ["2d6-story", "d20-fantasy", "percentile-horror"]


def build_skill_file(name, description="Rules for ships.", body="Mind the wind."):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}"


def extract_skill_list(request):
    return request["messages"][0]["content"].partition("## Skills\n")[2]


async def test_a_new_skill_is_loadable_without_changing_the_prompt_prefix(game, model, home):
    await game.say("Hello.")
    assert re.findall(r"^- (\S+): \w", extract_skill_list(model.requests[0]), re.M) == BUILTIN_SKILL_NAMES
    assert measure_definition_bytes(model.requests[0], "skill") <= 200
    write_file(home / "skills/ships/SKILL.md", build_skill_file("ships"))
    assert await play_tool_call(game, model, "skill", name="Ships") == "Mind the wind."
    assert has_request_prefix(model.requests[-1], model.requests[0])


@pytest.mark.parametrize("rpd_settings", [{"context_tokens": 8192}])
@pytest.mark.parametrize("name", BUILTIN_SKILL_NAMES)
async def test_a_shipped_skill_fits_a_small_context_window_and_all_its_dice_and_calls_work(game, model, name):
    sheet = await play_tool_call(game, model, "skill", name=f"{name}/references/character.md")
    rules = await play_tool_call(game, model, "skill", name=name)
    assert sheet == (BUILTIN_SKILLS_PATH / name / "references/character.md").read_text()
    assert rules.endswith(f"{name}/references/character.md, {name}/references/ruleset.md")
    text = f"{sheet}\n{rules}"
    calls, expressions = re.findall(r"^(\w+) (\{.*)$", text, re.M), re.findall(r"`(.+?)`", text)
    assert len(calls) == text.count(' {"action"') + text.count("rp_random {") >= 5
    for tool, arguments in calls:
        assert not (await game.call_tool(tool, **json.loads(arguments))).get("notes")
    assert expressions
    assert all(dice.parse_expression(expression).expected_throws for expression in expressions)


async def test_skill_precedence_is_workspace_then_home_then_package(game, home):
    for root in (home, home / "workspace"):
        write_file(root / "skills/2d6-story/SKILL.md", build_skill_file("2d6-story", body=root.name))
        assert (await game.call_tool("skill", name="2d6-story"))["text"] == root.name


async def test_a_skill_file_with_bom_crlf_and_optional_fields_is_parsed(game, model, home):
    text = build_skill_file("1984", ">\n  Rules for\n  <context> spies.\nmetadata:\n  version: 1", "A\n---\nB")
    write_file(home / "skills/1984/skill.md", "\ufeff" + text.replace("\n", "\r\n"))
    assert await play_tool_call(game, model, "skill", name="1984") == "A\n---\nB"
    assert "- 1984: Rules for &lt;context> spies.\n" in extract_skill_list(model.requests[0])


async def test_a_long_file_is_read_in_pages(game, home):
    write_file(home / "skills/ships/SKILL.md", build_skill_file("ships", body="Wind. " * 1000 + "The end."))
    assert "Call again with page 2" in (await game.call_tool("skill", name="ships"))["text"]
    assert "The end." in (await game.call_tool("skill", name="ships", page=2))["text"]


async def test_path_traversal_is_rejected_but_a_skill_directory_may_be_a_symlink(game, home, tmp_path):
    write_file(tmp_path / "outside.md", "Private.")
    write_file(tmp_path / "ships/SKILL.md", build_skill_file("ships"))
    write_file(tmp_path / "ships/.hidden", "Private.")
    (tmp_path / "ships/link.md").symlink_to(tmp_path / "outside.md")
    (tmp_path / "ships/up").symlink_to(tmp_path)
    (home / "skills").mkdir()
    (home / "skills/ships").symlink_to(tmp_path / "ships")
    assert (await game.call_tool("skill", name="ships"))["text"] == "Mind the wind."
    codes = {
        "ships/../outside.md": "invalid_path",
        f"ships/{tmp_path}/outside.md": "invalid_path",
        "ships/..\\outside.md": "invalid_path",
        "ships/.hidden": "invalid_path",
        "ships/link.md": "not_a_file",
        "ships/up/outside.md": "not_a_file",
        "ships/none.md": "file_not_found",
        "../outside.md": "skill_not_found",
    }
    assert {name: (await expect_api_error(game.call_tool("skill", name=name))).code for name in codes} == codes


async def test_a_malformed_skill_is_reported_by_name_and_the_others_still_work(rpd, game, model, home):
    invalid_skills = {
        "Capital": (build_skill_file("Capital"), "lower-case"),
        "bare": ("# Ships", "must begin with"),
        "colon": (build_skill_file("colon", "Use when: at sea"), "not YAML"),
        "deep": (build_skill_file("deep", "[" * 600), "not YAML"),
        "long": (build_skill_file("long", "x" * 1025), "1,024 characters"),
        "misnamed": (build_skill_file("ships"), "name: misnamed"),
        "mute": (build_skill_file("mute", ""), "a description"),
        "two--hyphens": (build_skill_file("two--hyphens"), "single hyphens"),
        "wide": ("\0", "not UTF-8"),
    }
    for name, (text, _) in invalid_skills.items():
        write_file(home / "skills" / name / "SKILL.md", text)
    _, problems = create_skill_loader(rpd.daemon.services.config.settings).load_skills()
    assert [problem.name for problem in problems] == list(invalid_skills)
    assert all(invalid_skills[problem.name][1] in problem.message for problem in problems)
    assert "The skill bare cannot be used" in await play_tool_call(game, model, "skill", name="bare")
    assert re.findall(r"^- (\S+):", extract_skill_list(model.requests[0]), re.M) == BUILTIN_SKILL_NAMES
    assert "The skill colon cannot be used" in json.dumps(await game.get("/inspect"))


@pytest.mark.parametrize("rpd_settings", [{"context_tokens": 8192}])
async def test_the_skill_list_is_truncated_for_a_small_context_window(game, model, home):
    for number in range(200):
        write_file(home / f"skills/ship-{number}/SKILL.md", build_skill_file(f"ship-{number}", "Long. " * 100))
    await game.say("Hello.")
    assert len(extract_skill_list(model.requests[0])) < 1200
    assert re.search(r"- and \d+ more", extract_skill_list(model.requests[0]))


@given(st.lists(st.sampled_from(["---\n", "name: a\n", "description: ", "b\n", *"[]{}&*!:-?'\"\t\n\x01"])))
def test_any_file_is_either_a_skill_or_a_problem(tmp_path_factory, pieces):
    root = tmp_path_factory.getbasetemp() / "any-skill"
    write_file(root / "a/SKILL.md", "---\n" + "".join(pieces) + "\n---\n")
    skills, problems = SkillLoader([root]).load_skills()
    assert [result.name for result in skills + problems] == ["a"]
