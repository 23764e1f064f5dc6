"""The web app in Chromium. Its times include the scripts with which Playwright watches the page."""

import asyncio
import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright

from benchmarks.interfaces.base import Interface
from tests.support.browser import BROWSER_EXECUTABLES, DESKTOP, HEADLESS_SHELL
from tests.support.client import TOKEN
from tests.support.panel import PanelPage
from tests.support.play import PlayPage

TIMEOUT_MS = 30_000
# Playwright's waits poll with backoff, which would dominate the measured time.
WAIT_FOR_SELECTOR_SCRIPT = """(selector) => new Promise((resolve) => {
  const check = () => document.querySelector(selector) && (observer.disconnect(), resolve());
  const observer = new MutationObserver(check);
  observer.observe(document, { subtree: true, childList: true, attributes: true });
  check();
})"""
MEASURE_TAP_SCRIPT = """() => new Promise((resolve) => {
  const countCards = () => document.querySelectorAll(".result-card").length;
  const [cardCount, start] = [countCards(), performance.now()];
  const observer = new MutationObserver(() => {
    if (countCards() === cardCount) return;
    observer.disconnect();
    requestAnimationFrame(() => resolve(performance.now() - start));
  });
  observer.observe(document.getElementById("story"), { childList: true });
  document.querySelector(".combat-end-turn").click();
})"""


@asynccontextmanager
async def launch_chromium():
    """Yield a Chromium browser, or None if it is not installed."""
    if path := next(filter(None, map(shutil.which, (*BROWSER_EXECUTABLES, HEADLESS_SHELL))), None):
        async with (
            async_playwright() as playwright,
            await playwright.chromium.launch(executable_path=path) as browser,
        ):
            yield browser
    else:
        yield None


class Browser(Interface):
    name = "browser"

    async def connect(self):
        await super().connect()
        context = await self.bench.browser.new_context(base_url=self.bench.rpd.url, **DESKTOP)
        await self.stack.enter_async_context(context)
        context.set_default_timeout(TIMEOUT_MS)
        self.page = await context.new_page()
        await self.page.goto(f"/login?token={TOKEN}")
        self._devtools = await context.new_cdp_session(self.page)
        await self._devtools.send("Performance.enable")
        self._player, self._panel = PlayPage(self.page, self.game), PanelPage(self.page, self.game)

    async def get_client_cpu_ms(self):
        metrics = (await self._devtools.send("Performance.getMetrics"))["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "ProcessTime") * 1000

    async def open(self):
        await self._player.open_game()

    async def say(self, text):
        await self._submit_text(text, expected_selector="#story .ending")

    async def roll(self):
        await self._submit_text("/roll 2d6+1", expected_selector="#story .roll-card")

    async def recall(self, words):
        await self._submit_text(f"/search {words}", expected_selector=".hit")
        await self.page.evaluate("document.getElementById('search').close()")

    async def rewind(self, turn):
        await self._player.submit_message(f"/rewind {turn}")
        await self._wait_for_selector(f'.ending[data-turn="{turn}"]:not(:has(~ .ending))')

    async def fork(self, turn):
        async with self.page.expect_response("**/events?*"):
            await self._player.submit_message(f"/fork {turn}")

    async def import_file(self, path):
        await self.page.goto(f"/library?into={self.game.id}")
        await self.page.set_input_files("#file", path)
        await self._wait_for_selector("#import button.primary")
        await self.page.locator("#import button.primary").click()
        await self._wait_for_selector("#import a.primary")

    async def export_bundle(self):
        await self._download_export("bundle")

    async def export_story(self):
        await self._download_export("story")

    async def list_cards(self):
        await self.page.goto("/library")
        await self._wait_for_selector(".volume")

    async def list_pictures(self):
        await self._show_section("gallery", "img")

    async def show_map(self):
        await self._show_section("map", ".map-place")

    async def check_vault(self):
        await (await self._panel.open_section("vault")).locator("[data-check]").click()
        await self._wait_for_selector("[data-section=vault] [data-result] > *")

    async def measure_tapped_turn(self):
        """Attack and end the turn. Return the milliseconds from the last tap to the frame that shows the results."""
        current = (await self.game.call_tool("update_encounter", action="get"))["current"]
        await self.page.locator(f'.combat-picker[data-actor="{current}"] [data-option]').first.click()
        await self.page.locator(".combat-targets button").first.click()
        async with asyncio.timeout(TIMEOUT_MS / 1000):
            milliseconds = await self.page.evaluate(MEASURE_TAP_SCRIPT)
        await self._wait_for_selector("#play:not([data-playing]) .ending.latest")
        return milliseconds

    async def _show_section(self, section, selector):
        """Reload the page and open `section`, because a section that is already open is not fetched again."""
        await self.open()
        await self._panel.open_section(section)
        await self._wait_for_selector(f"[data-section={section}] {selector}")

    async def _download_export(self, kind):
        section = await self._panel.open_section("export")
        async with self.page.expect_download() as download:
            await section.locator(f"a[href$={kind}]").click()
        await (await download.value).path()

    async def _submit_text(self, text, expected_selector):
        await self.page.locator(expected_selector).evaluate_all(
            "nodes => nodes.forEach((node) => node.dataset.seen = '')"
        )
        await self._player.submit_message(text)
        await self._wait_for_selector(f"{expected_selector}:not([data-seen])")

    async def _wait_for_selector(self, selector):
        async with asyncio.timeout(TIMEOUT_MS / 1000):
            await self.page.evaluate(WAIT_FOR_SELECTOR_SCRIPT, selector)
