"""A scratch repository and home, and the hooks run as Claude Code runs them."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from forge_memory.cli.main import cli
from forge_memory.hooks import installing
from forge_memory.hooks.config import folder_for
from tests.conftest import TEST_HOME
from tests.server.conftest import server  # noqa: F401

SOURCE = str(Path(__file__).parents[2])
"""So that the worker runs this checkout's code, whichever is installed."""


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *map(str, arguments)], cwd=folder, check=True, capture_output=True)


class Project:
    def __init__(self, root):
        self.root, self.folder = root, folder_for(root)
        self.settings = root / ".claude" / "settings.local.json"

    def command(self, *arguments):
        return CliRunner().invoke(cli, ["hooks", *arguments], catch_exceptions=False)

    def fire(self, event, session="s1", stdin=None, **fields):
        """The context that the installed hook adds, if any."""
        (hook,) = json.loads(self.settings.read_bytes())["hooks"][event][-1]["hooks"]
        payload = {"session_id": session, "cwd": str(self.root), "hook_event_name": event, **fields}
        done = subprocess.run(
            ["sh", "-c", hook["command"]],
            input=stdin or json.dumps(payload).encode(),
            capture_output=True,
            env={"PATH": os.defpath, "HOME": os.environ["HOME"], "PYTHONPATH": SOURCE},
            timeout=60,
        )
        assert (done.returncode, done.stderr) == (0, b"")
        if not done.stdout:
            return ""
        answer = json.loads(done.stdout)["hookSpecificOutput"]
        assert answer["hookEventName"] == event
        return answer["additionalContext"]

    def bash(self, command, output="", *, failed=False, **fields):
        call = {"tool_name": "Bash", "tool_input": {"command": command}, **fields}
        if failed:
            return self.fire("PostToolUseFailure", error=f"Exit code 1\n{output}", **call)
        return self.fire("PostToolUse", tool_response={"stdout": output, "stderr": ""}, **call)

    def edit(self, path, old, new):
        file = self.root / path
        file.write_text(file.read_text().replace(old, new))
        change = {"file_path": str(file), "old_string": old, "new_string": new}
        self.fire("PostToolUse", tool_name="Edit", tool_input=change, tool_response={})

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not (found := condition()):
            assert time.monotonic() < deadline, installing.status(self.root)
            time.sleep(0.1)
        return found

    def settle(self):
        def is_settled():
            status = installing.status(self.root)
            return not status.waiting_events and not status.waiting_attempts

        self.until(is_settled)


@pytest.fixture
def project(skill, tmp_path, monkeypatch):
    from forge_memory.core.settings import Settings
    from forge_memory.stack.models.downloads import model_folder

    model = model_folder(Settings(home=TEST_HOME))
    home, root = tmp_path / "memory", tmp_path / "my shop's"
    (home / model.relative_to(TEST_HOME)).parent.mkdir(parents=True)
    (home / model.relative_to(TEST_HOME)).symlink_to(model)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setenv("FORGE_MEMORY_HOME", str(home))
    monkeypatch.setenv("FORGE_MEMORY_SKILL", skill)
    (root / "tests").mkdir(parents=True)
    (root / "pytest.ini").write_text("[pytest]\n")
    (root / "prices.py").write_text("RATE = 0.19\n")
    (root / "tests" / "test_prices.py").write_text("assert RATE == 0.2\n")
    subprocess.run(["git", "init", "--quiet", root], check=True)
    monkeypatch.chdir(root / "tests")
    made = Project(root.resolve())
    yield made
    if made.folder.exists():
        installing._stop_worker(made.folder)
