from tests.support.client import TOKEN
from tests.support.command import run_cli


async def test_the_link_has_the_running_daemons_url_and_token(rpd):
    assert await run_cli("link") == f"{rpd.url}/login?token={TOKEN}\n"


async def test_the_link_uses_the_public_url(rpd, monkeypatch):
    monkeypatch.setenv("RPD_PUBLIC_URL", "https://table.example/")
    assert await run_cli("link") == f"https://table.example/login?token={TOKEN}\n"


async def test_no_link_is_printed_for_an_invalid_token(rpd):
    assert "Set RPD_TOKEN" in await run_cli("link", token="another", expected_status=1)


async def test_with_no_daemon_there_is_no_link():
    assert "No daemon is running" in await run_cli("link", expected_status=1)
