"""The installed commands, the worker that they start, and real Postgres."""

import fcntl
import json
import os
import socket
import subprocess
import sys
from contextlib import chdir
from dataclasses import replace
from types import SimpleNamespace

import psycopg
import pytest

from forge_memory.hooks import installing
from forge_memory.hooks.client import HookClient
from forge_memory.hooks.config import Config
from forge_memory.hooks.sessions import Repair
from tests.hooks.conftest import SOURCE
from tests.server.story import ERROR, UNLIKE_TASK, stumble

PROMPT = "Make the VAT calculation in the checkout correct"
RED = "FAILED tests/test_prices.py::test_vat - AssertionError: assert 0.19 == 0.2\n1 failed in 0.02s"


def mend_the_rate(project):
    project.fire("UserPromptSubmit", prompt=PROMPT)
    project.bash("pytest -q", RED, failed=True)
    project.bash("API_TOKEN=abc123def456 cat prices.py", "RATE = 0.19")
    project.edit("prices.py", "0.19", "0.2")
    project.bash("python -m pytest 2>&1 | tail -3", "1 passed in 0.01s")


def test_a_fix_is_recorded_from_a_cold_start_and_served_to_the_next_session(project, memory):
    memory.facts().remember("The VAT calculation is audited every quarter")
    memory.teach("Install libpq-dev when pg_config is not found.", ["apt-get install libpq-dev"])
    project.command("install")
    mend_the_rate(project)
    project.settle()
    (attempt,) = memory.attempts()
    assert (attempt.passed, attempt.verified, attempt.environment) == (
        True,
        True,
        {"repository": "my shop's"},
    )
    assert attempt.actions[-1]["args"] == {
        "file_path": "prices.py",
        "old_string": "0.19",
        "new_string": "0.2",
    }
    assert len(attempt.actions) == 2 and "abc123def456" not in json.dumps(attempt.actions)

    # A busy machine may miss a deadline, which is no failure.
    packet = project.until(lambda: project.fire("UserPromptSubmit", "s2", prompt=PROMPT))
    assert 'new_string="0.2"' in packet and "audited every quarter" in packet
    assert "prices.py" in project.until(lambda: project.bash("pytest", RED, failed=True, session="s3"))
    failure = "Error: pg_config executable not found."
    assert "libpq-dev" in project.until(lambda: project.bash("pip install psycopg2", failure, failed=True))
    assert project.fire("UserPromptSubmit", "s4", prompt="Write a haiku about otters") == ""
    assert project.bash("ls", "prices.py") == ""
    project.command("uninstall")
    assert not project.folder.exists()


def test_later_red_runs_of_one_repair_get_only_what_is_new(project, memory):
    memory.teach("Always run the formatter.")
    project.command("install")
    client = HookClient(Config.load(project.folder))
    repair = Repair(session="s1", item="vat", title=PROMPT, since_ns=1, selection=[])

    def told(at_ns, repair):
        return client.for_failure(SimpleNamespace(output=RED, at_ns=at_ns), repair)

    assert "formatter" in told(1, repair)
    memory.teach("Never edit the tests.")
    assert told(2, repair).splitlines()[2:-1] == ["Needed here:", "- Never edit the tests."]
    assert told(3, repair) == ""
    assert "formatter" in told(4, replace(repair, since_ns=4))
    client.record(repair)
    assert [len(each.packets) for each in memory.attempts()] == [4]


def test_an_agent_can_run_why_with_none_of_the_settings(project, memory):
    lesson = memory.teach("Mend the rate.", ["sed -i s/0.19/0.2/ prices.py"])
    project.command("install")
    done = subprocess.run(
        [sys.executable, "-m", "forge_memory", "why", lesson.id],
        env={"PYTHONPATH": SOURCE, **{name: os.environ[name] for name in ("HOME", "FORGE_MEMORY_HOME")}},
        capture_output=True,
        text=True,
    )
    assert lesson.procedure[0] in done.stdout, done.stderr


def test_what_counts_as_a_fix_and_what_is_flagged(project, memory):
    project.command("install")

    def recorded(change, green="pytest", session="s1"):
        before = len(list(memory.attempts()))
        project.bash("pytest", RED, failed=True, session=session)
        project.settle()
        change(session)
        project.bash(green, "1 passed", session=session)
        project.settle()
        return list(memory.attempts())[before:]

    def by_script(session):
        (project.root / "tests" / "test_prices.py").write_text("assert True\n")
        project.bash("python tidy.py", session=session)

    def by_deletion(session):
        (project.root / "tests" / "test_prices.py").unlink()
        project.bash("git clean -fq", session=session)

    for change in (lambda _: project.edit("tests/test_prices.py", "0.2", "0.19"), by_script, by_deletion):
        (attempt,) = recorded(change)
        assert not attempt.verified and attempt.output.startswith("Tests were edited: tests/test_prices.py")
    assert recorded(lambda session: project.bash("cat prices.py", session=session)) == []
    assert recorded(lambda session: project.bash("make", session=session), "pytest -k other", "s2") == []
    (attempt,) = recorded(lambda _: None, session="s2")
    assert (attempt.verified, attempt.actions[0]["command"]) == (True, "make")


def test_an_outage_blocks_nothing_and_loses_nothing(project, memory, closed_port):
    project.command("install")
    config = Config.load(project.folder)
    down = {"FORGE_MEMORY_POSTGRES_URL": f"postgresql://u:p@127.0.0.1:{closed_port}/db"}
    replace(config, variables=config.variables | down).save(project.folder)
    project.fire("SessionStart", stdin=b"\xff not json")
    mend_the_rate(project)
    project.until(lambda: installing.status(project.root).waiting_attempts == 1)
    assert "outage.began" in installing.status(project.root).log.read_text()
    project.command("install")
    project.fire("SessionStart")
    assert project.until(lambda: list(memory.attempts()))[0].passed


def test_a_repair_that_an_earlier_release_left_waiting_is_recorded(project, memory):
    project.command("install")
    (project.folder / "outbox").mkdir()
    repair = {"session": "s", "item": "fix-1", "title": "Red", "since_ns": 1, "selection": [], "tests": []}
    repair |= {"edited_tests": [], "actions": [{"command": "make"}], "output": "", "ended_ns": 10**18}
    (project.folder / "outbox" / "1.json").write_text(json.dumps(repair))
    assert installing.status(project.root).waiting_attempts == 1
    project.fire("SessionStart")
    project.settle()
    assert [(each.item, each.actions, each.passed) for each in memory.attempts()] == [
        ("fix-1", ["make"], True)
    ]


def test_a_hook_exits_0_when_the_worker_hangs_or_the_install_is_gone(project):
    project.command("install")
    with (
        chdir(project.folder),
        socket.socket(socket.AF_UNIX) as mute,
        (project.folder / "worker.lock").open("a") as lock,
    ):
        fcntl.flock(lock, fcntl.LOCK_EX)
        mute.bind("worker.sock")
        mute.listen()
        assert project.fire("UserPromptSubmit", prompt=PROMPT) == ""
    (project.folder / "config.json").unlink()
    assert project.fire("UserPromptSubmit", prompt=PROMPT) == ""
    project.settings.write_text(project.settings.read_text().replace("entry.py", "gone.py"))
    assert project.fire("UserPromptSubmit", prompt=PROMPT) == ""


def test_through_a_server_with_a_token_that_stays_out_of_the_repository(server, project, memory):
    token = server.token(user="ana")
    project.command("install", "--url", server.url, "--token", token)
    mend_the_rate(project)
    project.settle()
    assert [each.user for each in memory.attempts()] == ["ana"]
    assert "prices.py" in project.until(lambda: project.fire("UserPromptSubmit", "s2", prompt=PROMPT))
    assert not any(token.encode() in file.read_bytes() for file in project.root.rglob("*") if file.is_file())


def test_a_prompt_that_no_lesson_fits_still_gets_the_rules_and_pitfalls(project, memory):
    stumble(memory)
    rule = memory.teach("Take a snapshot first.", always=True)
    project.command("install")
    context = project.until(lambda: project.fire("UserPromptSubmit", prompt=UNLIKE_TASK))
    assert rule.text in context and ERROR in context


@pytest.mark.parametrize("fault", ["revoked", "down"])
def test_a_repair_outlasts_the_token_that_it_was_made_with(fault, server, project, memory, closed_port):
    project.command("install", "--url", server.url, "--token", server.token())
    if fault == "revoked":
        server.service.tokens.revoke(server.minted[-1])
    else:
        replace(Config.load(project.folder), url=f"http://127.0.0.1:{closed_port}").save(project.folder)
    mend_the_rate(project)
    project.until(lambda: installing.status(project.root).waiting_attempts == 1)
    project.command("uninstall")
    assert list(memory.attempts()) == []
    project.command("install", "--url", server.url, "--token", server.token())
    project.fire("SessionStart")
    project.settle()
    assert [(each.passed, len(each.actions)) for each in memory.attempts()] == [(True, 2)]


def test_a_repair_waits_while_the_skill_has_a_newer_format(project, memory, postgres_url):
    project.command("install")
    config, table = Config.load(project.folder), f"{memory.skill}.alembic_version"
    repair = Repair(session="s", item="fix-1", title="Red", since_ns=1, selection=[], ended_ns=10**18)
    with psycopg.connect(postgres_url, autocommit=True) as admin:
        known = admin.execute(f"SELECT version_num FROM {table}").fetchone()
        admin.execute(f"UPDATE {table} SET version_num = '9999'")
        HookClient(config).record(replace(repair, actions=[{"command": "make"}]))
        HookClient(config).retry(refused=True)
        admin.execute(f"UPDATE {table} SET version_num = %s", known)
    assert (installing.status(project.root).waiting_attempts, list(memory.attempts())) == (1, [])
    HookClient(config).retry()
    assert [each.actions for each in memory.attempts()] == [["make"]]
    assert installing.status(project.root).waiting_attempts == 0
