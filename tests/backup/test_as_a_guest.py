"""A stored backup, taken on Postgres 18, restored on the oldest Postgres by a guest behind a pooler."""

from pathlib import Path

import pytest

from forge_memory import Memory
from forge_memory.admin.health.verifying import verify
from forge_memory.postgres.connections import close_pool
from tests.compatibility import sample
from tests.compatibility.conftest import Stored
from tests.compatibility.test_samples import as_far_as
from tests.conftest import TEST_HOME
from tests.postgres import hosts
from tests.postgres.helpers import sql
from tests.postgres.test_guest import HOST_DATABASE, HOST_ROLES


@pytest.mark.filterwarnings("ignore:The graph was not updated")
def test_a_stored_backup_restores_and_answers_as_its_skill_did(command, monkeypatch):
    with hosts.postgres("oldest", TEST_HOME) as server:
        sql(hosts.url(server), HOST_ROLES)
        sql(hosts.url(server), "CREATE DATABASE app OWNER landlord")
        sql(hosts.url(server, database="app"), HOST_DATABASE)
        with hosts.pgbouncer(server, "transaction", 2) as pooler:
            url = hosts.url(pooler, "landlord", "app")
            monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", url)
            with pytest.warns(UserWarning, match="may come back"):
                command("restore", Path(__file__).with_name("samples") / "0002.jsonl.gz", "--as", "ops")
            memory, answers = Memory("ops"), Stored(sample.SAMPLES / "0002", url).answers
            assert verify(memory._skill).same
            assert as_far_as(answers, sample.answers(memory, answers["why"])) == answers

            assert command("backup")["backups"][0]["restored"]
            memory.forget(user="ann")
            assert command("restore", "--replace")["restored"][0]["erasures"]
            assert list(memory.attempts(user="ann")) == memory.facts("ann").list() == []

            found = command("doctor", exit_code=1)["findings"]
            # The tests' server runs without fsync.
            assert [each["found"][:12] for each in found if each["status"] == "problem"] == ["fsync is off"]
            close_pool(url)
