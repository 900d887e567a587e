"""What needs servers that may be reconfigured: a new database, a replica, TLS, and `doctor`."""

import json
import os
import shutil
import subprocess
import time
from contextlib import contextmanager

import psycopg
import pytest

from forge_memory import AccessError, Memory, UnavailableError
from forge_memory.admin.health.verifying import verify
from forge_memory.core.settings import Settings
from forge_memory.postgres.skills import drop_skill, skill_url
from forge_memory.server.tokens import Tokens
from forge_memory.stack.models.downloads import model_folder
from forge_memory.stack.postgres_server import PROGRAMS, PostgresServer
from tests.postgres.helpers import downgrade_skill

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")


@contextmanager
def own_server(home):
    """With the tests' programs and model, so that nothing is fetched again."""
    shared = Settings.from_environment()
    (home / "programs").symlink_to(PROGRAMS.fetch(shared.home).parent)
    (home / "models").symlink_to(model_folder(shared).parent)
    server = PostgresServer(home)
    try:
        yield server
    finally:
        server.stop()


@pytest.fixture(scope="module")
def primary(tmp_path_factory):
    with own_server(tmp_path_factory.mktemp("primary")) as server:
        server.url()
        yield server


def sql(server, *statements):
    with psycopg.connect(server.url(), autocommit=True) as connection:
        cursors = [connection.execute(statement) for statement in statements]
        return cursors[-1].fetchone()[0] if cursors[-1].description else None


def wait_for(condition):
    give_up = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.05)


def configure(server, name, value):
    sql(server, f"ALTER SYSTEM SET {name} = '{value}'", "SELECT pg_reload_conf()")
    wait_for(lambda: sql(server, f"SHOW {name}") == value)


@pytest.fixture
def use(monkeypatch):
    return lambda url: monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", url)


def test_every_skill_and_token_comes_back_after_the_database_is_lost(primary, use, command, rows_of):
    # A host that rounds floats, as some do.
    url = f"{primary.url()}?options=-c%20extra_float_digits%3D0"
    use(url)
    ops, web = Memory("ops"), Memory("web")
    ops.run().item("disk", "Free the disk").record("rm -r /tmp/cache", passed=True, score=0.1 + 0.2)
    web.facts(user="ann").remember("I live in Oslo")
    tokens = Tokens(url)
    (_, secret), (stolen, stolen_secret), (old, old_secret) = (tokens.create(["ops"]) for _ in range(3))
    tokens.revoke(old.id)
    assert [each["skill"] for each in command("backup")["backups"]] == ["ops", "web"]
    before = rows_of("ops", url)
    web.forget(user="ann")
    tokens.revoke(stolen.id)
    assert command("restore", "--skill", "ops", "--replace", "--tokens")["restored"][0]["tokens"] == 0
    assert tokens.bearer(stolen_secret) is None

    primary.stop()
    shutil.rmtree(primary.data)
    primary.url()
    assert [each["erasures"] > 0 for each in command("restore", "--dry-run")["restored"]] == [False, True]
    command("restore", "--tokens")
    assert rows_of("ops", url) == before and before["verdicts"][0]["score"] == 0.1 + 0.2
    assert web.facts(user="ann").list() == [] and "Oslo" not in json.dumps(rows_of("web", url))
    assert ops.recall("Free the disk").lessons[0].procedure == ["rm -r /tmp/cache"]
    assert tokens.bearer(secret) and tokens.bearer(old_secret) is None
    for name in ("ops", "web"):
        drop_skill(url, name)


def test_a_streaming_replica_serves_history(primary, use, command, tmp_path, neo4j_url, graph_skill):
    use(primary.url())
    memory = Memory(graph_skill)
    item = memory.run().item("disk", "Free the disk")
    item.record("rm -r /tmp/cache", passed=True, id="first")
    lesson, packet = memory.dream().changes[0].lesson, item.recall()
    own_url = skill_url(primary.url(), graph_skill)

    with own_server(tmp_path) as replica:
        replica.folder.mkdir(mode=0o700)
        shutil.copy(primary.password_file, replica.password_file)
        program = PROGRAMS.folder(primary.home) / "bin" / "pg_basebackup"
        arguments = ["--pgdata", replica.data, "--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
        subprocess.run([program, "--dbname", primary.url(), *arguments], check=True)
        replica.url()
        item.record("sync", passed=False, id="streamed")
        fact = memory.facts(user="ann").remember("The appointment is on Friday")
        written = sql(primary, "SELECT pg_current_wal_lsn()::text")
        wait_for(lambda: sql(replica, f"SELECT pg_last_wal_replay_lsn() >= '{written}'"))

        use(own_url.replace(f":{primary.port()}/", f":{replica.port()}/"))
        reader = Memory(graph_skill)
        facts = reader.facts(user="ann")
        assert [each.id for each in reader.attempts()] == ["first", "streamed"]
        assert reader.why(lesson).attempts[0].id == "first" and reader.why(packet.id).text == packet.text
        assert [each.id for each in (*facts.search("appointment"), *facts.list())] == [fact.id] * 2
        assert "Friday" in facts.context("When is the appointment?").text and facts.why(fact.id)
        assert reader.report() == memory.report()
        assert command("export", tmp_path / "export.jsonl")["rows"]["attempts"] == 2
        assert command("backup")["backups"][0]["rows"]["facts"] == 1
        assert command("verify")["status"] == "ok"
        for write in (reader.run, reader.dream, lambda: reader.recall("disk"), lambda: facts.forget(fact.id)):
            with pytest.raises(AccessError, match="replica"):
                write()

        # A replica that lags must not put back into the graph what the primary has erased.
        assert [each.id for each in reader.search("Free the disk")] == [lesson]
        sql(replica, "SELECT pg_wal_replay_pause()")
        wait_for(lambda: sql(replica, "SELECT pg_get_wal_replay_pause_state()") == "paused")
        memory.forget(item="disk")
        assert reader.search("Free the disk") == [] and verify(memory._skill).same
    drop_skill(primary.url(), graph_skill)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_tls_with_verify_full(primary, use, command, tmp_path):
    def certificate(folder):
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=test"
        names = "-addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.crt"
        subprocess.run(
            ["openssl", *request.split(), *names.split()], cwd=folder, check=True, capture_output=True
        )
        return folder / "server.crt"

    trusted = certificate(primary.data)
    for name in ("server.key", "server.crt"):
        os.chown(primary.data / name, primary.data.stat().st_uid, primary.data.stat().st_gid)
    configure(primary, "ssl", "on")
    url = f"{primary.url()}?sslmode=verify-full&sslrootcert={trusted}"
    use(url)
    Memory("secure")
    use(skill_url(url, "secure"))
    memory = Memory("secure")
    memory.teach("Check the quota.")
    with memory._skill.database.transaction() as connection:
        assert connection.pgconn.ssl_in_use
    assert command("backup")["backups"][0]["rows"]["lessons"] == 1

    use(f"{primary.url()}?sslmode=verify-full&sslrootcert={certificate(tmp_path)}")
    with pytest.raises(UnavailableError, match="certificate verify failed"):
        Memory("secure")
    drop_skill(url, "secure")


WRONG_RIGHTS = {
    "forge_one has more powers": "ALTER ROLE forge_one BYPASSRLS",
    "forge_admin has more powers": "ALTER ROLE forge_admin CREATEROLE",
    "forge_admin can log in": "ALTER ROLE forge_admin LOGIN",
    "forge_one is a member of pg_read_all_data": "GRANT pg_read_all_data TO forge_one",
    "PUBLIC has rights on the database": "GRANT CONNECT ON DATABASE forge_memory TO PUBLIC",
    "PUBLIC has rights on the schema _forge": "GRANT USAGE ON SCHEMA _forge TO PUBLIC",
    "forge_two has rights on the schema one": "GRANT USAGE ON SCHEMA one TO forge_two",
    "PUBLIC has rights on tables of one": "GRANT SELECT ON one.attempts TO PUBLIC",
    "PUBLIC may run functions of two": "GRANT EXECUTE ON FUNCTION two.published_by TO PUBLIC",
    "forge_two lacks rights on two.runs": "REVOKE INSERT ON two.runs FROM forge_two",
    "security is off on one.facts": "ALTER TABLE one.facts DISABLE ROW LEVEL SECURITY",
    "synchronous_commit is off": "ALTER SYSTEM SET synchronous_commit = off",
    "fsync is off": "ALTER SYSTEM SET fsync = off",
}


def test_doctor_names_each_fault_and_its_advice_mends_it(primary, command, monkeypatch):
    def unwell(exit_code):
        findings = command("doctor", exit_code=exit_code)["findings"]
        assert primary.password_file.read_text() not in json.dumps(findings)
        return [each for each in findings if each["status"] != "ok" and each["check"] != "disk"]

    monkeypatch.setenv("FORGE_MEMORY_HOME", str(primary.home))
    Memory("one"), Memory("two")
    assert [each["check"] for each in unwell(0)] == ["backups"]
    command("backup", "--no-check")

    sql(primary, *WRONG_RIGHTS.values(), "SELECT pg_reload_conf()")
    wait_for(lambda: sql(primary, "SHOW fsync") == "off")
    found = unwell(1)
    assert [words for words in WRONG_RIGHTS if not any(words in each["found"] for each in found)] == []
    for each in found:
        sql(primary, *each["advice"].removeprefix("Run in psql: ").split("; "))
    wait_for(lambda: sql(primary, "SHOW fsync") == sql(primary, "SHOW synchronous_commit") == "on")
    assert unwell(0) == []

    downgrade_skill(primary.url(), "one", "0002")
    sql(primary, "UPDATE two.skill SET embedder = 'endpoint:other'")
    old, mismatched = unwell(1)
    assert "forge-memory upgrade" in old["advice"] and "reembed --skill two" in mismatched["advice"]
    assert sql(primary, "SELECT version_num FROM one.alembic_version") == "0002"
