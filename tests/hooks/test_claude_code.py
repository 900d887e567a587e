"""Claude Code itself, with the hooks installed and a scripted model."""

import json
import os

import pytest
from click.testing import CliRunner

from forge_memory.cli.main import cli
from forge_memory.hooks import installing
from tests.hooks.conftest import git
from tests.hooks.scripted_claude import run_claude

PROGRAM = os.environ.get("FORGE_MEMORY_TEST_CLAUDE")
pytestmark = pytest.mark.skipif(not PROGRAM, reason="set FORGE_MEMORY_TEST_CLAUDE to Claude Code's program")

PROMPT = "Make the VAT calculation in the checkout correct"
CHECK = """#!/bin/sh
seq "${LINES_OF_LOG:-1}"
grep -q 'RATE = 0.2$' prices.py && echo '1 passed in 0.01s' && exit
printf 'FAILED tests/test_prices.py::test_vat - AssertionError: wrong rate\\n1 failed in 0.01s\\n'
exit 1
"""


def bash(command, **more):
    return "Bash", {"command": command, **more}


def test_a_session_in_a_worktree_with_a_subagent_and_long_output(project, memory, tmp_path):
    (project.root / "check").write_text(CHECK)
    (project.root / "check").chmod(0o755)
    git(project.root, "add", ".")
    git(project.root, "commit", "-m", "Start")
    project.command("install", "--test-command", "./check")
    file = str(project.root / ".claude/worktrees/fox/prices.py")
    helper = {"description": "Docs", "prompt": "Tidy the manual", "subagent_type": "general-purpose"}
    script = [
        bash("true", run_in_background=True),
        bash("sleep 1"),
        bash("./check"),
        ("Read", {"file_path": file}),
        ("Edit", {"file_path": file, "old_string": "0.19", "new_string": "0.3"}),
        bash("./check && git diff --stat"),
        ("Agent", helper | {"isolation": "worktree"}),
        bash("sleep 3"),
        ("Edit", {"file_path": file, "old_string": "0.3", "new_string": "0.2"}),
        bash("LINES_OF_LOG=20000 ./check | cat"),
    ]
    aside = [bash("sed -i s/0.19/0.2/ prices.py"), bash("./check")]
    run_claude(
        PROGRAM, project.root, tmp_path, {PROMPT: script, helper["prompt"]: aside}, "--worktree", "fox"
    )
    project.settle()
    (attempt,) = (each for each in memory.attempts() if each.passed)
    edits = [each["args"] for each in attempt.actions if "args" in each]
    assert [(each["file_path"], each["new_string"]) for each in edits] == [
        ("prices.py", "0.3"),
        ("prices.py", "0.2"),
    ]
    assert attempt.verified and "sed" not in json.dumps(attempt.actions) and "1 passed" in attempt.output
    assert "new_string" in json.dumps(
        run_claude(PROGRAM, project.root, tmp_path, {PROMPT: []})[-1]["messages"]
    )
    sessions = "".join(each.read_text() for each in (project.folder / "sessions").iterdir())
    assert PROMPT in sessions and "task-notification" not in sessions


def test_work_with_no_tests_is_learned_once_and_briefed_again_after_a_compaction(project, memory, tmp_path):
    (project.root / "shop.db").write_bytes(bytes(range(256)))
    project.command("install")
    helper = {"description": "Look", "prompt": "List the tests", "subagent_type": "general-purpose"}

    def run(scripts, *flags):
        """What the model was last sent, for each agent."""
        requests = run_claude(PROGRAM, project.root, tmp_path, scripts, *flags)
        sent = [json.dumps(each["messages"]) for each in requests if each.get("tools")]
        return [next((each for each in reversed(sent) if prompt in each), "") for prompt in scripts]

    work = [("Read", {"file_path": str(project.root / "shop.db")}), bash("sh5 -c ls"), bash("sh -c ls")]
    run({"Count the orders": work})
    run({"Why is the report empty?": [*work, ("Agent", helper)], helper["prompt"]: [bash("ls tests")]})
    project.until(lambda: not installing.status(project.root).waiting_sessions)
    titles = ["Count the orders", "List the tests", "Why is the report empty?"]
    assert sorted((each.title, each.passed) for each in memory.attempts()) == [
        (each, None) for each in titles
    ]
    imported = CliRunner().invoke(cli, ["import", str(tmp_path / ".claude/projects"), "--json"])
    assert json.loads(imported.stdout)["added"]["attempts"] == 0

    project.until(lambda: len(memory.recall("Translate the banner").pitfalls) == 2)
    told = "sh5: command not found"
    requests = run_claude(
        PROGRAM, project.root, tmp_path, {"Translate the banner": [("Agent", helper)], helper["prompt"]: []}
    )
    sent = {
        json.dumps(each["messages"][0]): json.dumps(each["messages"])
        for each in requests
        if each.get("tools")
    }
    assert [(each.count(told), each.count("binary files")) for each in sent.values()] == [(1, 1), (1, 1)]
    assert run({"Now the footer": []}, "--continue")[0].count(told) == 1
    run({"/compact": []}, "--continue")
    (after,) = run({"And the header": []}, "--continue")
    assert after.count(told) == 1 and "Now the footer" not in after
