import re
import stat

import pytest
from playwright.async_api import expect

from tests.support.browser import PHONE, assert_accessible, wait_for_game
from tests.support.client import TOKEN, get_prompt_text
from tests.support.scripted_server import build_tool_call

API_KEY = "sk-harbour-0451"


@pytest.fixture
def rpd_settings():
    return {"model": None, "base_url": None, "context_tokens": None}


async def submit_model(page, model, key=""):
    await page.get_by_label("Another address").check()
    await page.get_by_label("Server address").fill(model.url)
    await page.get_by_label("API key").fill(key)
    await page.get_by_label("Model name").fill("mock")
    await page.keyboard.press("Enter")


async def test_the_login_link_leads_through_model_setup_to_a_first_turn(rpd, model, open_page, home):
    model.key, model.script = API_KEY, [build_tool_call("roll_die", {"sides": 20})]
    page = await open_page(logged_in=False)
    await page.goto(f"/login?token={TOKEN}")
    await submit_model(page, model, "sk-mistyped")
    await expect(page.get_by_text("The key was refused")).to_be_visible()
    assert rpd.daemon.config.get_endpoint() is None
    await assert_accessible(page)

    await submit_model(page, model, API_KEY)
    await expect(page.get_by_text("can call tools")).to_be_visible()
    await expect(page.get_by_label("API key")).to_have_value("")
    await page.keyboard.press("Enter")
    await page.wait_for_url("/")  # The Enter handler is attached only after the page loads.
    await page.get_by_label("What shall we play?").fill("A heist in the rain")
    await page.keyboard.press("Enter")
    await wait_for_game(rpd, page)
    assert "A heist in the rain" in get_prompt_text(model.requests[-1])
    assert model.headers[-1]["Authorization"] == f"Bearer {API_KEY}"

    await page.goto("/settings")
    await expect(page.get_by_label("API key").first).to_have_attribute("placeholder", re.compile("Stored"))
    assert API_KEY not in await page.content()
    (secrets_path,) = (path for path in home.iterdir() if path.is_file() and API_KEY.encode() in path.read_bytes())
    assert stat.S_IMODE(secrets_path.stat().st_mode) == 0o600


async def test_a_model_that_calls_no_tools_is_saved_only_on_request(rpd, model, page):
    await page.goto("/")
    await submit_model(page, model)
    await expect(page.get_by_text("does not call tools")).to_be_visible()
    assert rpd.daemon.config.get_endpoint() is None
    await page.get_by_role("button", name="Save anyway").click()
    await expect(page.get_by_role("link", name="Start playing")).to_be_visible()
    assert rpd.daemon.config.get_endpoint().base_url == model.url


async def test_switching_provider_clears_the_key_field(page):
    await page.goto("/")
    await page.get_by_label("Anthropic").check()
    await page.get_by_label("API key").fill(API_KEY)
    await page.get_by_label("Another address").check()
    await expect(page.get_by_label("API key")).to_have_value("")


@pytest.mark.parametrize(
    ("locale", "button", "first_message"),
    [("en-GB", "Try the demo", "Begin the demo."), ("zh-CN", "试玩演示", "开始演示。")],
)
async def test_the_demo_starts_in_the_browser_language(rpd, open_page, locale, button, first_message):
    page = await open_page(locale=locale, color_scheme="dark", **PHONE)
    await page.goto("/")
    await assert_accessible(page)
    await page.get_by_role("button", name=button).click()
    assert (await (await wait_for_game(rpd, page)).get_texts())[0] == first_message
    await page.locator(".play-demo a").click()
    await expect(page.locator(".welcome .model-form")).to_be_visible()
