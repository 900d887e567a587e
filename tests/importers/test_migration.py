import json
import os
import signal
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from dream.text.reflections import advice_id
from forge_memory import NotFoundError
from forge_memory.postgres import events

LESSON = "Write the setting to a file under sysctl.d as well."
# The real command, killed as it is about to store its second batch of events.
KILLED = """
import os, signal
from forge_memory.cli.main import main
from forge_memory.postgres import events
add, calls = events.add_events, []
def add_or_die(*arguments):
    calls.append(add(*arguments))
    return calls[-1] if len(calls) < 2 else os.kill(os.getpid(), signal.SIGKILL)
events.add_events = add_or_die
main()
"""


@pytest.fixture
def story(history):
    run = history.run()
    run.rule("restrict_dmesg")
    run.attempt("sysctl -w dmesg=1", False, LESSON)
    run.event("ban_added", "reflector", rule_id="restrict_dmesg", pattern="^sysctl -w dmesg")
    run.attempt("echo dmesg=1 > /etc/sysctl.d/9.conf", True)
    run.end_rule(True)
    run.rule("enable_fips")
    run.attempt("fips-mode-setup", False, "Reboot first.")
    run.end_rule(False)
    run.lesson("Read the profile before anything else.", source_item_id=None)
    run.event("run_summary", "system", lessons=[LESSON], remediated_rules=["restrict_dmesg"])
    run.end("^sysctl -w dmesg")
    return history


def standing(command):
    return [(each.item, each.actions, each.passed) for each in command.attempts() if not each.void]


def test_times_provenance_and_environment(command, story):
    command("migrate", *story.arguments, "--environment", "os=rocky")
    first = command.attempts()[0]
    assert (first.run, first.target, first.environment) == ("first", "192.0.2.7", {"os": "rocky"})
    assert first.at == story.start + timedelta(seconds=2)
    ((at, judged, origin),) = command.sql(
        """SELECT e.at, v.at AS judged, origin FROM events e JOIN verdicts v USING (attempt_id)
           WHERE kind = 'evaluation' AND attempt_id = %s""",
        first.id,
    )
    assert at == judged == story.start + timedelta(seconds=5)
    assert (Path(origin["file"]).name, origin["line"], origin["agent"]) == (
        "run-20260412-180000.jsonl",
        6,
        "harness",
    )


def test_a_dry_run_creates_nothing_and_a_repeat_adds_nothing(command, story):
    dry = command("migrate", *story.arguments, "--dry-run")
    with pytest.raises(NotFoundError):
        command.attempts()
    real = command("migrate", *story.arguments)
    assert (dry["source"], dry["runs"], dry["verified"]) == (real["source"], real["runs"], False)
    before = command.tables()
    again = command("migrate", *story.arguments)
    assert again["verified"] and not any(again["added"].values())
    assert command("import", story.logs)["added"]["attempts"] == 0
    assert command.tables() | {"migrations": []} == before | {"migrations": []}


def test_it_resumes_after_a_kill(command, other_command, story):
    arguments = ["migrate", *story.arguments, "--skill", command.skill]
    assert subprocess.run([sys.executable, "-c", KILLED, *arguments]).returncode == -signal.SIGKILL
    assert command.sql("SELECT verified_at FROM migrations") == [(None,)]
    script = Path(__file__).parents[2] / "tools" / "migrate_sqlite.py"
    resumed = subprocess.run(
        [sys.executable, script, *arguments[1:], "--json"], capture_output=True, check=True
    )
    assert json.loads(resumed.stdout)["verified"] and json.loads(resumed.stdout)["added"]["attempts"] == 0
    other_command("migrate", *story.arguments)
    for query in ("SELECT id, data FROM events ORDER BY id", "SELECT id, text FROM reflections ORDER BY id"):
        assert command.sql(query) == other_command.sql(query)


def test_the_read_back_notices_a_lost_row(command, story, monkeypatch):
    add = events.add_events
    monkeypatch.setattr(events, "add_events", lambda connection, batch: add(connection, batch[1:]))
    assert not command("migrate", *story.arguments, exit_code=1)["verified"]


def test_rollback_leaves_the_skill_as_it_was(command, story, memory):
    with memory.run(id="live") as run:
        run.item("enable_fips", "My own title").record(["reboot"], passed=True)
    before = command.tables()
    command("migrate", *story.arguments)
    assert command("migrate", "--rollback", "--dry-run")["removed"]["attempts"] == 3
    assert command("migrate", *story.arguments, "--rollback")["removed"]["attempts"] == 3
    assert command.tables() == before
    assert "no such migration" in command.error("migrate", "--rollback")


@pytest.mark.filterwarnings("ignore:The graph was not updated")
def test_rollback_after_a_dream_takes_its_lessons_and_leaves_others(command, story, memory):
    id = command("migrate", *story.arguments)["id"]
    with memory.run() as run:
        run.item("enable_fips").record(["reboot"], passed=True)
    memory.dream(graph=False)
    assert memory.recall("restrict dmesg").lessons
    command("migrate", "--rollback", "--id", id)
    assert standing(command) == [("enable_fips", ["reboot"], True)]
    assert "sysctl" not in json.dumps(command.tables()) and "the profile" not in json.dumps(command.tables())
    with memory.run() as run:
        assert run.item("enable_fips").recall().lessons[0].procedure == ["reboot"]


@pytest.mark.parametrize("first", ["database", "logs"])
@pytest.mark.parametrize("then", ["the other", "both"])
def test_files_that_come_apart_count_no_attempt_twice(command, story, first, then):
    one, other = [(story.path,), ("--logs", story.logs)][:: 1 if first == "database" else -1]
    earlier = command("migrate", *one)["id"]
    before = standing(command)
    later = command("migrate", *(story.arguments if then == "both" else other))
    assert later["verified"] and len(command.sql("SELECT id FROM runs")) == 1
    assert [(bool(actions), passed) for _, actions, passed in standing(command)] == [
        (True, False),
        (True, True),
        (True, False),
    ]
    assert "Roll it back first" in command.error("migrate", "--rollback", "--id", earlier)
    command("migrate", "--rollback", "--id", later["id"])
    assert standing(command) == before


def test_unreadable_rows_are_set_aside(command, story):
    story.database.executescript(
        """UPDATE attempts SET attempt_num = 'two' WHERE id = 2;
           UPDATE lessons SET created_at = 'soon' WHERE id = 1;
           INSERT INTO work_items (run_id, item_id, outcome) VALUES ('no-such-run', 'orphan', 'completed')"""
    )
    log = next(story.logs.iterdir())
    log.write_text(f"Log of Sunday\n{log.read_text()}[]\n")
    report = command("migrate", *story.arguments)
    assert report["verified"] and report["set_aside"] == 4 and command.attempts(item="orphan")[0].passed
    rows = sum(report["source"].values()) + report["logs"]["lines"]
    assert command.sql("SELECT count(*) AS n, count(*) FILTER (WHERE kind = 'set_aside') FROM events") == [
        (rows, 4)
    ]


def test_a_file_that_is_no_database(command, write):
    assert "cannot be read as a gemma-forge database" in command.error("migrate", write("a.db", "text" * 99))


def test_only_one_skill_of_a_shared_database_comes_in(command, story):
    run = story.run("other", timedelta(days=1), skill="cve-response")
    run.rule("CVE-1")
    run.attempt("dnf upgrade", True)
    run.end_rule(True)
    run.end()
    assert "cve-response, stig-rhel9" in command.error("migrate", *story.arguments)
    assert command("migrate", *story.arguments, "--source-skill", "stig-rhel9")["verified"]
    assert len(command.attempts()) == 3 and "CVE-1" not in json.dumps(command.tables())


def test_the_oldest_logs_have_no_attempt_start(command, history):
    run = history.run()
    for script, passed in (("one", False), ("two", True)):
        run.apply(script)
        run.event("evaluation", passed=passed, health="HEALTHY")
        run.event("remediated" if passed else "revert", rule_id="a")
    run.end()
    command("import", "-", stdin=run.path.read_bytes())
    assert [(item, actions[0]["command"], passed) for item, actions, passed in standing(command)] == [
        ("a", "one", False),
        ("a", "two", True),
    ]


def test_the_newest_logs_have_tips_and_deferred_verdicts(command, history):
    run = history.run()
    run.rule("a")
    run.attempt("dnf upgrade", False, failure_mode="needs_reboot")
    run.event("tip_added", rule_id="a", tip_id=4, text="Reboot after a kernel update.", source_run_id="pg-1")
    run.event("rule_complete", rule_id="a", outcome="deferred")
    run.rule("b")
    run.start_attempt()
    run.event("prompt_assembled", "worker", rule_id="b", v2_tips_loaded=[{"tip_id": 4}, {"tip_id": 5}])
    run.event("post_deferred_evaluation", rule_id="a", passed=True)
    run.end()
    command("import", history.logs)
    first = command.attempts()[0]
    assert first.passed and first.reflections == ["Reboot after a kernel update."]
    assert command.sql("SELECT shown FROM attempts ORDER BY at")[1] == (
        [advice_id(first.reflections[0], None)],
    )


@pytest.mark.filterwarnings("ignore:The graph was not updated")
@pytest.mark.parametrize("subject", ["item", "lesson"])
def test_forget_reaches_events_and_set_aside_rows(command, story, memory, subject):
    with next(story.logs.iterdir()).open("a") as log:
        log.write(f'{{"rule_id": "restrict_dmesg", "text": "{LESSON}{os.linesep}')
    command("migrate", *story.arguments)
    memory.dream(graph=False)
    for number in range(100):
        memory.attempt(command.attempts(item="restrict_dmesg")[0].id).reflect(
            f"{number} more things to erase"
        )
    named = "restrict_dmesg" if subject == "item" else memory.recall("restrict dmesg").lessons[0].id
    memory.forget(**{subject: named})
    left = json.dumps(command.tables())
    assert "sysctl.d" not in left and "fips-mode-setup" in json.dumps(command.sql("SELECT data FROM events"))
    assert subject == "lesson" or "dmesg" not in left
