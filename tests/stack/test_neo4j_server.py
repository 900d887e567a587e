import os
import shutil
import signal
import stat
import subprocess
import time
from urllib.parse import urlsplit

import psutil
import pytest
from neo4j import GraphDatabase
from neo4j.exceptions import AuthError

from forge_memory.core.errors import UnavailableError
from forge_memory.core.settings import Settings
from forge_memory.stack import local, ports, processes
from forge_memory.stack.addresses import Neo4jAddress
from forge_memory.stack.java import Neo4jProgram
from forge_memory.stack.neo4j_server import Neo4jServer
from forge_memory.stack.shell import cypher_shell

CREATE_KEPT = "CREATE (node:Kept {note: 'still here'}) RETURN node.note"
KEPT = "MATCH (node:Kept) RETURN node.note"


def query(url, statement):
    address = Neo4jAddress.parse(url)
    with GraphDatabase.driver(str(address), auth=(address.user, address.password)) as driver:
        return [record[0] for record in driver.execute_query(statement).records]


@pytest.fixture(scope="module")
def _shared_settings(tmp_path_factory):
    shared = Settings(home=tmp_path_factory.mktemp("neo4j") / ("a long home, " * 4 + "é"))
    query(local.neo4j_url(shared), CREATE_KEPT)
    yield shared
    local.down(shared)


@pytest.fixture
def running(_shared_settings):
    """The settings of a home whose Neo4j runs, and has one node labelled `Kept`."""
    local.neo4j_url(_shared_settings)
    return _shared_settings


def test_it_opens_one_loopback_port_and_reports_no_usage(running):
    url = local.neo4j_url(running)
    sockets = Neo4jServer(running.home).process().net_connections()
    listening = [each.laddr for each in sockets if each.status == psutil.CONN_LISTEN]
    assert [(ip.removeprefix("::ffff:"), port) for ip, port in listening] == [
        ("127.0.0.1", urlsplit(url).port)
    ]
    telemetry = "SHOW SETTINGS 'dbms.usage_report.enabled', 'client.allow_telemetry' YIELD value"
    assert query(url, telemetry) == ["false", "false"]
    assert [(each.installed, each.running) for each in local.status(running)] == [
        (False, False),
        (True, True),
    ]


def test_the_password_is_required_and_private(running):
    url, server = local.neo4j_url(running), Neo4jServer(running.home)
    password = urlsplit(url).password
    with pytest.raises(AuthError):
        query(url.replace(password, "wrong"), KEPT)
    assert password not in " ".join(server.process().cmdline())
    files = [path for path in server.folder.rglob("*") if path.is_file()]
    assert [path for path in files if password.encode() in path.read_bytes()] == [server.password_file]
    assert stat.S_IMODE(server.password_file.stat().st_mode) == 0o600


def test_the_shell_reads_the_graph(running):
    url = local.neo4j_url(running)
    command, environment = cypher_shell(running, url)
    assert urlsplit(url).password not in " ".join(command)
    result = subprocess.run(
        command, input=f"{KEPT};", env={**os.environ, **environment}, capture_output=True, text=True
    )
    assert "still here" in result.stdout, result.stderr


def test_a_failure_of_maven_is_explained_and_leaves_nothing(running, monkeypatch):
    monkeypatch.setenv("MAVEN_ARGS", "--offline")
    program = Neo4jProgram(name="not-in-the-cache", description="a test")
    with pytest.raises(UnavailableError, match=r"(?s)offline mode.*Check the network"):
        program.java_command(running.home.resolve())
    assert not [path for path in running.home.glob("programs/not-in-the-cache*") if path.is_dir()]


def test_url_and_data_survive_a_kill_and_a_reused_pid(running):
    url, server = local.neo4j_url(running), Neo4jServer(running.home)
    processes.stop(server.process(), signal.SIGKILL, patience=60)
    for file in (server.pid_file, server.ready_file, server.folder / "run" / "neo4j.pid"):
        file.write_text(str(os.getpid()))
    assert not local.status(running)[1].running
    assert local.neo4j_url(running) == url
    assert query(url, KEPT) == ["still here"]


def test_down_frees_the_port_and_a_first_start_that_was_killed_mends_itself(running, another_process):
    url, server = local.neo4j_url(running), Neo4jServer(running.home)
    assert local.down(running) == ["neo4j"]
    assert not local.status(running)[1].running
    assert ports.is_free(urlsplit(url).port)

    # A first start, without the wait for the programs of another home.
    shutil.rmtree(server.data)
    starter = another_process(running, "local.neo4j_url(settings)")
    while not (server.data / "databases" / "system" / "neostore").exists():
        assert starter.poll() is None, starter.communicate()
        time.sleep(0.02)
    starter.kill()
    processes.stop(server.process(), signal.SIGKILL, patience=60)
    assert query(local.neo4j_url(running), CREATE_KEPT) == ["still here"]
