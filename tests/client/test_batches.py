"""A backlog too large for one batch is still one dream, and ends as it would have in one."""

import pytest

from forge_memory.engine import dreaming, transaction
from forge_memory.postgres import dreams, lessons
from forge_memory.postgres.connections import column
from tests.client.helpers import attempt, dump, failed

NAMES = ("ant", "bee", "cow", "dog", "eel")


@pytest.fixture
def backlog(memory, monkeypatch):
    """Three batches of at most two attempts."""
    for name in NAMES:
        steps = [failed(f"python {name}.py", "bash: python: command not found"), f"python3 {name}.py"]
        attempt(memory, name, steps, reflection="Use python3 here")
    monkeypatch.setattr(dreams, "BATCH_BYTES", 8000)
    return memory


def live(connection):
    return lessons.by_id(connection, column(connection, "SELECT id FROM lessons WHERE state = 'live'"))


def test_batches_are_one_dream_that_ends_as_one_batch_would(backlog, monkeypatch):
    with transaction.dream_transaction(backlog._skill) as this:
        at_once = this.run("dream", dreams.claim_pending(this.connection, this.id))
        expected = live(this.connection)
        this.connection.rollback()
    sizes, run_stages = [], transaction.run_stages
    monkeypatch.setattr(
        transaction,
        "run_stages",
        lambda *given: sizes.append(len(given[0].scope.attempts)) or run_stages(*given),
    )
    monkeypatch.setattr(transaction, "_MANY_TEXTS", 1)
    planned, report = backlog.dream(dry_run=True), backlog.dream(graph=False)

    assert sizes == [2, 2, 1] * 2
    assert (report.id, report.attempts) == ("D-1", 5)
    assert set(report.changes) == set(planned.changes) == set(at_once.changes)
    assert dreaming.stored_report(backlog._skill, "D-1") == report
    with backlog._skill.database.transaction() as connection:
        assert live(connection) == expected
        assert len(column(connection, "SELECT lesson_id FROM lesson_vectors")) == len(expected) == 2
    backlog.revert("D-1")
    with backlog._skill.database.transaction() as connection:
        assert live(connection) == []


def test_a_dream_that_dies_in_its_last_batch_leaves_no_trace(backlog, postgres_url, monkeypatch):
    before = dump(postgres_url, backlog.skill)
    monkeypatch.setattr(dreams, "claim_pending", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        backlog.dream()
    assert dump(postgres_url, backlog.skill) == before
