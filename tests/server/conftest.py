"""A real server on a free loopback port, in a thread of the test's process."""

import secrets
import socket
import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest
import uvicorn

from forge_memory import Memory
from forge_memory.postgres import tokens as stored_tokens
from forge_memory.postgres.skills import drop_skill
from forge_memory.server.app import create_app
from forge_memory.server.config import ServerConfig
from forge_memory.server.rest import requests


class Served:
    """`url`, `app`, `service` and `skill`, with ways to get in."""

    def __init__(self, url, app, skill, cleanup):
        self.url, self.app, self.skill, self.service = url, app, skill, app.state.service
        self.minted, self._cleanup = [], cleanup

    def token(self, role="agent", *, user=None, skills=None, name=None):
        """The secret of a new token, for this test's skill unless `skills` names others."""
        token, secret = self.service.tokens.create(skills or [self.skill], role=role, user=user, name=name)
        self.minted.append(token.id)
        return secret

    def client(self, role="agent", *, user=None, skills=None):
        """An HTTP client that sends a new token."""
        return self.anonymous(
            headers={"Authorization": f"Bearer {self.token(role, user=user, skills=skills)}"}
        )

    def anonymous(self, **options):
        client = httpx.Client(base_url=self.url, timeout=60, trust_env=False, **options)
        self._cleanup.callback(client.close)
        return client

    def link(self, role="admin", *, user=None, skills=None, name=None):
        """A URL that signs a browser in, once."""
        self.token(role, user=user, skills=skills, name=name)
        return f"{self.url}/sign-in?code={self.service.tokens.link_code(self.minted[-1])}"


_routes = {}


def _app(config):
    """The requests' routes hold no state and take most of an app's time to build, so apps share them."""
    add_routes, kinds = requests.add_routes, tuple(requests.REQUESTS)

    def add_shared_routes(app):
        routes, start = app.router.routes, len(app.router.routes)
        if kinds in _routes:
            routes.extend(_routes[kinds])
        else:
            add_routes(app)
            _routes[kinds] = routes[start:]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(requests, "add_routes", add_shared_routes)
        return create_app(config)


@contextmanager
def serving(skill, **config):
    """Serve with the settings in the environment. `config` holds fields of `ServerConfig`."""
    app = _app(ServerConfig(**config))
    ready = threading.Event()

    class Server(uvicorn.Server):
        async def startup(self, sockets=None):
            await super().startup(sockets)
            ready.set()

    server = Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=5))
    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as cleanup:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        served = Served(f"http://127.0.0.1:{listener.getsockname()[1]}", app, skill, cleanup)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            assert ready.wait(60), "the server did not start"
            yield served
        finally:
            cleanup.close()
            server.should_exit = True
            thread.join(60)
            served.service.dreamer.wait(120)
            with stored_tokens.transaction(served.service.postgres_url) as connection:
                connection.execute("DELETE FROM _forge.tokens WHERE id = ANY(%s)", [served.minted])


@pytest.fixture(scope="session")
def serve():
    """`with serve(skill, gate=False) as server`, for other settings, skills or fixture scopes."""
    return serving


@pytest.fixture
def server(memory):
    """Serves the skill of the `memory` fixture, and dreams only when asked. Neo4j is unreachable."""
    with serving(memory.skill, auto_dream=False) as served:
        yield served


@pytest.fixture(scope="module")
def new_skill(postgres_url, closed_port):
    """Makes skills that last for the module, and returns the operator's client of each."""
    names = []

    def make():
        names.append(f"test_{secrets.token_hex(6)}")
        return Memory(names[-1])

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FORGE_MEMORY_POSTGRES_URL", postgres_url)
        patch.setenv("FORGE_MEMORY_NEO4J_URL", f"bolt://neo4j:unused@127.0.0.1:{closed_port}")
        yield make
    for name in names:
        drop_skill(postgres_url, name, missing_ok=True)


@pytest.fixture(scope="module")
def operator(new_skill):
    return new_skill()


@pytest.fixture(scope="module")
def shared_server(operator):
    """Like `server`, but one for the module, over the skill of `operator`."""
    with serving(operator.skill, auto_dream=False, requests_per_minute=10**6) as served:
        yield served
