from tests.support.command import run_cli


async def test_a_change_applies_to_the_last_session_unless_a_layer_is_specified(rpd, home):
    assert "Changed the global layer." in await run_cli("style", "--layer", "global", "--line", "spiders")
    game = await rpd.new_game()
    output = " ".join((await run_cli("style", "style=gritty", "pace=4")).split())
    assert output.startswith("Changed the session layer.")
    assert "pace 4 brisk session" in output
    assert "line spiders global" in output
    assert (await game.call_tool("table_style"))["dials"]["danger"] == 5
    assert (home / "style.toml").read_text() == 'lines = ["spiders"]\n'


async def test_a_setting_without_a_value_is_rejected():
    assert "NAME=VALUE" in await run_cli("style", "faster", expected_status=1)
