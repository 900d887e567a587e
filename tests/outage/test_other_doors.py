"""The spool through the command, in front of a server, and beside the local stack."""

import json
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from benchmarks.faults.proxy import Proxy, Tripwire
from benchmarks.faults.rig import kill, wait_until
from forge_memory import InvalidInputError, Memory, NotFoundError, UnavailableError
from forge_memory.admin.dropping import drop_everywhere
from forge_memory.cli.main import cli
from forge_memory.core.settings import Settings
from forge_memory.stack import postgres_server
from tests.conftest import TEST_HOME
from tests.outage.helpers import assert_stored_once, every_write, left, rows, spool_of
from tests.server.conftest import serving

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")


def spool(*arguments, code=0):
    result = CliRunner().invoke(cli, ["spool", *arguments], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.output


def test_an_operator_sees_replays_and_discards(going_on, line, plain, skill):
    assert spool("list") == "No write waits.\n"
    line.become("refusing")
    with going_on() as memory:
        memory.attempt("late").verdict(passed=True, id="early")
        memory.attempt("never").reflect("Lost in the post.")
        memory.run().item("disk").record("df", id="late")
    [listed] = spool("list", "--json")
    assert (listed["skill"], listed["waiting"], listed["refused"]) == (skill, 4, 0)
    assert "@" not in listed["address"]
    assert [each["kind"] for each in spool("show", "--json")] == ["verdict", "reflect", "run", "record"]
    with pytest.raises(UnavailableError):
        spool("replay")
    line.become("open")
    assert spool("replay", "--json", code=1) == {"replayed": 2, "refused": 2, "erased": 0}
    assert "There is no attempt 'never'" in spool("show", "--refused", "--skill", skill)
    assert "1 replayed, 1 refused" in spool("replay", "--refused", code=1)
    assert [each.passed for each in plain.attempts()] == [True]
    for mistake, error in (
        ((), InvalidInputError),
        (("2", "9"), NotFoundError),
        (("--spool=..",), NotFoundError),
    ):
        with pytest.raises(error):
            spool("discard", *mistake)
    spool("discard", "2")
    assert left(skill) == (0, 0)


def test_dropping_a_skill_empties_its_spool(going_on, line, skill):
    line.become("refusing")
    with going_on() as memory:
        memory.run()
    line.become("open")
    with pytest.warns(UserWarning, match="graph still holds"):
        drop_everywhere(Settings.from_environment(), skill)
    assert left(skill) == (0, 0)


def test_a_client_of_a_server_goes_on_and_no_other_token_replays_for_it(plain, skill):
    with serving(skill, auto_dream=False, gate=False) as server, Proxy(server.url) as line:
        token, other = server.token("admin"), server.token("admin")
        line.become("refusing")
        with pytest.raises(UnavailableError, match="Name the skill"):
            Memory(url=line.url, token=token, on_outage="continue")
        with Memory(skill, url=line.url, token=token, on_outage="continue", timeout=60) as memory:
            written = every_write(memory)
            assert "did not answer" in memory.recall("disk").unavailable
        ended = datetime.now(UTC)
        assert not any(token.encode() in path.read_bytes() for path in spool_of(skill).folder.rglob("*.*"))
        line.become("open")
        assert "0 replayed" in spool("replay", "--url", line.url, "--token", other, code=1)
        with Memory(url=line.url, token=token, on_outage="continue", timeout=60) as memory:
            memory.report()
            assert_stored_once(plain, *written)
            assert max(rows(plain, "SELECT at FROM attempts UNION SELECT at FROM fact_log")) < (ended,)

            item = memory.run().item("cut")
            line.is_commit, line.commits = lambda reply: reply.startswith(b"HTTP/1.1 200"), Tripwire(1)
            attempt = item.record("df", passed=True)
            assert line.commits.disarm()
            assert [each.id for each in memory.attempts(item="cut")] == [attempt.id]


def test_a_local_postgres_that_crashed_is_started_again_and_a_stopped_one_is_not(home, monkeypatch):
    programs = postgres_server.PROGRAMS.fetch(TEST_HOME.resolve())
    monkeypatch.setattr(type(postgres_server.PROGRAMS), "fetch", lambda *_: programs)
    monkeypatch.delenv("FORGE_MEMORY_POSTGRES_URL")
    server = postgres_server.PostgresServer(home)
    try:
        with Memory("edge", on_outage="continue", timeout=60) as memory:
            item = memory.run().item("disk")
            kill(server)
            item.record("df")
            wait_until(lambda: left("edge") == (0, 0), "Postgres to come back")
            assert len(list(memory.attempts())) == 1
            server.stop()
            wait_until(lambda: "forge-memory up" in item.recall().unavailable, "the reason")
            assert server.process() is None
    finally:
        server.stop()
