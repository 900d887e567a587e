"""With no path, `learn` lists this repository's logs, and no other's."""

import json
import re
import shlex
import subprocess

import pytest

from forge_memory.core.names import skill_name
from forge_memory.hooks.naming import Origin, note_skill, origin_of
from tests.learn.logs import claude_session, codex_rollout, write

URL = "git@example.com:team/my.shop.git"


def git(folder, *words):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run(["git", "-C", folder, *identity, *words], check=True, capture_output=True)


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = tmp_path / "my shop"
    (root / "src").mkdir(parents=True)
    git(root, "init")
    git(root, "remote", "add", "origin", URL)
    git(root, "commit", "--allow-empty", "-m", "first")
    git(root, "worktree", "add", tmp_path / "hotfix")
    monkeypatch.chdir(root / "src")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    return root


def save(tmp_path, name, folder):
    project = tmp_path / "claude" / "projects" / re.sub("[^A-Za-z0-9]", "-", str(folder))
    write(project / f"{name}.jsonl", [{"type": "summary", "leafUuid": "u"}, *claude_session(name, folder)])
    return str(project)


def test_the_suggested_command_reads_this_repositorys_sessions_alone(root, tmp_path, run, memory):
    own = [
        save(tmp_path, "ant", root),
        save(tmp_path, "bee", root / "src"),
        save(tmp_path, "cow", tmp_path / "hotfix"),
        save(tmp_path, "dog", root / ".claude" / "worktrees" / "gone"),
    ]
    assert save(tmp_path, "same_name", tmp_path / "my-shop") == own[0]
    save(tmp_path, "longer_name", tmp_path / "my shop 2")
    day = tmp_path / "codex" / "sessions" / "2025" / "03" / "01"
    write(day / "rollout-1.jsonl", codex_rollout("eel", root))
    write(day / "rollout-2.jsonl", codex_rollout("fox", "/gone", "https://example.com/team/my.shop"))
    write(day / "rollout-3.jsonl", codex_rollout("other", "/gone", "https://example.com/others/my.shop"))

    assert f"--skill {origin_of(root).skill}\n" in run("learn").stdout
    note_skill(root, "ours")
    assert "--skill ours\n" in run("learn").stdout
    found = json.loads(run("learn", "--json", "--skill", memory.skill).stdout)
    counts = {each["path"]: each["logs"] for each in found["folders"]}
    assert counts == dict.fromkeys(own, 1) | {str(tmp_path / "codex" / "sessions"): 2}
    (command,) = found["commands"]
    assert "2 sessions of other repositories" in run(*shlex.split(command)[1:]).stderr
    sessions = {each.run.rpartition("-")[2] for each in memory.attempts()}
    assert sessions == {"ant", "bee", "cow", "dog", "eel", "fox"}


def test_another_tools_output_gets_a_command_of_its_own(root, run):
    write(root / "trajectories" / "me" / "run" / "a.traj", [{}])
    assert f"forge-memory learn '{root}/trajectories' --skill my_shop" in run("learn").stdout


def test_a_plain_folder_does_not_claim_the_projects_below_it(root, tmp_path, run, monkeypatch):
    save(tmp_path, "ant", root)
    monkeypatch.chdir(tmp_path)
    result = run("learn")
    assert not result.stdout
    assert f"No session in {tmp_path}/claude/projects or {tmp_path}/codex worked in" in result.stderr


@pytest.mark.parametrize(
    ("repository", "skill"),
    [("My.Shop", "my_shop"), ("2048", "repo_2048"), ("pg_tools", "repo_pg_tools"), ("商店", "repo")],
)
def test_the_suggested_skill_has_a_valid_name(repository, skill):
    assert skill_name(Origin("5d41402a", repository).skill) == f"{skill}_5d41402a"
