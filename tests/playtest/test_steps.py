import os

import pytest
from PIL import Image

from tests.support.playtests import list_failures, run_playtest

ROLL = "[{call: rp_random, with: {dice: d1000}}, Done.]"


async def test_unused_and_missing_replies_fail_at_their_lines(tmp_path):
    run = await run_playtest(
        tmp_path,
        """
        turns:
          - say: one
            model:
              - First.
              - Spare.
          - say: two
            model: {call: rp_random, with: {dice: d6}}
          - say: three
            model: Third.
        """,
    )
    assert [line for line, _ in list_failures(run)] == [5, 7]
    assert "Spare." in run.failures[0].expected
    assert "result of rp_random" in run.failures[1].actual


@pytest.mark.parametrize(
    ("text", "line", "expected_message"),
    [
        ("turns:\n- say: x\n  model: [{call: rp_random, with: {dise: d6}}, Done.]", 2, "dise"),
        ("turns:\n- rewind: 4", 2, "no turn 4"),
        ("turns:\n- approve: true", 2, "question"),
        ("setup: {players: Ada}\nturns:\n- {say: x, as: Eve}", 3, "Eve"),
        ("setup: {players: Ada}\nturns:\n- {say: x, whisper: true}", 3, "two or more"),
        ("setup:\n  players: [Ada, ada]\nturns: [{restart: true}]", 2, "names must be unique"),
        ("turns:\n- roll: true", 2, "No roll"),
        ("setup:\n  vault: nowhere\nturns: [{restart: true}]", 2, "nowhere"),
        ("setup:\n  skills: nowhere\nturns: [{restart: true}]", 2, "SKILL.md"),
        ("setup:\n  cards: nowhere.png\nturns: [{restart: true}]", 2, "nowhere.png"),
        ("setup:\n  state: {locaton: x}\nturns: [{restart: true}]", 2, "locaton"),
        ("turns:\n- say: x\n  model: {call: rp_config, with: {action: set, cards_root: a}}", 2, "waits"),
        ("turns:\n- {say: a, model: b}\n- {say: c, model: d}\n- compact: true", 4, "summary"),
    ],
)
async def test_an_unexpected_error_fails_the_script_at_its_line(tmp_path, text, line, expected_message):
    run = await run_playtest(tmp_path, text)
    assert f"game.playtest.yaml:{line}" in str(run.failures[0])
    assert expected_message in str(run.failures[0])


async def test_a_rejected_step_fails_once_and_its_replies_are_discarded(tmp_path):
    text = "setup: {players: Ada}\nturns:\n- {say: a, as: Eve, model: b}\n- {say: c, model: d}"
    assert list_failures(await run_playtest(tmp_path, text)) == [(3, "The step failed.")]


async def test_the_seed_fixes_dice_and_probabilistic_lore_across_forks_and_restarts(tmp_path):
    async def run_with_seed(seed):
        lore = "".join(f"\n    ## E{index}\n    <!-- keys: go | prob: 50 -->\n    Text {index}." for index in range(20))
        turn = f"- {{say: go, model: {ROLL}}}\n"
        text = f"setup:\n  seed: {seed}\n  lore: |{lore}\nturns:\n{turn}- fork: 1\n{turn}- restart: true\n{turn}"
        run = await run_playtest(tmp_path, text)
        assert list_failures(run) == []
        return [request.parts for step in run.steps for request in step.requests]

    assert await run_with_seed("a") == await run_with_seed("a") != await run_with_seed("b")


async def test_the_clock_is_fixed_and_a_step_can_move_it(tmp_path):
    run = await run_playtest(
        tmp_path,
        """
        setup: {world: "It is {{localtime}}."}
        turns:
          - {say: a, model: b, expect: {request: {turn: "2030-01-01 12:00 UTC"}}}
          - {say: c, model: d, clock: "2031-05-06T07:08+08:00[CST]", expect: {request: {turn: "07:08 CST"}}}
        """,
    )
    assert list_failures(run) == []


async def test_the_owners_settings_are_isolated_and_restored(tmp_path, monkeypatch, home):
    monkeypatch.setenv("RPD_MACROS", '{"user": "Owner"}')
    text = "setup: {world: '{{user}} rules'}\nturns: [{say: a, model: b, expect: {request: Player rules}}]"
    assert list_failures(await run_playtest(tmp_path, text)) == []
    assert "Owner" in os.environ["RPD_MACROS"]
    assert not home.exists()


async def test_background_summaries_apply_at_the_same_turn_in_every_run(tmp_path):
    turns = f"- {{say: Onward., expect: {{lore: Onward}}, model: {'The road goes on. ' * 150}}}\n" * 14
    text = f'setup: {{window: 12000, summary: They walked., lore: "## Onward\\nA road."}}\nturns:\n{turns}'
    runs = [await run_playtest(tmp_path, text) for _ in range(2)]
    first, second = ([step.requests[0].parts for step in run.steps] for run in runs)
    assert list_failures(runs[0]) == []
    assert first == second
    assert "They walked." in first[-1][2]


async def test_a_preset_directory_is_used_and_saved_requests_detect_its_edit(tmp_path):
    directory = tmp_path / "presets" / "grim"
    directory.mkdir(parents=True)
    (directory / "preset.toml").write_text('extends = "dm"')
    (directory / "persona.md").write_text("Be grim.")
    text = "setup: {preset: presets/grim, requests: r.json}\nturns: [{say: a, model: b}, {say: c, model: d}]"
    assert "--update" in (await run_playtest(tmp_path, text)).failures[0].message
    assert (
        list_failures(await run_playtest(tmp_path, text, update=True))
        == list_failures(await run_playtest(tmp_path, text))
        == []
    )
    (directory / "persona.md").write_text("Be merry.")
    change, total = (await run_playtest(tmp_path, text)).failures
    assert ("- Be grim." in change.expected, "+ Be merry." in change.actual) == (True, True)
    assert "2 of 2 requests changed" in total.message


@pytest.mark.parametrize("skills_path", ["skills", "skills/ships"])
async def test_the_dm_can_load_an_authors_skill(tmp_path, skills_path):
    (directory := tmp_path / "skills" / "ships").mkdir(parents=True)
    (directory / "SKILL.md").write_text("---\nname: ships\ndescription: At sea.\n---\nRoll for weather.")
    run = await run_playtest(
        tmp_path,
        f"""
        setup: {{skills: {skills_path}}}
        turns:
          - say: We sail.
            model: [{{call: skill, with: {{name: ships}}}}, Aye.]
            expect: {{request: {{system: At sea., results: Roll for weather.}}}}
        """,
    )
    assert list_failures(run) == []


async def test_the_image_model_answers_with_a_file_or_an_error(tmp_path):
    Image.new("RGB", (30, 20)).save(tmp_path / "cove.png")
    run = await run_playtest(
        tmp_path,
        """
        setup: {pictures: true}
        turns:
          - say: Show me.
            model:
              - calls:
                  - {call: generate_image, with: {prompt: A wreck}, image_error: refused}
                  - {call: generate_image, with: {prompt: A cove}, image: cove.png}
              - There.
            expect: {tools: {failed: generate_image}, assets: {prompt: A cove}}
        """,
    )
    assert list_failures(run) == []
    shown_images = [item.value["pictures"] for item in run.steps[0].items if item.type == "tool" and item.value]
    assert shown_images[0][0]["width"] == 30
