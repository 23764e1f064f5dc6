import pytest

from tests.support.client import InProcessRpd


@pytest.fixture
async def second_node(model, postgres_url, tmp_path):
    async with InProcessRpd(model, database_url=postgres_url, home=tmp_path / "second") as instance:
        yield instance
