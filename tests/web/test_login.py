import pytest
from playwright.async_api import expect

from tests.support.browser import assert_accessible
from tests.support.client import TOKEN


async def test_pasting_the_login_link_redirects_to_the_requested_page(rpd, open_page, console):
    page = await open_page(logged_in=False)
    await page.goto("/nowhere?q=1")
    await expect(page.get_by_text("rpd link")).to_be_visible()
    await page.get_by_label("paste the link").fill("wrong")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("not this rpd’s")
    await assert_accessible(page)

    console.allow_error("404")
    await page.get_by_label("paste the link").fill(f" {rpd.url}/login?token={TOKEN} ")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("heading")).to_have_text("This page is missing")
    assert page.url == f"{rpd.url}/nowhere?q=1"
    await assert_accessible(page)


@pytest.mark.parametrize("destination", ["//elsewhere.test", "/\\elsewhere.test", "https://elsewhere.test"])
async def test_the_login_link_sets_a_cookie_and_never_redirects_to_another_site(rpd, destination):
    query = {"token": TOKEN, "next": destination}
    async with rpd.request_raw("GET", "/login", token=None, params=query, allow_redirects=False) as response:
        assert (response.status, response.headers["Location"]) == (303, "/")
        assert "HttpOnly" in response.headers["Set-Cookie"]
        assert TOKEN not in response.headers["Set-Cookie"]


async def test_style_sheets_need_no_login_and_are_revalidated(rpd):
    async with rpd.request_raw("GET", "/static/css/base.css", token=None) as first:
        assert (first.status, first.headers["Cache-Control"]) == (200, "no-cache")
    conditional_headers = {"If-None-Match": first.headers["ETag"]}
    async with rpd.request_raw("GET", "/static/css/base.css", token=None, headers=conditional_headers) as second:
        assert second.status == 304


async def test_nothing_outside_the_static_directory_is_served(rpd):
    async with rpd.request_raw("GET", "/static/..%2Faccess.py") as response:
        assert response.status == 404
