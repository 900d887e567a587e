import gc

import pytest

from dream import batch
from dream.model import VERSION
from dream.traces.steps import trace
from forge_memory import NotFoundError
from forge_memory.engine import transaction
from forge_memory.postgres import indexes
from tests.client.helpers import attempt, dump, procedures, recall


def test_a_dry_run_tells_what_the_dream_will_do_and_a_second_dream_changes_nothing(memory, postgres_url):
    attempt(memory, "t", ["fix"])
    before = dump(postgres_url, memory.skill)
    planned = memory.dream(dry_run=True)
    assert dump(postgres_url, memory.skill) == before
    with pytest.warns(UserWarning, match="graph was not updated"):
        done = memory.dream()
    assert [each.what for each in done.changes] == ["created"]
    assert planned.changes == done.changes
    after = dump(postgres_url, memory.skill)
    assert memory.dream().changes == []
    assert dump(postgres_url, memory.skill) == after


def test_a_dream_that_dies_at_its_last_write_leaves_no_trace(memory, postgres_url, monkeypatch):
    attempt(memory, "t", ["fix"])
    before = dump(postgres_url, memory.skill)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(indexes, "set_lesson_vectors", lambda *_: 1 / 0)
        memory.dream()
    assert dump(postgres_url, memory.skill) == before
    assert len(memory.dream().changes) == 1


def test_a_write_that_commits_during_a_dream_is_left_for_the_next(memory, monkeypatch):
    first, run_stages = attempt(memory, "t", ["fix"]), transaction.run_stages
    with monkeypatch.context() as patch:
        patch.setattr(transaction, "run_stages", lambda *given: first.verdict(False) or run_stages(*given))
        assert [each.what for each in memory.dream().changes] == ["created"]
    assert [each.what for each in memory.dream().changes] == ["withdrawn"]


def test_a_dream_reads_only_what_new_evidence_touches(memory, monkeypatch):
    for name in ("ant", "bee", "cow"):
        attempt(memory, name, [f"only-for-{name[::-1]}"])
    memory.dream()
    attempt(memory, "ant", ["only-for-tna"])
    read = []
    monkeypatch.setattr(batch, "trace", lambda each: read.append(each) or trace(each))
    memory.dream()
    assert [each.item.id for each in read] == ["ant", "ant"]
    monkeypatch.setattr(transaction, "VERSION", VERSION + 1)
    assert memory.dream().changes == []
    assert {each.item.id for each in read} == {"ant", "bee", "cow"}


def test_a_dream_reads_no_more_of_a_long_history_than_of_a_short_one(memory, monkeypatch):
    read, counts = [], []
    monkeypatch.setattr(batch, "trace", lambda each: read.append(each) or trace(each))
    for earlier in (3, 12):
        for _ in range(earlier):
            attempt(memory, "t", ["fix"])
        memory.dream()
        attempt(memory, "t", ["fix"])
        read.clear()
        with monkeypatch.context() as patch:
            patch.delattr(transaction.PostgresArchive, "timeline")
            (change,) = memory.dream().changes
        counts.append(len(read))
    assert counts == [3, 3]
    assert memory.why(change.lesson).evidence[0].passes == 17


def test_one_more_task_that_meets_an_error_loads_no_lesson_of_the_others(memory, monkeypatch):
    stumble = {"command": "pytest", "ok": False, "output": "Error: the cache folder is locked"}
    for name in ("ant", "bee", "cow"):
        attempt(memory, name, [stumble, f"only-for-{name[::-1]}"])
    memory.dream()
    attempt(memory, "dog", [stumble], None)
    batches, changes_of = [], transaction.changes_of
    monkeypatch.setattr(transaction, "changes_of", lambda each: batches.append(each) or changes_of(each))
    memory.dream()
    assert [each.kind for each in batches[0].stored.values()] == ["pitfall"]


def test_after_a_pass_by_an_earlier_release_everything_is_derived_again(memory):
    attempt(memory, "t", ["fix"])
    (change,) = memory.dream().changes
    with memory._skill.database.transaction(all_users=True) as connection:
        connection.execute("INSERT INTO dreams VALUES ('D-2', 2, 'forget', 0, now()); DELETE FROM trials")
    attempt(memory, "other", ["unrelated"])
    memory.dream()
    assert len(stored(memory, "trials", change.lesson)) == memory.why(change.lesson).evidence[0].passes == 1


def stored(memory, table, lesson):
    with memory._skill.database.transaction(all_users=True) as connection:
        return connection.execute(f"SELECT xmin, * FROM {table} WHERE lesson_id = %s", [lesson]).fetchall()


def test_a_late_verdict_replaces_its_own_rows_and_the_lesson_is_counted_again(memory):
    first, *_ = (attempt(memory, name, ["systemctl reload web"]) for name in ("ant", "bee", "cow"))
    (change,) = memory.dream().changes
    sources, trials = (set(map(str, stored(memory, each, change.lesson))) for each in ("sources", "trials"))
    first.verdict(False)
    memory.dream()
    (gone,) = sources - set(map(str, stored(memory, "sources", change.lesson)))
    (new,) = (row for row in stored(memory, "trials", change.lesson) if str(row) not in trials)
    assert first.id in gone and (new.attempt_id, new.passed) == (first.id, False)
    (evidence,) = memory.why(change.lesson).evidence
    assert (evidence.passes, evidence.failures) == (2, 1)
    first.verdict(void=True)
    memory.dream()
    assert len(stored(memory, "trials", change.lesson)) == 2
    assert memory.why(change.lesson).evidence[0].failures == 0


def test_a_failure_that_arrives_late_lowers_no_step_that_has_worked_since(memory):
    def ran(item, at, step, **outcome):
        return attempt(memory, item, [{"command": step, **outcome}], outcome["ok"], at=f"2026-01-0{at}")

    ran("first", 1, "mailer --all", ok=True)
    ran("third", 3, "mailer --queue", ok=True)
    memory.dream()
    before = recall(memory, "first").lessons[0].confidence
    ran("second", 2, "mailer --test", ok=False, output="bash: mailer: command not found")
    memory.dream()
    assert recall(memory, "first").lessons[0].confidence == before


def test_a_reverted_dream_stays_held_through_later_dreams_until_released(memory):
    attempt(memory, "t", ["oldctl"])
    memory.dream()
    for _ in range(2):
        attempt(memory, "t", ["oldctl"], False)
        attempt(memory, "t", ["newctl"])
    doubted = memory.dream()
    assert procedures(recall(memory, "t")) == [["newctl"]]

    assert {each.what for each in memory.revert(doubted.id).changes} == {"held", "revived"}
    assert memory.revert(doubted.id).changes == []
    assert len(list(memory.attempts())) == 5
    attempt(memory, "t", ["newctl"])
    attempt(memory, "other", ["unrelated"])
    for _ in range(2):
        assert procedures(recall(memory, "t")) == [["oldctl"]]
        assert procedures(recall(memory, "other"))[0] == ["unrelated"]
        memory.dream()

    memory.release(doubted.id)
    (lesson,) = recall(memory, "t").lessons
    assert (lesson.procedure, memory.why(lesson.id).evidence[0].passes) == (["newctl"], 3)


def test_a_taught_lesson_is_served_at_once_and_answers_to_evidence(memory):
    attempt(memory, "other", ["unrelated"])
    taught = memory.teach("When the disk is full, rotate the logs.", procedure=["logrotate -f app"], id="n")
    assert memory.teach(taught.text, procedure=taught.procedure, id="n") == taught
    before = recall(memory, "disk", "The disk is full").lessons[0]
    assert (before.id, before.procedure) == (taught.id, ["logrotate -f app"])
    for name in "abc":
        attempt(memory, name, ["logrotate -f app"], False)
    assert memory.dream().attempts == 4
    assert recall(memory, "disk").lessons[0].confidence < before.confidence
    assert memory.why(taught.id).evidence[0].failures == 3


def test_a_retired_lesson_stays_retired(memory, settle):
    attempt(memory, "t", ["chmod 777 data"])
    settle()
    id = recall(memory, "t").lessons[0].id
    memory.retire(id, reason="unsafe")
    attempt(memory, "t", ["chmod 777 data"])
    for _ in range(2):
        assert recall(memory, "t").lessons == []
        memory.dream()
    assert (memory.why(id).state, memory.why(id).reason) == ("retired", "unsafe")


@pytest.mark.parametrize("threshold", [(700, 10, 10), (0, 10, 10), (10**6, 5, 5)])
def test_a_dream_leaves_the_collector_as_the_harness_set_it(memory, threshold):
    before = gc.get_threshold()
    gc.set_threshold(*threshold)
    try:
        memory.teach("Look before you leap.")
        with pytest.raises(NotFoundError):
            memory.revert("D-99")
        assert gc.get_threshold() == threshold
    finally:
        gc.set_threshold(*before)
