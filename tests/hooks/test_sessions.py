"""From events, in the shapes that Claude Code 2.1 sends, to finished repairs."""

import json
import shutil
import time
from dataclasses import replace
from pathlib import Path

import pytest

from dream.model import digest
from forge_memory.core.reading.sessions import request_id
from forge_memory.hooks.config import Config
from forge_memory.hooks.events import read_event
from forge_memory.hooks.sessions import Sessions
from forge_memory.hooks.worker import with_suite_run
from tests.hooks.conftest import git

RED = "FAILED tests/test_a.py::test_sum - assert 1 == 2\n1 failed in 0.02s"


class Desk:
    def __init__(self, folder, config):
        self.folder, self.config, self.root, self.repairs = folder, config, Path(config.repository), []
        self.sessions = Sessions(folder, config, self.repairs.append)

    def send(self, name, **fields):
        file = self.folder / f"{time.time_ns()}-1.json"
        given = {"hook_event_name": name, "session_id": "s", "cwd": self.root, **fields}
        file.write_text(json.dumps(given, default=str))
        self.sessions.follow(*with_suite_run(read_event(file, self.config.repository), self.config))

    def bash(self, command, stdout="", response=(), **fields):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        self.send("PostToolUse", tool_response={"stdout": stdout, **dict(response)}, **call, **fields)

    def red(self, command="pytest", error=RED, **fields):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        self.send("PostToolUseFailure", error=f"Exit code 1\n{error}", **call, **fields)

    def green(self, command="pytest", **fields):
        self.bash(command, "1 passed in 0.01s", **fields)

    def edit(self, path, **fields):
        self.send("PostToolUse", tool_name="Edit", tool_input={"file_path": path}, **fields)

    def worktree(self, path):
        git(self.root, "worktree", "add", "--detach", path)
        return (self.root / path).resolve()

    def fixes(self):
        return [[a.get("command") or a["args"]["file_path"] for a in each.actions] for each in self.repairs]


@pytest.fixture
def desk(tmp_path):
    root = tmp_path.resolve() / "shop"
    for file in ("tests/test_a.py", "app/a.py"):
        (root / file).parent.mkdir(parents=True)
        (root / file).write_text("x = 1\n")
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(root, *command)
    (tmp_path / "sessions").mkdir()
    unused = {"test_files": [], "user": None, "environment": {}, "url": None, "token": None, "variables": {}}
    return Desk(tmp_path, Config(repository=str(root), skill="shop", test_command="pytest", **unused))


def test_a_failure_that_claude_code_excuses_is_no_pass(desk):
    excused = {"returnCodeInterpretation": "Files differ"}
    desk.bash("pytest -q && git diff --stat", RED, excused)
    desk.edit("app/wrong.py")
    desk.bash("pytest -q && git diff --stat", RED, excused)
    desk.bash("pytest -q >/dev/null && git diff --stat", "", excused)
    assert desk.repairs == []
    desk.edit("app/a.py")
    desk.bash(
        "pytest -q && grep -r TODO app", "1 passed in 0.01s", {"returnCodeInterpretation": "No matches"}
    )
    assert desk.fixes() == [["app/wrong.py", "app/a.py"]]


def test_long_output_is_judged_by_its_end_and_never_by_its_start(desk):
    start, kept = "3 passed in 0.1s\n" + "log line\n" * 3_000, desk.folder / "output.txt"
    desk.red()
    desk.edit("app/a.py")
    desk.bash("pytest -s | cat", start, {"persistedOutputPath": kept})
    desk.red("pytest -s && git status", f"{start[:99]}\n\n... [20012 characters truncated] ...\n\nlog line")
    kept.write_text(start * 9 + RED)
    desk.bash("pytest -s | cat", start, {"persistedOutputPath": kept})
    assert desk.repairs == []
    kept.write_text("log line\n" * 30_000 + "7 passed in 9.1s\n")
    desk.bash("pytest -s | cat", "log line\n" * 3_000, {"persistedOutputPath": kept})
    assert desk.repairs[0].output.rstrip().endswith("7 passed in 9.1s")


@pytest.mark.parametrize("path", [".claude/worktrees/fox", "../side", "trees/one"])
def test_each_worktree_has_its_own_repair_paths_and_tests(desk, path):
    tree = desk.worktree(path)
    desk.send("UserPromptSubmit", prompt="Fix the sum")
    desk.red()
    desk.red(cwd=tree)
    desk.send("UserPromptSubmit", prompt="<task-notification>\n<task-id>b1</task-id>\n</task-notification>")
    desk.edit(tree / "app/a.py")
    desk.green(f"cd {tree} && pytest")
    desk.red(cwd=tree)
    time.sleep(0.02)  # A file's times come from a coarser clock.
    (tree / "tests/test_a.py").write_text("")
    desk.bash("sed -i d test_a.py", cwd=tree / "tests")
    desk.green(cwd=tree)
    desk.bash("make")
    desk.green()
    assert desk.fixes() == [["app/a.py"], ["sed -i d test_a.py"], ["make"]]
    assert [each.edited_tests for each in desk.repairs] == [[], ["tests/test_a.py"], []]
    assert all(each.title.startswith("Fix the sum | ") for each in desk.repairs)


def test_hooks_in_a_folder_below_the_root_follow_that_folder_in_a_worktree(desk):
    tree = desk.worktree("../side")
    desk = Desk(desk.folder, replace(desk.config, repository=str(desk.root / "app")))
    desk.red(cwd=tree / "app")
    desk.edit(tree / "app/a.py")
    desk.edit(tree / "other/b.py")
    desk.green(cwd=tree / "app")
    assert desk.fixes() == [["a.py"]]


def test_a_fix_in_a_worktree_that_is_gone_is_kept_unverified(desk):
    tree = desk.worktree(".claude/worktrees/agent-1")
    shutil.rmtree(tree)
    desk.red(cwd=tree)
    desk.edit(tree / "app/a.py", cwd=tree)
    desk.green(cwd=tree)
    assert desk.fixes() == [["app/a.py"]] and desk.repairs[0].edited_tests


def test_green_elsewhere_closes_nothing(desk):
    git(desk.folder, "init", "other")
    desk.red()
    desk.edit("app/a.py")
    desk.green("cd ../other && pytest")
    desk.green(cwd=desk.folder / "other")
    desk.green("cd app && pytest", cwd=desk.root / "app")
    desk.green(cwd=desk.root / "app")
    assert desk.repairs == []
    desk.green("cd .. && pytest")
    desk.red("cd app && pytest")
    desk.edit("app/b.py")
    desk.green(cwd=desk.root / "app")
    assert desk.fixes() == [["app/a.py"], ["app/b.py"]]


def test_subagents_are_kept_apart(desk):
    desk.red(agent_id="one")
    desk.red(agent_id="two")
    desk.bash("pip install sphinx", agent_id="docs")
    desk.green(agent_id="docs")
    desk.green()
    for agent in ("one", "two"):
        desk.edit(f"app/{agent}.py", agent_id=agent)
    for agent in ("one", "two"):
        desk.green(agent_id=agent)
    assert desk.fixes() == [["app/one.py"], ["app/two.py"]]


def test_no_command_gets_the_credit_for_another_agents_edit(desk):
    desk.red()
    desk.bash("rm -rf build")
    desk.edit("app/a.py", agent_id="one")
    desk.green()
    assert desk.repairs == []


def test_a_session_that_the_last_release_began_is_finished(desk):
    repair = {"session": "s", "item": "fix-1", "title": "Red", "since_ns": time.time_ns(), "selection": []}
    repair |= {"tests": [], "edited_tests": [], "actions": [{"command": "make"}], "output": "", "ended_ns": 0}
    file = desk.folder / "sessions" / f"{digest('s')}.json"
    file.write_text(json.dumps({"prompt": "Fix it", "repair": repair}))
    desk.green()
    assert desk.fixes() == [["make"]]
    assert json.loads(file.read_text())["recorded"] == ["fix-1", desk.repairs[0].attempt]
    desk.send("UserPromptSubmit", prompt="Next")
    assert json.loads(file.read_text()) == {
        "prompt": "Next",
        "repair": None,
        "recorded": [request_id("s", "Next")],
    }
