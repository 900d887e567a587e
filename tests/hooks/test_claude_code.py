"""Claude Code itself, with the hooks installed and a scripted model."""

import json
import os

import pytest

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
    (attempt,) = memory.attempts()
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
