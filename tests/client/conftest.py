import warnings

import pytest


@pytest.fixture(autouse=True)
def _neo4j_is_known_to_be_down():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The graph was not updated")
        yield


@pytest.fixture(params=["pending", "dreamt"])
def settle(request, memory):
    """Call it after recording: recall must give the same answer before a dream and after one."""
    return memory.dream if request.param == "dreamt" else lambda: None
