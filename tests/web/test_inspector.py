import pytest
from playwright.async_api import expect

from rpd.loop.reasons import ENGLISH_TEMPLATES, CodedReason
from rpd.sessions.inspection import inspect_step
from rpd.web.assets import WebAssets
from rpd.web.i18n import load_translator
from rpd.web.pages import inspector_reasons
from rpd.web.pages.inspector_reasons import translate_reason
from tests.support.browser import PHONE, assert_accessible
from tests.support.model_server import build_tool_call
from tests.support.panel import seed_campaign

MARKUP = "<img src=x onerror=alert(1)></pre><script>alert(2)</script>"


@pytest.fixture
async def played_game(game, model):
    await seed_campaign(game, MARKUP)
    await game.call_tool("rp_lore", action="set", title="Saga", keys=["toll"], content="word " * 20_000)
    await game.call_tool("rp_lore", action="set", title="Magic", constant=True, content="It costs.", links=["Salt"])
    await game.call_tool("rp_lore", action="set", title="Salt", content="It wards.")
    model.script = [build_tool_call("rp_random", {"dice": "d20"}), "You pass."]
    await game.say("I pay the toll.")
    await game.say("Onward.")
    return game


async def test_the_inspector_shows_block_sizes_reasons_and_omitted_blocks(page, played_game):
    await page.goto(f"/play/{played_game.id}/inspect?turn=1")
    block = page.locator("#added details", has_text="Tollhouse")
    await expect(block).to_contain_text("The key “toll” is in the player’s words")
    await expect(block.locator(".size")).to_have_text("19 tokens")
    await block.locator("summary").press("Enter")
    await expect(block.locator("pre")).to_have_text(f"It takes news.{MARKUP}")
    await expect(page.locator("#cut li")).to_contain_text(["Saga"])
    await page.get_by_role("link", name="Request 2").click()
    await expect(page.locator("#conversation")).to_contain_text("Called rp_random")
    await page.get_by_role("link", name="Turn after").click()
    await expect(page.locator("#in_view")).to_contain_text("The key “toll” is in a recent message")


@pytest.mark.parametrize("options", [{}, {**PHONE, "locale": "zh-CN", "color_scheme": "dark"}], ids=["desk", "phone"])
async def test_the_inspector_is_accessible_with_all_details_expanded(open_page, played_game, options):
    page = await open_page(**options)
    await page.goto(f"/play/{played_game.id}/inspect?turn=1")
    await page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    await assert_accessible(page)
    await expect(page.locator("main :is(img, script)")).to_have_count(0)


@pytest.mark.parametrize("turn", [1, 2])
async def test_injection_reasons_are_translated_without_parsing(played_game, monkeypatch, turn):
    inspection = await inspect_step((await played_game.rpd.daemon.get_session(played_game.id)).log, turn)
    section_traces = [trace for section in inspection.sections for trace in section.holds]
    traces = [*inspection.blocks, *inspection.in_view, *inspection.cut, *section_traces]
    assert len({trace.reason for trace in traces}) > 5
    translator = load_translator("zh", (WebAssets("rpd.features.skills"),))
    from_stored_text = [translate_reason(translator, trace.reason) for trace in traces]
    monkeypatch.setattr(inspector_reasons, "_STORED_REASON_PATTERNS", {})
    assert [translate_reason(translator, trace.reason, trace.coded_reason) for trace in traces] == from_stored_text
    assert set(from_stored_text).isdisjoint(trace.reason for trace in traces)


@pytest.mark.parametrize("code", [*ENGLISH_TEMPLATES])
def test_a_stored_text_has_the_translation_of_its_code(code):
    parameters = {"size": 9000, "tokens": 1200, "shown": 1, "total": 2, "percent": 5, "kind": "lore", "field": "world"}
    parameters |= {"key": "toll", "source": "Saga", "name": "Mara", "description": "has not been updated"}
    reason = CodedReason(code, parameters | {"cause": CodedReason("link", parameters)})
    translator = load_translator("zh")
    assert translate_reason(translator, "", reason) == translate_reason(translator, str(reason)) != str(reason)


@pytest.mark.parametrize("code", ["unknown", "input"])
def test_an_untranslatable_code_falls_back_to_the_text(code):
    assert translate_reason(load_translator("zh"), "the text", CodedReason(code, {})) == "the text"


@pytest.mark.parametrize("query", ["", "?turn=7"])
async def test_a_turn_with_no_request_shows_the_empty_state(rpd, game, query):
    async with rpd.request_raw("GET", f"/play/{game.id}/inspect{query}") as response:
        assert "Play a turn" in await response.text()
