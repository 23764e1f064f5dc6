import pytest
from playwright.async_api import expect

from rpd.features.model_benchmark.plan import SCENES_DIRECTORY
from rpd.features.model_benchmark.routes import route
from tests.support.benchmark import build_reference_replies
from tests.support.browser import PHONE, assert_accessible
from tests.support.client import expect_api_error
from tests.support.model_server import StreamPause

API_KEY = "sk-benchmark-0123456789"
BENCHMARK_PATH = "/api/model-benchmark"
SCENE_PATHS = sorted(SCENES_DIRECTORY.iterdir())


@pytest.mark.parametrize("rpd_settings", [{"api_key": API_KEY}])
async def test_the_owner_confirms_the_estimate_and_reads_the_report(rpd, game, model, page, open_page):
    model.key, model.script = API_KEY, build_reference_replies(SCENE_PATHS[:5])
    sessions_before = await rpd.request_json("GET", "/api/sessions")
    await page.goto("/settings")
    section = page.locator("#benchmark")
    await section.get_by_text("First 5 scenes").click()
    await section.get_by_role("button", name="Benchmark the model").press("Enter")
    await expect(section.get_by_text("Expected cost: unknown")).to_be_focused()
    assert model.requests == []
    await assert_accessible(page)
    await page.keyboard.press("Tab")
    await page.keyboard.press("Enter")
    await expect(section.get_by_role("status")).to_have_text("mock played 5 scenes.", timeout=60_000)
    await expect(section.get_by_role("button", name="Benchmark the model")).to_be_focused()
    await expect(page.locator("#benchmark-state_kept")).to_have_text("2 of 2")
    await assert_accessible(page)
    assert await rpd.request_json("GET", "/api/sessions") == sessions_before
    assert API_KEY not in str(await rpd.request_json("GET", BENCHMARK_PATH))

    phone = await open_page(**PHONE, locale="zh-CN", color_scheme="dark")
    await phone.goto("/settings")
    await expect(phone.get_by_text("mock 完成了 5 个场景。")).to_be_visible()
    pause = StreamPause()
    model.script = [*build_reference_replies(SCENE_PATHS[:1]), pause]
    await phone.get_by_role("button", name="评测模型").click()
    await expect(phone.get_by_text("预计费用")).to_be_visible()
    await phone.get_by_role("button", name="开始评测").click()
    await expect(phone.get_by_text("已完成 1 / 20 个场景")).to_be_visible(timeout=60_000)
    await assert_accessible(phone)
    await pause.reached.wait()
    request_count = len(model.requests)
    await phone.locator("#benchmark").get_by_role("button", name="取消").click()
    await expect(phone.get_by_text("已取消，完成了 1 / 20 个场景。")).to_be_visible()
    await expect(phone.locator("#benchmark-rolls_before_outcomes")).to_have_text("1 / 1")
    assert len(model.requests) == request_count


async def test_a_stale_estimate_and_a_second_run_are_refused(rpd, model):
    error = await expect_api_error(rpd.request_json("POST", BENCHMARK_PATH, {"model": "another"}))
    assert error.code == "benchmark_model_changed"
    await rpd.request_json("POST", BENCHMARK_PATH, {"model": "mock"})
    error = await expect_api_error(rpd.request_json("POST", BENCHMARK_PATH, {"model": "mock"}))
    assert error.code == "benchmark_running"
    assert (await rpd.request_json("DELETE", BENCHMARK_PATH))["report"]["status"] == "cancelled"
    assert model.requests == []


async def test_stopping_the_daemon_stops_the_worker_and_deletes_its_home(rpd, model, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    model.script = [pause := StreamPause()]
    await rpd.request_json("POST", BENCHMARK_PATH, {"model": "mock"})
    await pause.reached.wait()
    assert len(list(tmp_path.glob("rpd-playtest-*"))) == 1
    await rpd.restart()
    assert list(tmp_path.glob("rpd-playtest-*")) == []
    assert await rpd.request_json("GET", BENCHMARK_PATH) == {"report": None}


@pytest.mark.parametrize("rpd_settings", [{"model": "demo"}])
async def test_the_demo_model_is_refused(rpd):
    error = await expect_api_error(rpd.request_json("GET", f"{BENCHMARK_PATH}/estimate"))
    assert error.code == "benchmark_needs_model"


def test_every_route_is_owner_only():
    assert {entry.roles for entry in route.routes} == {frozenset()}
