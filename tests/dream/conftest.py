import pytest

from tests.dream.world import World


@pytest.fixture
def world():
    return World()
