"""Catches in playtests."""

from tests.support.playtests import list_failures, run_playtest


async def test_a_catch_is_reported_and_not_retried_by_default(tmp_path):
    run = await run_playtest(
        tmp_path,
        """
        turns:
          - say: I jump.
            model: You roll a 19.
            expect: {players_read: You roll a 19}
          - say: I jump.
            model: You roll a 4.
            expect: {catches: []}
        """,
    )
    assert [catch.category for catch in run.steps[0].catches] == ["dice"]
    assert list_failures(run) == [(7, "The narration check's catches differ.")]


async def test_a_script_can_ask_for_the_retry(tmp_path):
    run = await run_playtest(
        tmp_path,
        """
        setup: {narration_check: retry}
        turns:
          - say: I jump.
            model: [You roll a 19., You land.]
            expect: {catches: dice, players_read: {has: You land, lacks: "19"}}
        """,
    )
    assert list_failures(run) == []
