"""Fixtures that run Chromium against the real daemon.

`page` is logged in and resolves paths such as "/settings". `open_page(**options)` opens another page with Playwright's
context options, such as `locale="zh-CN"` or `**PHONE`. Any console error fails the test, so a test that expects an HTTP
error calls `console.allow_error("409")` first. The Content-Security-Policy stays enabled and blocks
`wait_for_function`: wait with Playwright's `expect`.
"""

import os
import re
import shutil
from importlib.resources import files
from urllib.parse import urlsplit

import pytest
from playwright.async_api import async_playwright, expect

from tests.support.client import TOKEN, GameClient

BROWSER_EXECUTABLES = ("chromium", "chromium-browser", "google-chrome")
# Chromium without the browser UI, as Playwright uses by default. A context costs a fifth of the CPU time.
HEADLESS_SHELL = "chromium-headless-shell"
DESKTOP = {"viewport": {"width": 1280, "height": 800}, "locale": "en-US", "reduced_motion": "reduce"}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
TIMEOUT_MS = 20_000

expect.set_options(timeout=TIMEOUT_MS)


class ConsoleMonitor:
    def __init__(self):
        self.errors, self._allowed_substrings = [], []

    def allow_error(self, text):
        self._allowed_substrings.append(text)

    def watch_page(self, page):
        page.on(
            "console", lambda message: message.type == "error" and self._record_error(_format_console_message(message))
        )
        page.on("pageerror", lambda error: self._record_error(str(error)))

    def _record_error(self, text):
        if not any(substring in text for substring in self._allowed_substrings):
            self.errors.append(text)


def _format_console_message(message):
    return f"{message.text} ({urlsplit(message.location['url']).path})"


@pytest.fixture
def console():
    monitor = ConsoleMonitor()
    yield monitor
    assert not monitor.errors, monitor.errors


@pytest.fixture(scope="session")
async def browser():
    """One Playwright driver and one Chromium per worker. Tests are isolated by browser context."""
    path = next(filter(None, map(shutil.which, (HEADLESS_SHELL, *BROWSER_EXECUTABLES))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    async with async_playwright() as playwright, await playwright.chromium.launch(executable_path=path) as chromium:
        yield chromium


@pytest.fixture
async def open_page(rpd, browser, console):
    async def create_page(*, logged_in=True, **options):
        context = await browser.new_context(base_url=rpd.url, **DESKTOP | options)
        context.set_default_timeout(TIMEOUT_MS)
        if logged_in:
            await context.request.get("/login", params={"token": TOKEN}, max_redirects=0)
        new_page = await context.new_page()
        console.watch_page(new_page)
        return new_page

    yield create_page
    for context in browser.contexts:
        await context.close()


@pytest.fixture
async def page(open_page):
    return await open_page()


async def wait_for_game(rpd, page):
    """Wait for the Play page to load and any initial turn to end, then return its `Game`."""
    await expect(page).to_have_url(re.compile("/play/"))
    await page.wait_for_load_state()
    game = GameClient(rpd, page.url.rpartition("/")[2])
    await game.wait_until_idle()
    return game


async def assert_accessible(page):
    """Assert that axe-core reports no serious or critical violation and that `page` has no horizontal overflow."""
    await page.evaluate((files("axe_playwright_python") / "axe.min.js").read_text("utf-8"))
    violations = await page.evaluate("axe.run({resultTypes: ['violations']}).then(result => result.violations)")
    serious_violations = {
        violation["id"]: [node["html"] for node in violation["nodes"]]
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    }
    assert not serious_violations, serious_violations
    width = await page.evaluate("document.documentElement.scrollWidth")
    assert width <= page.viewport_size["width"], f"the page is {width} px wide"
