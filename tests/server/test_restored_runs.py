"""A restore removes the runs that began after its backup, and whoever still holds one is told so."""

from contextlib import ExitStack

import pytest

from forge_memory import Memory, NotFoundError
from tests.postgres.helpers import command


@pytest.mark.filterwarnings("ignore:The graph was not updated")
def test_a_run_that_a_restore_removed(memory, server, tmp_path):
    kept = memory.run().item("disk")
    command("backup", tmp_path, "--skill", memory.skill, "--no-check")
    with ExitStack() as stack:
        clients = [
            stack.enter_context(Memory(memory.skill, **mode, **door))
            for mode in ({}, {"on_outage": "continue", "timeout": 60})
            for door in ({}, {"url": server.url, "token": server.token()})
        ]
        runs = [client.run({"os": "rocky"}) for client in clients]
        command("restore", tmp_path, "--replace")
        for client, run in zip(clients, runs, strict=True):
            item = run.item("disk", "Free the disk")
            with pytest.raises(NotFoundError, match=f"{run.id}.*restore"):
                item.recall()
            with pytest.raises(NotFoundError, match=f"{run.id}.*restore"):
                item.record(["df"], passed=True)
            client.run({"os": "rocky"}, id=run.id).item("disk").record(["df"], passed=True)
    kept.record(["df"])
    assert [each.environment for each in memory.attempts()] == [{"os": "rocky"}] * 4 + [{}]
