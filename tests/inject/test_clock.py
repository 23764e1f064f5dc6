from datetime import UTC, datetime, timedelta

import pytest

from tests.support.client import has_request_prefix


class FakeClock:
    now = datetime(2031, 3, 9, 14, 5, tzinfo=UTC)


@pytest.fixture(autouse=True)
def fake_clock(rpd):
    fake_clock = FakeClock()
    rpd.daemon.services.now = lambda: fake_clock.now
    return fake_clock


async def test_a_clock_macro_in_the_world_gets_its_value_through_the_turn(campaign, fake_clock):
    await campaign.set_record("rp_session", world="It is {{weekday}}.")
    assert await campaign.play_turn() == {"Clock": "{{weekday}} = Sunday"}
    first = campaign.request
    fake_clock.now += timedelta(hours=1)
    assert await campaign.play_turn() == {}
    fake_clock.now += timedelta(days=1)
    assert await campaign.play_turn() == {"Clock": "{{weekday}} = Monday"}
    assert "It is {{weekday}}." in campaign.system_prompt and has_request_prefix(campaign.request, first)


async def test_an_overridden_clock_macro_needs_no_block(campaign):
    await campaign.set_record("rp_session", world="It is {{date}}.", macro_name="date", macro_value="Midwinter")
    assert await campaign.play_turn() == {}
    assert "It is Midwinter." in campaign.system_prompt


async def test_lore_is_not_resent_because_the_clock_moved(campaign, fake_clock):
    await campaign.set_record("rp_lore", title="Bell", content="It strikes {{time}}.")
    assert await campaign.play_turn("The bell.") == {"Bell": "It strikes 14:05."}
    fake_clock.now += timedelta(minutes=1)
    assert await campaign.play_turn("The bell.") == {}
