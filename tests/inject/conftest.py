import pytest

from tests.support.campaign import CampaignDriver


@pytest.fixture
def campaign(game, model):
    return CampaignDriver(game, model)
