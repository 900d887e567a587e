"""A backlog too large for one batch is still one dream, and ends as it would have in one."""

import subprocess
import sys

import psycopg
import pytest

from forge_memory.engine import dreaming, transaction
from forge_memory.postgres import dreams, lessons
from forge_memory.postgres.connections import column
from forge_memory.postgres.page import dreams as page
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


def test_a_revert_keeps_a_lesson_that_one_batch_ended_and_the_next_brought_back(memory, monkeypatch):
    read = {"command": "ls rooms", "output": "attic\ncellar"}
    for name in ("ant", "bee"):
        attempt(memory, name, [read], None)
    (note,) = (each.lesson for each in memory.dream().changes)
    for name, step in {"cow": {"command": "touch rooms/attic", "ok": True}, "dog": read}.items():
        attempt(memory, name, [step], None)
    monkeypatch.setattr(dreams, "BATCH_BYTES", 1)
    dream = memory.dream().id
    with memory._skill.database.transaction() as connection:
        assert [each.what for each in lessons.journal_of_dream(connection, dream)] == ["withdrawn", "created"]
        assert page.changes(connection, dream, 0, 10)["counts"] == {"created": 1}
    memory.revert(dream)
    assert memory.why(note).state == "live"


def test_a_program_can_dream_as_it_exits(backlog):
    script = f"""import atexit, forge_memory
def dream():
    from forge_memory.engine import transaction
    transaction._MANY_TEXTS = 1
    print(memory.dream(graph=False).attempts)
memory = forge_memory.Memory({backlog.skill!r})
atexit.register(dream)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "5\n", done.stderr


def test_a_dream_that_dies_in_its_last_batch_leaves_no_trace(backlog, postgres_url, monkeypatch):
    before = dump(postgres_url, backlog.skill)
    monkeypatch.setattr(dreams, "claim_pending", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        backlog.dream()
    assert dump(postgres_url, backlog.skill) == before


def test_a_table_that_was_analysed_while_empty_is_not_read_whole_for_each_new_lesson(memory, postgres_url):
    with memory.run() as run:
        for number in range(40):
            run.item(f"task{number}").record(f"tool{number}z repair", True)
    with psycopg.connect(postgres_url) as connection:
        connection.execute(f"ANALYZE {memory.skill}.lessons")
    scans = "SELECT pg_stat_get_xact_numscans('lessons'::regclass)"
    with transaction.dream_transaction(memory._skill) as this:
        (before,) = column(this.connection, scans)
        assert len(this.run("dream", dreams.claim_pending(this.connection, this.id)).changes) == 40
        assert column(this.connection, scans)[0] - before < 20
