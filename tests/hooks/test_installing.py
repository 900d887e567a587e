import json
import subprocess

import pytest

from forge_memory import InvalidInputError, NotFoundError
from tests.compatibility.json_fields import assert_fields_kept

THEIRS = {
    "permissions": {"allow": ["Bash(ls:*)"]},
    "env": {"GRUSS": "Grüße"},
    "hooks": {
        "PostToolUse": [{"matcher": "Edit", "hooks": [{"type": "command", "command": "ruff format"}]}],
        "Notification": [],
    },
}


def write_settings(project, text):
    project.settings.parent.mkdir()
    project.settings.write_text(text, "utf-8")


def test_installing_twice_and_uninstalling_leaves_the_settings_as_they_were(project):
    before = json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n"
    write_settings(project, before)
    project.settings.chmod(0o640)
    assert "`pytest` goes from red to green" in project.command("install").stderr
    once = project.settings.read_text("utf-8")
    project.command("install", "--test-command", "make check")
    assert project.settings.read_text("utf-8") == once
    assert json.loads(once)["hooks"]["PostToolUse"][0] == THEIRS["hooks"]["PostToolUse"][0]
    status = json.loads(project.command("status", "--json").stdout)
    assert status["test_command"] == "make check"
    assert_fields_kept("hooks status", status)
    project.command("uninstall")
    assert (project.settings.read_text("utf-8"), project.settings.stat().st_mode & 0o777) == (before, 0o640)
    assert not project.folder.exists()
    with pytest.raises(NotFoundError, match="hooks install"):
        project.command("status")


def test_no_credential_enters_the_repository_and_git_ignores_the_settings(project, postgres_url):
    project.command("install")
    assert "postgres" not in project.settings.read_text()
    config = project.folder / "config.json"
    assert postgres_url in config.read_text() and config.stat().st_mode & 0o077 == 0
    untracked = subprocess.check_output(["git", "status", "--porcelain"], cwd=project.root, text=True)
    assert "prices.py" in untracked and ".claude" not in untracked
    project.command("uninstall")
    assert not project.settings.exists()


@pytest.mark.parametrize("text", ['{"a": 1,}', "[]", '{"hooks": {"PostToolUse": {}}}', '{"a": 1, "a": 2}'])
def test_settings_that_cannot_be_kept_whole_are_left_alone(project, text):
    write_settings(project, text)
    with pytest.raises(InvalidInputError, match="nothing was changed"):
        project.command("install")
    assert project.settings.read_text() == text and not project.folder.exists()
