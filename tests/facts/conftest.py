"""One skill serves most tests of facts, since each test has a user of its own."""

import secrets
from datetime import UTC, datetime, timedelta

import pytest

from forge_memory import Memory
from forge_memory.postgres.skills import drop_skill


@pytest.fixture(scope="module")
def open_shared(postgres_url, closed_port):
    """Opens another client of the module's skill, with a cache of its own, as another process has."""
    name = f"test_{secrets.token_hex(6)}"

    def opened():
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("FORGE_MEMORY_POSTGRES_URL", postgres_url)
            patch.setenv("FORGE_MEMORY_NEO4J_URL", f"bolt://neo4j:unused@127.0.0.1:{closed_port}")
            return Memory(name)

    yield opened
    drop_skill(postgres_url, name, missing_ok=True)


@pytest.fixture(scope="module")
def shared(open_shared):
    return open_shared()


@pytest.fixture
def facts(shared):
    return shared.facts(user=f"user-{secrets.token_hex(4)}")


@pytest.fixture
def ago():
    now = datetime.now(UTC)
    return lambda days: now - timedelta(days)
