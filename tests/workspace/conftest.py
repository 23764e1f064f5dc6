import pytest

from tests.support.working_copy_session import open_working_copy_session


@pytest.fixture
async def session(tmp_path):
    async with open_working_copy_session(tmp_path) as session:
        yield session
