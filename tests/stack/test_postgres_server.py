import asyncio
import os
import signal
import socket
import stat
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg
import pytest

from forge_memory.core.errors import AccessError, InvalidInputError, UnavailableError
from forge_memory.core.settings import Settings
from forge_memory.stack import account, local, processes, unprivileged_script
from forge_memory.stack.postgres_server import PROGRAMS, PostgresServer

LONGEST_HOME = 228

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root has to become another user")


def query(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None


@pytest.fixture(scope="module")
def _shared_settings(tmp_path_factory):
    shared = Settings(home=tmp_path_factory.mktemp("postgres") / "a home")
    query(local.postgres_url(shared), "CREATE TABLE kept AS SELECT 'still here' AS note")
    yield shared
    local.down(shared)


@pytest.fixture
def running(_shared_settings):
    """The settings of a home whose Postgres runs, and has the table `kept`."""
    local.postgres_url(_shared_settings)
    return _shared_settings


def test_it_is_utf8_on_loopback_with_pgvector(running):
    url = local.postgres_url(running)
    assert query(url, "SELECT current_database()") == "forge_memory"
    assert query(url, "SHOW server_encoding") == "UTF8"
    assert query(url, "SELECT lower('ÉÄ')") == "éä"
    assert query(url, "SHOW listen_addresses") == "127.0.0.1"
    assert query(url, "SHOW unix_socket_directories") == ""
    query(url, "CREATE EXTENSION vector")
    assert query(url, "SELECT '[0,3]'::vector <-> '[4,0]'") == 5


def test_the_password_is_required_and_private(running):
    url, server = local.postgres_url(running), PostgresServer(running.home)
    password = urlsplit(url).password
    assert query(url, "SELECT array_agg(DISTINCT auth_method) FROM pg_hba_file_rules") == ["scram-sha-256"]
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        query(url.replace(password, "wrong"), "SELECT 1")
    assert stat.S_IMODE(server.password_file.stat().st_mode) == 0o600
    assert stat.S_IMODE(running.home.stat().st_mode) == 0o700
    assert stat.S_IMODE(running.home.parent.stat().st_mode) == 0o700
    assert password not in " ".join(server.process().cmdline()) + repr(local.status(running))


def test_a_running_server_is_reused_in_silence_by_any_path_to_its_home(running, tmp_path, capsys):
    (tmp_path / "link").symlink_to(running.home)
    capsys.readouterr()
    assert local.postgres_url(Settings(home=tmp_path / "link")) == local.postgres_url(running)
    assert capsys.readouterr() == ("", "")
    assert [(each.installed, each.running) for each in local.status(running)] == [
        (True, True),
        (False, False),
    ]


def test_url_and_data_survive_down_and_up(running, capsys):
    url = local.postgres_url(running)
    with psycopg.connect(url, autocommit=True):
        # As after `eval "$(forge-memory env)"`.
        assert local.down(replace(running, postgres_url=url)) == ["postgres"]
    assert not local.status(running)[0].running
    capsys.readouterr()
    assert local.postgres_url(running) == url
    assert "starting Postgres" in capsys.readouterr().err
    assert query(url, "TABLE kept") == "still here"


def test_it_moves_when_another_program_took_its_port(running, capsys):
    port = urlsplit(local.postgres_url(running)).port
    local.down(running)
    with socket.create_server(("127.0.0.1", port)):
        assert not local.status(running)[0].running
        url = local.postgres_url(running)
    assert urlsplit(url).port != port
    assert f"another program took port {port}" in capsys.readouterr().err
    assert query(url, "TABLE kept") == "still here"


def test_it_recovers_from_a_kill(running):
    processes.stop(PostgresServer(running.home).process(), signal.SIGKILL, patience=60)
    assert query(local.postgres_url(running), "TABLE kept") == "still here"


def test_a_pid_that_another_program_now_has_is_neither_trusted_nor_signalled(running, another_process):
    server = PostgresServer(running.home)
    local.down(running)
    bystander = another_process(running, "import time; time.sleep(600)")
    for file in (server.pid_file, server.ready_file, server.data / "postmaster.pid"):
        file.write_text(f"{bystander.pid}\n")
    assert not local.status(running)[0].running
    assert local.down(running) == []
    assert query(local.postgres_url(running), "TABLE kept") == "still here"
    assert bystander.poll() is None


@pytest.mark.parametrize("name", ["pid", "ready", "port"])
def test_a_garbled_state_file_mends_itself(running, name):
    (running.home / "postgres" / name).write_bytes(b"\xff\x00")
    assert query(local.postgres_url(running), "TABLE kept") == "still here"


@pytest.mark.parametrize("problem", ["is missing", "was refused"])
def test_a_lost_password_is_explained_and_the_data_is_left_alone(running, problem):
    file = PostgresServer(running.home).password_file
    local.down(running)
    saved = file.rename(file.with_name("saved"))
    if problem == "was refused":
        file.write_text("wrong")
    try:
        with pytest.raises(AccessError, match=problem):
            local.postgres_url(running)
    finally:
        saved.replace(file)
    assert query(local.postgres_url(running), "TABLE kept") == "still here"


def test_a_server_that_cannot_start_shows_its_log(running):
    file = PostgresServer(running.home).data / "postgresql.auto.conf"
    local.down(running)
    file.write_text("no_such_setting = 1\n")
    try:
        with pytest.raises(UnavailableError, match="no_such_setting"):
            local.postgres_url(running)
    finally:
        file.write_text("")


def test_first_users_share_one_server_that_outlives_them(settings, another_process):
    users = [another_process(settings, "print(local.postgres_url(settings))") for _ in range(3)]
    # This would never return if the server held their pipes.
    urls, notices = zip(*(user.communicate(timeout=600) for user in users), strict=True)
    assert len(set(urls)) == 1, notices
    assert "".join(notices).count("starting Postgres") == 1
    assert query(urls[0].strip(), "SELECT 1") == 1


def test_it_survives_ctrl_c_in_its_starter(running, another_process):
    local.down(running)
    starter = another_process(
        running, "print(local.postgres_url(settings), flush=True); import time; time.sleep(600)"
    )
    url = starter.stdout.readline().strip()
    assert psutil.Process(starter.pid).children() == []
    os.killpg(starter.pid, signal.SIGINT)
    assert "KeyboardInterrupt" in starter.communicate(timeout=60)[1]
    assert query(url, "TABLE kept") == "still here"


@pytest.mark.parametrize("draft", ["programs/*.partial-*/*", "postgres/data.partial-*/PG_VERSION"])
def test_a_first_start_that_was_killed_mends_itself(settings, another_process, draft):
    starter = another_process(settings, "local.postgres_url(settings)")
    while not list(settings.home.glob(draft)):
        assert starter.poll() is None, starter.communicate()
    os.killpg(starter.pid, signal.SIGKILL)
    starter.wait()
    assert query(local.postgres_url(settings), "SELECT 1") == 1
    assert list(settings.home.glob("*/*.partial-*")) == []


def test_a_very_long_home_from_inside_an_event_loop_then_moved(settings):
    start_of_path = settings.home.resolve().with_name("é, it's long ")
    long = Settings(home=Path(f"{start_of_path}{'x' * (LONGEST_HOME - len(bytes(start_of_path)))}"))

    async def start():
        return local.postgres_url(long)

    try:
        query(asyncio.run(start()), "CREATE TABLE kept AS SELECT 'moved' AS note")
    finally:
        local.down(long)
    long.home.rename(settings.home)
    url = local.postgres_url(settings)
    assert query(url, "TABLE kept") == "moved"
    assert query(url, "SELECT count(*) FROM pg_timezone_names WHERE name = 'Europe/Paris'") == 1


def test_a_home_that_is_too_long_is_explained(tmp_path):
    with pytest.raises(InvalidInputError, match="shorter path"):
        local.postgres_url(Settings(home=tmp_path / ("x" * LONGEST_HOME)))


def test_a_home_that_cannot_be_written_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UnavailableError, match="set FORGE_MEMORY_HOME"):
        local.postgres_url(Settings(home=tmp_path / "file" / "home"))


def test_conda_mirrors_are_used_and_their_failure_is_explained(settings, web_server, tmp_path, monkeypatch):
    from rattler import Channel

    (tmp_path / "config.toml").write_text(
        f'[mirrors]\n"{Channel("conda-forge").base_url}" = ["{web_server.url}/mirror/"]\n'
    )
    monkeypatch.setenv("PIXI_HOME", str(tmp_path))
    monkeypatch.setenv("RATTLER_CACHE_DIR", str(tmp_path / "cache"))
    with pytest.raises(UnavailableError, match=r"(?s)Could not fetch postgresql.*Check the network"):
        local.postgres_url(settings)
    assert web_server.paths[0].startswith("/mirror/")
    assert not local.status(settings)[0].installed


@as_root
@pytest.mark.parametrize("way", [unprivileged_script.USER_NAMESPACE, unprivileged_script.FILE_CAPABILITY])
def test_each_fallback_for_root_opens_the_same_data(running, monkeypatch, way):
    monkeypatch.setattr(account, "_WAYS", (way,))
    try:
        account.account_for(PROGRAMS.fetch(running.home.resolve()) / "bin" / "postgres")
    except UnavailableError:
        pytest.skip(f"this system forbids {way}")
    local.down(running)
    assert query(local.postgres_url(running), "TABLE kept") == "still here"


@as_root
def test_root_is_told_what_to_do_when_no_way_works(tmp_path):
    with pytest.raises(UnavailableError, match="Run as an ordinary user"):
        account.account_for(tmp_path / "no such program")
