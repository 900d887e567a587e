"""One test for each known trap in gemma-forge's files."""

import json
import shutil
from contextlib import closing
from datetime import timedelta

from benchmarks.migration.writer import RunWriter, open_database


def verdicts(command):
    return [(each.item, each.passed, each.verified) for each in command.attempts()]


def win(run, rule, script="sysctl -w a=1", category="kernel"):
    run.rule(rule, category)
    run.attempt(script, True)
    run.end_rule(True)


def test_01_false_passes_are_kept_as_unverified(command, history):
    run = history.run()
    win(run, "sound")
    win(run, "sudo_nopasswd")
    run.rule("sick")
    run.attempt("systemctl stop nginx", True, health="UNHEALTHY: nginx=down")
    run.rule("unapplied")
    run.start_attempt()
    run.apply(
        "sed -i s/a/b/ /nowhere", "APPLY_FAILED: Set it\nExit code: 2\nStderr: sed: can't read /nowhere"
    )
    run.evaluate(True)
    run.end()
    command("migrate", *history.arguments)
    suspects = [(rule, True, False) for rule in ("sudo_nopasswd", "sick", "unapplied")]
    assert verdicts(command) == [("sound", True, True), *suspects]
    assert command.attempts(item="unapplied")[0].actions[0]["ok"] is False


def test_02_false_failures_are_unverified_and_keep_the_scanners_error(command, history):
    run = history.run()
    run.rule("a")
    run.attempt("one", False)
    run.attempt("two", False, rule_check="RULE_CHECK: a = UNKNOWN\nOutput: cannot open Packages database")
    run.attempt("three", False, health="", health_ok=False)
    run.attempt("four", False, rule_check="RULE_CHECK: a = PASS", rule_ok=True, journal_clean=False)
    run.end()
    command("migrate", *history.arguments)
    assert [each[1:] for each in verdicts(command)] == [(False, True), *[(False, False)] * 3]
    assert "cannot open Packages database" in command.attempts()[1].output


def test_03_a_run_only_in_the_wal_is_read_and_no_file_changes(command, history, tmp_path):
    history.database.executescript("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0")
    run = history.run()
    win(run, "a")
    run.stop()
    killed = tmp_path / "killed"
    killed.mkdir()
    for name in ("stig.db", "stig.db-wal"):
        shutil.copy(tmp_path / name, killed)
    before = {path: path.read_bytes() for path in killed.iterdir()}
    assert run.id.encode() not in before[killed / "stig.db"]
    assert command("migrate", killed / "stig.db")["source"] == {
        "runs": 1,
        "work_items": 1,
        "attempts": 0,
        "lessons": 0,
    }
    assert {path: path.read_bytes() for path in killed.iterdir()} == before


def test_04_attempts_are_counted_by_their_starts(command, history):
    run = history.run()
    run.rule("a")
    run.attempt("one", False, "Use a file.")
    run.attempt("two", False)
    run.end_rule(False, uncounted=1)
    run.end()
    command("migrate", *history.arguments)
    assert [each.reflections for each in command.attempts()] == [["Use a file."], []]


def test_05_nul_and_escape(command, history):
    run = history.run()
    run.rule("a")
    run.attempt("printf 'a\0b'", False, "Mind \0 bytes.", rule_check="\x1b[31mFAIL\x1b[0m \0")
    run.end_rule(False)
    run.end("x\0y")
    assert command("migrate", *history.arguments)["verified"]
    (attempt,) = command.attempts()
    assert (attempt.actions[0]["command"], attempt.reflections) == (
        "printf 'a\ufffdb'",
        ["Mind \ufffd bytes."],
    )
    assert attempt.output.endswith("\nFAIL \ufffd")


def test_06_nan_and_infinity(command, history):
    run = history.run()
    run.event("iteration_start", rules_per_hour=float("nan"), nodes=[{"left": float("-inf")}])
    history.database.execute("""UPDATE runs SET config = '{"limit": Infinity}'""")
    run.end()
    assert command("migrate", *history.arguments)["set_aside"] == 0
    assert command.sql("SELECT data->>'rules_per_hour' FROM events WHERE kind = 'iteration_start'") == [
        ("nan",)
    ]
    assert command.sql("SELECT data->'config' FROM events WHERE kind = 'store_runs'") == [({"limit": "inf"},)]


def test_07_a_killed_run(command, history):
    run = history.run()
    run.rule("a")
    run.attempt("one", False, "Use a file.")
    run.start_attempt()
    run.apply("two")
    run.stop('{"timestamp": "2026-04-12T18:0')
    report = command("migrate", *history.arguments)
    assert report["verified"] and report["problems"][0]["line"] == run.events + 1
    assert [each.passed for each in command.attempts()] == [False, None]
    assert command.sql("SELECT ended_at FROM runs") == [(None,)]
    ((aside,),) = command.sql("SELECT data FROM events WHERE kind = 'set_aside'")
    assert aside["text"] == '{"timestamp": "2026-04-12T18:0' and "not JSON" in aside["reason"]


def test_08_two_runs_in_one_log(command, history):
    history.run("empty").stop()
    history.database.execute("DELETE FROM runs")
    run = history.run("real", timedelta(milliseconds=600))
    win(run, "a")
    run.end()
    assert len(list(history.logs.iterdir())) == 1
    runs = command("migrate", *history.arguments)["runs"]
    assert [(each["id"], each["attempts"]) for each in runs] == [("20260412-180000", 0), ("real", 1)]


def test_09_bans_are_dead_ends_or_events_and_never_attempts(command, history):
    for day in range(2):
        run = history.run(f"run{day}", timedelta(days=day))
        run.rule("a")
        run.attempt("one", False)
        run.event("ban_added", "reflector", rule_id="a", attempt=1, pattern="`rm -rf ([`")
        run.end("`rm -rf ([`", "`rm -rf ([`", "inherited")
    report = command("migrate", *history.arguments)
    assert report["duplicates"]["bans"] == 4 and [each.item for each in command.attempts()] == ["a", "a"]
    with command.memory.run() as later:
        assert {each.action for each in later.item("a").recall().dead_ends} == {"one", "rm -rf (["}
    assert command.sql("SELECT count(*) FROM events WHERE data->>'banned_pattern' = 'inherited'") == [(2,)]


def test_10_duplicates_merge_and_conflicts_are_kept(command, history, tmp_path):
    run = history.run()
    run.rule("a")
    run.attempt("one", False, "Use a file.")
    run.end_rule(False)
    run.lesson("Use a file.", category="audit")
    run.end()
    renamed = shutil.copy(history.path, tmp_path / "renamed.db")
    with closing(open_database(renamed)) as database:
        database.execute("UPDATE lessons SET weight = 0.9 WHERE id = 1")
        database.execute("DELETE FROM attempts")
        later = RunWriter(database, history.logs, "later", history.start + timedelta(days=1))
        later.rule("b")
        later.attempt("two", False, "Reload the service.")
        later.end()
    report = command("migrate", renamed, *history.arguments)
    assert report["verified"] and report["source"] == {
        "runs": 3,
        "work_items": 2,
        "attempts": 2,
        "lessons": 4,
    }
    assert (report["duplicates"]["rows"], report["conflicts_kept"]) == (3, 1)
    assert [each.reflections for each in command.attempts()] == [["Use a file."], ["Reload the service."]]


def test_11_a_rule_that_changes_category_is_one_item_in_the_latest(command, history):
    for day, category in ((1, "audit"), (0, "mount")):
        run = history.run(f"run{day}", timedelta(days=day))
        win(run, "var_log_audit_nodev", category=category)
        run.end()
    command("migrate", *history.arguments)
    assert command.sql("SELECT id, category FROM items") == [("var_log_audit_nodev", "audit")]


def test_12_old_weights_give_no_confidence(command, history):
    run = history.run()
    run.lesson("Restart auditd after editing its rules.", weight=1.0, success_count=90, source_item_id=None)
    run.lesson("Reload nginx after editing its sites.", weight=0.0, failure_count=90, source_run_id=None)
    run.end()
    command("migrate", *history.arguments)
    command.memory.dream(graph=False)
    texts = ("Restart auditd after editing its rules.", "Reload nginx after editing its sites.")
    lucky, unlucky = (command.memory.recall(text).lessons[0] for text in texts)
    assert (lucky.text, unlucky.text) == texts and lucky.kind == "imported"
    assert lucky.confidence == unlucky.confidence < 0.4


def test_13_odd_calls(command, history):
    run = history.run()
    run.rule("a")
    run.start_attempt()
    run.evaluate(False)
    run.start_attempt()
    run.event("tool_call", "architect", tool="run_stig_scan", args={})
    run.event("tool_result", "architect", tool="run_stig_scan", result="{'result': '3 rules fail'}")
    run.event("tool_call", "worker", tool="apply_fix", args={"raw": "{fix"})
    run.event("tool_result", "worker", tool="apply_fix", result="{'error': 'Missing\\nfix_scr")
    run.event("tool_call", "worker", tool="apply_fix", args={"fix_script": 7})
    run.event("tool_call", "worker", tool="apply_fix", args={"fix_script": "x" * 200})
    run.evaluate(False)
    run.end()
    command("migrate", *history.arguments)
    assert [each.actions for each in command.attempts()] == [
        [],
        [
            {"tool": "apply_fix", "args": {"raw": "{fix"}, "ok": False, "output": "Missing\nfix_scr"},
            {"tool": "apply_fix", "args": {"fix_script": 7}},
            "x" * 200 + " [CUT]",
        ],
    ]


def test_14_lesson_texts(command, history):
    run = history.run()
    run.rule("advised")
    run.start_attempt()
    run.evaluate(False)
    long = "Always write the setting to a file" + ", and reload it" * 15
    run.reflect(f"**LESSON:** {'Much prose. ' * 38}\n**DISTILLED:** **{long}**", f"** {long}")
    run.attempt("fix", True)
    run.end_rule(True)
    run.rule("blamed")
    run.attempt("bad", False, "Editing the file failed.")
    run.attempt("good", True)
    run.end_rule(True)
    run.end()
    command("migrate", *history.arguments)
    assert [each.reflections for each in command.attempts()] == [[], [long], ["Editing the file failed."], []]


def test_15_secrets_are_masked_everywhere_and_nothing_runs(command, history, tmp_path):
    run = history.run()
    run.rule("a")
    script = f"touch {tmp_path}/ran; export API_KEY=hunter2hunter2"
    run.attempt(script, False, "Use password=hunter2hunter2 next.")
    run.start_attempt()
    run.event("tool_call", "worker", tool="apply_fix", args={"fix_script": "true"})
    run.event("tool_result", "worker", tool="apply_fix", result=f"{{'result': open('{tmp_path}/ran', 'w')}}")
    run.end_rule(False)
    run.stop('{"data": "token=hunter2hunter2')
    assert command("migrate", *history.arguments)["verified"]
    assert "hunter2" not in json.dumps(command.tables()) and not (tmp_path / "ran").exists()


def test_16_completed_and_remediated_are_one_pass(command, other_command, history):
    run = history.run()
    win(run, "a")
    run.end()
    command("migrate", *history.arguments)
    other_command("migrate", history.path)
    assert verdicts(command) == verdicts(other_command) == [("a", True, True)]
