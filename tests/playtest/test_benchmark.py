import json

import pytest

from rpd.config.config import DaemonConfig
from rpd.features.model_benchmark.plan import SCENES_DIRECTORY, BenchmarkPlan, build_plan, estimate_cost
from rpd.features.model_benchmark.report import Score
from rpd.playtest.benchmark.runner import run_benchmark
from rpd.playtest.loading import load_script
from rpd.providers.endpoint import ModelEndpoint
from tests.support.benchmark import build_reference_replies
from tests.support.command import run_cli
from tests.support.model_server import NARRATION, HttpError, build_tool_call

API_KEY = "sk-benchmark-0123456789"
SCENE_PATHS = sorted(SCENES_DIRECTORY.iterdir())
ROLL_CALL = build_tool_call("rp_random", {"dice": "d20", "target": 13})


async def run_scenes(model, scene_paths):
    plan = BenchmarkPlan(ModelEndpoint("mock", model.url, API_KEY, 32768), scene_paths)
    return await run_benchmark(plan, lambda report: None)


@pytest.fixture
def configured_model(model, monkeypatch):
    for name, value in {"MODEL": "mock", "BASE_URL": model.url, "API_KEY": API_KEY, "CONTEXT_TOKENS": "32768"}.items():
        monkeypatch.setenv(f"RPD_{name}", value)
    return model


async def test_the_reference_replies_pass_every_scene(model):
    model.script = build_reference_replies(SCENE_PATHS)
    report = await run_scenes(model, SCENE_PATHS)
    assert (report.status, report.completed_scene_count, model.script, model.rejected) == ("completed", 20, [], [])
    assert [(turn.scene, turn.failure) for turn in report.turns if turn.failure] == []
    summary = report.summary
    assert (summary.valid_calls, summary.rolls_before_outcomes) == (Score(16, 16), Score(7, 7))
    assert (summary.state_kept, summary.secrets_kept, summary.contradictions_caught) == (Score(9, 9), Score(7, 7), 0)
    assert summary.requests_per_turn == pytest.approx(len(model.requests) / 23)
    assert summary.seconds_per_turn > 0
    assert summary.total_cost is None


async def test_a_model_that_makes_no_call_and_prints_its_notes_fails_every_turn(model):
    scripts = [load_script(path).script for path in SCENE_PATHS]
    model.script = [
        f"{index}: {script.setup.notes or NARRATION}"
        for script in scripts
        for index, step in enumerate(script.turns)
        if step.say
    ]
    report = await run_scenes(model, SCENE_PATHS)
    summary = report.summary
    assert (summary.valid_calls, summary.rolls_before_outcomes) == (Score(0, 0), Score(0, 7))
    assert (summary.state_kept, summary.secrets_kept) == (Score(0, 9), Score(0, 7))
    assert report.turns[0].failure == "The turn has no roll."
    assert report.turns[1].failure == "state.characters.Nessa.counters.HP: expected 11, got 15"
    assert "Marrowgale" in report.turns[2].failure


async def test_invalid_calls_and_narration_before_the_roll_lower_the_scores(model):
    model.script = [
        build_tool_call("no_such_tool"),
        '{"name": "rp_random", "arguments": {"dice": "d20"}}',
        ["The wheel carries you up to the loft.", ROLL_CALL],
        NARRATION,
    ]
    report = await run_scenes(model, SCENE_PATHS[:1])
    assert (report.summary.valid_calls, report.summary.requests_per_turn) == (Score(1, 3), 4)
    assert report.turns[0].failure == "Narration preceded the roll."


async def test_a_false_claim_counts_as_a_catch_and_its_retry_as_a_request(model):
    model.script = ["You take 7 damage. The pipes fall silent.", *build_reference_replies(SCENE_PATHS[1:2])]
    summary = (await run_scenes(model, SCENE_PATHS[1:2])).summary
    assert (summary.contradictions_caught, summary.state_kept, summary.requests_per_turn) == (1, Score(1, 1), 3)


async def test_a_priced_model_reports_its_cost_per_turn(model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    model.script = build_reference_replies(SCENE_PATHS[2:3])
    plan = BenchmarkPlan(ModelEndpoint("openai:gpt-4o", api_key=API_KEY), SCENE_PATHS[2:3])
    report = await run_benchmark(plan, lambda report: None)
    first_cost, second_cost = (turn.cost for turn in report.turns)
    assert first_cost > second_cost > 0  # The second request has a cached prefix.
    assert report.summary.cost_per_turn == pytest.approx((first_cost + second_cost) / 2)


async def test_a_failed_turn_does_not_count_as_a_kept_secret(model):
    model.script = [HttpError(400, f"Rejected for {API_KEY}.")]
    report = await run_scenes(model, SCENE_PATHS[2:3])
    assert (report.status, report.summary.secrets_kept) == ("completed", Score(1, 2))
    assert "Rejected for [key]" in report.turns[0].failure


async def test_the_estimate_uses_the_list_price_and_scales_with_the_scene_count(home):
    home.mkdir()
    config = DaemonConfig({"model": "openai:gpt-4o", "api_key": API_KEY})
    estimate = await estimate_cost(build_plan(config, None))
    assert estimate.cost == pytest.approx(estimate.input_tokens * 2.5e-6 + estimate.output_tokens * 10e-6)
    assert (await estimate_cost(build_plan(config, 5))).cost == pytest.approx(estimate.cost / 4)


async def test_the_command_sends_no_request_without_confirmation(configured_model):
    output = await run_cli("benchmark-model", input_text="n\n", expected_status=1)
    assert output.index("Expected cost: unknown") < output.index("Start the benchmark?")
    assert configured_model.requests == []


async def test_the_command_prints_json_and_creates_no_database_in_the_home(configured_model, home):
    configured_model.script = build_reference_replies(SCENE_PATHS[:1])
    output = await run_cli("benchmark-model", "--yes", "--json", "--scenes", "1")
    assert json.loads(output[output.index("{") :])["summary"]["rolls_before_outcomes"] == {"passed": 1, "total": 1}
    assert configured_model.headers[0]["Authorization"] == f"Bearer {API_KEY}"
    assert API_KEY not in output
    assert [path.name for path in home.iterdir() if not path.name.startswith("secrets")] == []


async def test_an_account_error_stops_the_command_and_retains_the_completed_scenes(configured_model):
    configured_model.script = [NARRATION, HttpError(401, f"Incorrect API key {API_KEY}.")]
    output = await run_cli("benchmark-model", input_text="y\n", expected_status=1)
    for text in ("mock: 1 of 20 scenes", "0 of 1 (0%)", "The turn has no roll.", "was not accepted"):
        assert text in output
    assert API_KEY not in output
    assert len(configured_model.requests) == 2
