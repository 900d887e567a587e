import json
from collections import defaultdict
from contextlib import closing

import pytest

from forge_memory import Memory
from forge_memory.cli.main import cli
from forge_memory.postgres.skills import drop_skill
from tests.compatibility import interface, json_fields
from tests.importers.conftest import History
from tests.outage.conftest import going_on, home, line, plain  # noqa: F401
from tests.postgres.helpers import command


@pytest.fixture
def ask():
    """Runs a command with --json. When the test ends, all that each command printed is checked."""
    answers = defaultdict(list)

    def asking(name, *arguments, exit_code=0):
        answers[name].append(command(*name.split(), *arguments, "--json", exit_code=exit_code))
        return answers[name][-1]

    yield asking
    for name, printed in answers.items():
        json_fields.assert_fields_kept(name, *printed)


def test_every_command_that_prints_json_has_its_fields_pinned():
    prefix, suffix = "command forge-memory ", ": takes --json alone"
    names = {text[len(prefix) : -len(suffix)] for text in interface.commands(cli) if text.endswith(suffix)}
    assert names == {text.partition(": ")[0] for text in json_fields.pinned()}


def test_a_field_that_went_is_noticed(monkeypatch):
    monkeypatch.delenv("FORGE_MEMORY_TEST_PIN", raising=False)
    with pytest.raises(AssertionError, match=r"report: \$\.served"):
        json_fields.assert_fields_kept("report", {"helped": {}})


def test_commands_on_lessons(graph_skill, ask, tmp_path, monkeypatch):
    monkeypatch.setenv("FORGE_MEMORY_SKILL", graph_skill)
    ask("skill create", graph_skill)
    ask("skill options", graph_skill)
    failed = {"command": "systemctl start ntpd", "ok": False, "output": "Error: Unit ntpd.service not found."}
    fixed = {"command": "systemctl start chronyd", "ok": True}
    attempts = [
        {"item": item, "title": f"Start {item}", "environment": {"os": "rocky"}, **outcome}
        for item in ("time sync", "the clock daemon", "leap seconds")
        for outcome in ({"actions": [failed], "passed": False}, {"actions": [failed, fixed], "passed": True})
    ]
    attempts.append({"id": "late", "item": "disk", "actions": ["df"]})
    (tmp_path / "attempts.jsonl").write_text("\n".join([*map(json.dumps, attempts), "{}"]))
    (tmp_path / "verdicts.jsonl").write_text('{"attempt": "late", "passed": false}\n{}')
    ask("import", tmp_path / "attempts.jsonl", exit_code=1)
    ask("verdicts", tmp_path / "verdicts.jsonl", exit_code=1)
    ask("dream", "--dry-run")
    dream = Memory(graph_skill).dream().id
    ask("teach", "Always check the mounts", "--step", "findmnt")
    packet = ask("recall", "Start time sync")
    lesson = packet["lessons"][0]["id"]
    ask("why", packet["id"])
    ask("why", lesson)
    ask("search", "time sync")
    ask("cypher", "RETURN 1 AS one")
    ask("report")
    ask("publish", lesson)
    ask("published", "--from", graph_skill)
    ask("dreams list")
    for verb in ("show", "revert", "release"):
        ask(f"dreams {verb}", dream)
    ask("forget", "--item", "disk")
    ask("mask")
    ask("verify")
    ask("repair")
    ask("export", tmp_path / "export.jsonl")
    for run, passed in (("monday", True), ("tuesday", False)):
        Memory(graph_skill).run({"day": run}, id=run).item("mail").record(["mailq"], passed)
    ask("compare", "monday", "tuesday")
    ask("ask", f"Explain {lesson}")
    ask("learn", tmp_path / "attempts.jsonl", exit_code=1)
    for listing in ("lessons", "runs", "failures", "playbook"):
        ask(listing)


def test_commands_on_facts(skill, ask, tmp_path, monkeypatch):
    monkeypatch.setenv("FORGE_MEMORY_SKILL", skill)
    red = ask("facts remember", "The car is red", "--key", "car")["id"]
    blue = ask("facts correct", red, "The car is blue")["id"]
    tea, milk = (ask("facts remember", text, "--propose")["id"] for text in ("Ana likes tea", "Bo is a vet"))
    ask("facts inbox")
    ask("facts approve", tea)
    ask("facts reject", milk)
    ask("facts link", blue, "causes", tea)
    for verb in ("confirm", "archive", "restore", "why"):
        ask(f"facts {verb}", blue)
    for verb in ("search", "context"):
        ask(f"facts {verb}", "car")
    ask("facts retention", "--state", "rejected", "--days", "30")
    for verb in ("list", "audit", "upkeep"):
        ask(f"facts {verb}")
    ask("facts forget", blue)
    (tmp_path / "facts.csv").write_text("text,key\nThe office is in Oslo,office\n")
    ask("facts rollback", ask("facts import", tmp_path / "facts.csv")["id"])
    (tmp_path / "chat.txt").write_text("Ana: I live in Bergen.\nBo: We decided to use Postgres.\n")
    ask("capture", tmp_path / "chat.txt")


def test_commands_for_operators(graph_skill, ask, tmp_path, postgres_url):
    on, copy = ("--skill", graph_skill), f"{graph_skill}_copy"
    history = History(tmp_path)
    with closing(history.database):
        run = history.run()
        run.rule("restrict_dmesg")
        run.attempt("sysctl -w dmesg=1", True)
        run.end_rule(True)
        run.end()
    ask("migrate", *history.arguments, *on)
    ask("migrate", *history.arguments, *on, "--rollback", "--dry-run")
    for name in ("skill list", "env", "status"):
        ask(name)
    ask("doctor", exit_code=None)  # It also judges the skills of other tests.
    ask("metrics", *on)
    token = ask("token create", *on)["id"]
    ask("token list")
    ask("token link", token)
    command("token", "revoke", token)
    ask("upgrade", *on)
    ask("reembed", *on, "--dry-run")
    ask("backup", tmp_path / "backups", *on)
    try:
        ask("restore", tmp_path / "backups", *on, "--as", copy, "--dry-run")
    finally:
        drop_skill(postgres_url, copy, missing_ok=True)


def test_commands_on_the_spool(going_on, line, skill, ask):  # noqa: F811
    line.become("refusing")
    with going_on() as memory:
        memory.run().item("disk").record("df")
    ask("spool list")
    ask("spool show")
    line.become("open")
    ask("spool replay")
