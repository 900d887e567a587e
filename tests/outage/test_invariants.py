"""The promises that no other test holds, and the manual's table that names the tests of each."""

import itertools
import multiprocessing
import os
import re
import signal
from pathlib import Path

import pytest

from benchmarks.faults.checks import against_undisturbed_dream
from benchmarks.faults.proxy import Tripwire
from forge_memory import Memory, UnavailableError
from tests.outage.helpers import rows

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")


def test_the_table_names_tests_that_exist_for_all_ten():
    section = (ROOT / "docs/contribute/tests.md").read_text().partition("## Invariants")[2]
    table = re.findall(r"^\| (\d+)\. .*\|(.*)\|$", section, re.MULTILINE)
    assert [int(number) for number, _ in table] == list(range(1, 11))
    for _, cell in table:
        named = re.findall(r"`(.*?)`", cell)
        assert named
        for path, _, test in (each.partition("::") for each in named):
            assert f"def {test}{'(' if test else 'test_'}" in (ROOT / "tests" / path).read_text(), (
                path,
                test,
            )


def test_a_run_that_crashed_still_counts(memory):
    def crash():
        memory.run().item("disk", "Free the disk").record("journalctl --vacuum-size=1G", passed=True)
        os.kill(os.getpid(), signal.SIGKILL)

    harness = multiprocessing.get_context("fork").Process(target=crash)
    harness.start()
    harness.join()
    assert (harness.exitcode, rows(memory, "SELECT ended_at FROM runs")) == (-signal.SIGKILL, [(None,)])
    assert memory.dream().attempts == 1
    assert memory.run().item("disk").recall().lessons[0].procedure == ["journalctl --vacuum-size=1G"]


def test_a_dream_cut_at_each_request_shows_all_or_nothing_and_ends_the_same(plain, line):
    run = plain.run()
    for name in ("nginx", "redis"):
        run.item(name, f"Mend {name}").record(f"chown -R app /srv/{name}", passed=False)
        run.item(name).record(["whoami", f"systemctl restart {name}"], passed=True).reflect("Restart it.")
    tables = ("dreams", "journal", "lessons", "lesson_keys", "lesson_vectors", "ticks", "pending")
    tables += ("sources", "trials", "steps")
    sizes = "SELECT " + ", ".join(f"(SELECT count(*) FROM {table}) AS {table}" for table in tables)
    seen, dreamer = rows(plain, sizes), Memory(plain.skill)
    for nth in itertools.count(1):
        line.requests = Tripwire(nth, lambda: line.become("refusing"))
        try:
            dreamer.dream(graph=False)
            break
        except UnavailableError:
            pass
        finally:
            # The last reply may outrun the cut, so a dream that ended can have left the line down too.
            line.requests.disarm()
            line.become("open")
        seen += rows(plain, sizes)
    assert nth > 10
    [end] = rows(plain, sizes)
    assert {*seen, end} == {seen[0], end} and (seen[0][0], end[0]) == (0, 1)
    assert list(against_undisturbed_dream(plain)) == []


def test_nothing_but_forget_changes_a_row_of_history(memory):
    tables = ("attempts", "verdicts", "reflections", "notes", "packets", "journal", "fact_log")
    # A dream stamps the rows that it takes in.
    query = " UNION ALL ".join(f"SELECT (to_jsonb(t) - 'dream_id')::text FROM {name} t" for name in tables)
    item, facts = memory.run().item("disk", "Free the disk"), memory.facts("ana")
    attempt, fact = item.record("rm -r /tmp/cache", passed=True), facts.remember("It is on Friday", key="day")
    history = set(rows(memory, query))
    for change in (
        lambda: attempt.reflect("Clear the cache."),
        item.recall,
        memory.dream,
        lambda: memory.revert("D-1"),
        lambda: memory.release("D-1"),
        lambda: attempt.verdict(passed=False),
        memory.dream,
        lambda: memory.retire(memory.teach("Check the mounts first").id),
        lambda: facts.archive(facts.correct(fact.id, "It is on Thursday").id),
    ):
        change()
        before, history = history, set(rows(memory, query))
        assert before < history
    memory.forget(attempt=attempt.id)
    assert history - set(rows(memory, query))


def test_stored_text_is_neither_run_nor_taken_for_sql(memory, tmp_path):
    text = f"$(touch {tmp_path}/ran); `touch {tmp_path}/ran` '); DELETE FROM attempts; -- %s {{}} \\ $1"
    with memory.run({text: text}, id=text, target=text, labels={text: text}) as run:
        item = run.item(text, text, category=text, user=text)
        item.record([f"touch {tmp_path}/ran", text], passed=True, output=text, id=text).reflect(text)
        memory.facts(text).remember(text, key=text, source=text, tags=[text])
        memory.teach(text, [text])
        memory.dream()
        assert item.recall(text, error=text).lessons
    [stored] = memory.attempts(item=text, run=text, user=text)
    assert {stored.id, stored.output, stored.actions[1], stored.target, *stored.reflections} == {text}
    assert [fact.text for fact in memory.facts(text).search(text, tag=text)] == [text]
    assert not (tmp_path / "ran").exists()
