"""One seeded week for all the tests here. None of them changes it."""

import secrets

import pytest

from benchmarks.analyst.history import seed
from forge_memory import Memory
from forge_memory.postgres.skills import drop_skill
from tests.conftest import TEST_HOME


@pytest.fixture(scope="session")
def week_skill(postgres_url, closed_port):
    name = f"test_{secrets.token_hex(6)}"
    variables = {
        "FORGE_MEMORY_HOME": str(TEST_HOME),
        "FORGE_MEMORY_POSTGRES_URL": postgres_url,
        "FORGE_MEMORY_NEO4J_URL": f"bolt://neo4j:unused@127.0.0.1:{closed_port}",
    }
    with pytest.MonkeyPatch.context() as patch:
        for variable, value in variables.items():
            patch.setenv(variable, value)
        with Memory(name) as memory:
            seed(memory)
    yield name, variables
    drop_skill(postgres_url, name)


@pytest.fixture
def week(week_skill, monkeypatch):
    name, variables = week_skill
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    with Memory(name) as memory:
        yield memory
