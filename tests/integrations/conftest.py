import pytest

from tests.facts.conftest import open_shared, shared  # noqa: F401
from tests.server.conftest import server  # noqa: F401


@pytest.fixture
def here(request):
    """An environment of the test's own, in the module's skill."""
    return {"test": request.node.name}


@pytest.fixture
def recorded(shared, here):  # noqa: F811
    return lambda: [each for each in shared.attempts() if each.environment == here]


@pytest.fixture
def down(skill, closed_port, tmp_path, monkeypatch):
    """A skill's name, with Postgres out of reach."""
    monkeypatch.setenv("FORGE_MEMORY_HOME", str(tmp_path))
    monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", f"postgresql://u:p@127.0.0.1:{closed_port}/db")
    return skill
