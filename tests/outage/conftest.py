from contextlib import ExitStack, closing

import pytest

from benchmarks.faults.proxy import Proxy
from forge_memory import Memory
from forge_memory.core.settings import Settings
from forge_memory.stack.models.downloads import model_folder


@pytest.fixture
def home(skill, tmp_path, monkeypatch):
    """One with the model and an empty spool."""
    (tmp_path / "models").symlink_to(model_folder(Settings.from_environment()).parent)
    monkeypatch.setenv("FORGE_MEMORY_HOME", str(tmp_path))
    return tmp_path


@pytest.fixture
def plain(skill, home):
    """A client that no outage reaches."""
    with closing(Memory(skill)) as memory:
        yield memory


@pytest.fixture
def line(plain, postgres_url, monkeypatch):
    """What clients opened from here on reach Postgres through."""
    with Proxy(postgres_url) as proxy:
        monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", proxy.url)
        yield proxy


@pytest.fixture
def going_on(skill, line):
    """Opens a client that goes on. A refusal takes no time, so the timeout can suit a busy machine."""
    with ExitStack() as opened:
        yield lambda timeout=60: opened.enter_context(Memory(skill, on_outage="continue", timeout=timeout))
