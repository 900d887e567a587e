"""Real servers for the tests: the configured ones, else containers, else a local stack of the tests' own."""

import fcntl
import os
import secrets
import signal
import socket
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from forge_memory.core.private_files import make_private_folder
from forge_memory.core.settings import Settings, silence_telemetry
from forge_memory.stack.addresses import Neo4jAddress
from forge_memory.stack.java import NEO4J_VERSION, SHORT_RUN_OPTION
from forge_memory.stack.neo4j_server import Neo4jServer
from forge_memory.stack.postgres_server import PostgresServer

# Read once, before any test changes the environment.
CONFIGURED = Settings.from_environment()
TEST_HOME = (
    Path(os.environ.get("FORGE_MEMORY_TEST_HOME") or "~/.cache/forge-memory-tests").expanduser().absolute()
)

# A developer's own tracing settings must not send the tests' runs anywhere.
os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
# On import, mini-swe-agent makes a folder and loads the keys in it, and litellm fetches a price list.
os.environ.update(
    MSWEA_GLOBAL_CONFIG_DIR=str(TEST_HOME / "mini-swe-agent"),
    MSWEA_SILENT_STARTUP="1",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
)

# A suite started in the background ignores Ctrl-C, and so would the programs that tests send it to.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """The slowest files go first, so that no process is left alone with one at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("flows", "outage", "stack"))


@pytest.fixture(scope="session", autouse=True)
def _apart_from_the_users_settings():
    """No test reaches the user's home folder or model endpoints by accident."""
    silence_telemetry()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("FORGE_MEMORY_")]:
            if not name.startswith("FORGE_MEMORY_TEST_"):
                patch.delenv(name)
        patch.setenv("FORGE_MEMORY_HOME", str(TEST_HOME))
        yield


@pytest.fixture(scope="session", autouse=True)
def _short_lived_java():
    """A Neo4j that lives for minutes spends more on Java's optimising compiler than it gets back."""
    prepare = Neo4jServer._prepare

    def for_a_short_run(server):
        java, *arguments = prepare(server)
        return [java, SHORT_RUN_OPTION, *arguments]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Neo4jServer, "_prepare", for_a_short_run)
        yield


@pytest.fixture(scope="session")
def postgres_url():
    """A bootstrap URL."""
    if CONFIGURED.postgres_url:
        yield CONFIGURED.postgres_url
        return
    with _postgres_container() if _docker_answers() else _local(PostgresServer(TEST_HOME)) as url:
        yield url


@pytest.fixture(scope="session")
def neo4j_url():
    if CONFIGURED.neo4j_url:
        yield CONFIGURED.neo4j_url
        return
    with _neo4j_container() if _docker_answers() else _local(Neo4jServer(TEST_HOME)) as url:
        yield url


@pytest.fixture(scope="session")
def closed_port():
    """A loopback port that refuses connections, held so that no other program can open it."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture
def skill(postgres_url, closed_port, monkeypatch):
    """The name of a skill that does not exist yet, with Postgres up and Neo4j unreachable."""
    with _unique_skill(postgres_url, f"bolt://neo4j:unused@127.0.0.1:{closed_port}", monkeypatch) as name:
        yield name


@pytest.fixture
def empty_database(postgres_url, skill, monkeypatch):
    """For a test that needs a database to itself."""
    import psycopg
    from psycopg.conninfo import make_conninfo

    from forge_memory.postgres.connections import close_pool
    from forge_memory.postgres.skills import drop_skill

    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {skill}")
        url = make_conninfo(postgres_url, dbname=skill)
        monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", url)
        try:
            yield url
        finally:
            close_pool(url)
            drop_skill(url, skill, missing_ok=True)
            connection.execute(f"DROP DATABASE {skill} WITH (FORCE)")


@pytest.fixture
def graph_skill(postgres_url, neo4j_url, monkeypatch):
    """The name of a skill that does not exist yet, with both servers up."""
    with _unique_skill(postgres_url, neo4j_url, monkeypatch) as name:
        yield name
        _delete_group(neo4j_url, name)


@pytest.fixture
def memory(skill):
    from forge_memory import Memory

    with closing(Memory(skill)) as opened:
        yield opened


@pytest.fixture
def graph_memory(graph_skill):
    from forge_memory import Memory

    with closing(Memory(graph_skill)) as opened:
        yield opened


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the data sets in ../shared/data, which are not part of the repository")
    return folder


@contextmanager
def _unique_skill(postgres_url, neo4j_url, monkeypatch):
    from forge_memory.postgres.skills import drop_skill

    name = f"test_{secrets.token_hex(6)}"
    monkeypatch.setenv("FORGE_MEMORY_HOME", str(TEST_HOME))
    monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", postgres_url)
    monkeypatch.setenv("FORGE_MEMORY_NEO4J_URL", neo4j_url)
    try:
        yield name
    finally:
        drop_skill(postgres_url, name, missing_ok=True)


def _delete_group(neo4j_url, group_id):
    from neo4j import GraphDatabase

    address = Neo4jAddress.parse(neo4j_url)
    with GraphDatabase.driver(
        str(address), auth=(address.user, address.password), notifications_min_severity="OFF"
    ) as driver:
        driver.execute_query("MATCH (node {group_id: $group_id}) DETACH DELETE node", group_id=group_id)


@contextmanager
def _local(server):
    """If tests started the server, the last of their processes to finish stops it."""
    make_private_folder(TEST_HOME)
    started_by_tests = TEST_HOME / f"{server.name}.started-by-tests"
    with (TEST_HOME / f"{server.name}.users").open("w") as users:
        fcntl.flock(users, fcntl.LOCK_SH)
        if server.process() is None:
            started_by_tests.touch()
        try:
            yield server.url()
        finally:
            if started_by_tests.exists() and _is_only_holder(users):
                server.stop()
                started_by_tests.unlink()


def _is_only_holder(lock_file):
    try:
        fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _docker_answers():
    import docker

    try:
        with closing(docker.from_env(timeout=5)) as client:
            return client.ping()
    except (docker.errors.DockerException, OSError):
        return False


@contextmanager
def _postgres_container():
    from testcontainers.community.postgres import PostgresContainer

    with PostgresContainer(
        "pgvector/pgvector:0.8.6-pg18",
        username="postgres",
        password=secrets.token_hex(16),
        dbname="forge_memory",
        driver=None,
    ) as container:
        yield container.get_connection_url()


@contextmanager
def _neo4j_container():
    from testcontainers.community.neo4j import Neo4jContainer

    password = secrets.token_hex(16)
    container = Neo4jContainer(f"neo4j:{NEO4J_VERSION}-community", password=password)
    container.with_env("NEO4J_dbms_usage__report_enabled", "false")
    container.with_env("NEO4J_client_allow__telemetry", "false")
    with container:
        yield container.get_connection_url().replace("://", f"://neo4j:{password}@", 1)
