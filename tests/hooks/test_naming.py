import pytest

from forge_memory.core.names import skill_name
from forge_memory.hooks.config import Config, folder_for
from forge_memory.hooks.naming import origin_of
from forge_memory.postgres.skills import drop_skill
from tests.hooks.conftest import git


def repository(root, remote=None):
    root.mkdir(parents=True)
    git(root, "init")
    git(root, "commit", "--allow-empty", "-m", "Start")
    if remote:
        git(root, "remote", "add", "origin", remote)
    return root.resolve()


def test_unrelated_repositories_get_different_skills(tmp_path):
    names = ["a/app", "b/app", "商店", "銀行", "App", "public", "pg_tools", "x" * 60 + "1", "x" * 60 + "2"]
    roots = [repository(tmp_path / name) for name in names]
    roots += [repository(tmp_path / team / "app", f"git@example.com:{team}/app.git") for team in "cd"]
    for inner in ("web/src", "api/src"):
        (roots[0] / inner).mkdir(parents=True)
        roots.append(roots[0] / inner)
    (tmp_path / "no git" / "app").mkdir(parents=True)
    skills = [origin_of(root).skill for root in [*roots, tmp_path / "no git" / "app"]]
    assert len(set(map(skill_name, skills))) == len(skills) and skills[0].startswith("app_")


@pytest.mark.parametrize("remote", [None, "git@example.com:team/app.git"])
def test_clones_and_worktrees_get_one_skill(tmp_path, remote):
    first = repository(tmp_path / "first", remote)
    git(tmp_path, "clone", "first", "second")
    git(tmp_path, "clone", "--depth=1", (tmp_path / "second").as_uri(), "third")
    git(first, "worktree", "add", "../side")
    roots = [first, tmp_path / "second", tmp_path / "third", tmp_path / "side"]
    for at, url in enumerate(["https://ana@Example.com/team/app/", "ssh://git@example.com:22/team/app.git"]):
        roots += [repository(tmp_path / str(at), url)] if remote else []
    assert len({origin_of(root) for root in roots}) == 1


def test_an_install_keeps_its_skill_and_its_clones_join_it(
    project, skill, tmp_path, monkeypatch, postgres_url
):
    def install(root, *flags):
        said = project.command("install", "--repository", str(root), *flags).stderr
        return Config.load(folder_for(root)), said

    monkeypatch.delenv("FORGE_MEMORY_SKILL")
    first = repository(tmp_path / "a" / skill)
    before, _ = install(first, "--skill", skill)  # As the last release named it.
    assert install(first)[0] == before
    git(tmp_path, "clone", first, "copy")
    clone, said = install(tmp_path / "copy")
    assert (clone.skill, clone.environment) == (skill, before.environment) and "another" not in said
    project.command("uninstall", "--repository", str(tmp_path / "copy"))
    moved = first.rename(tmp_path / "moved")
    assert install(moved)[0].skill == skill
    project.command("uninstall", "--repository", str(moved))
    assert install(moved)[0].skill == skill

    stranger = repository(tmp_path / "b" / skill)
    other, said = install(stranger)
    drop_skill(postgres_url, other.skill)
    assert other.skill != skill and f"There is also a skill {skill}." in said
    assert f"{moved} is another repository" in install(stranger, "--skill", skill)[1]


def test_a_token_for_the_repositorys_plain_name_chooses_that_skill(server, project, tmp_path, monkeypatch):
    monkeypatch.delenv("FORGE_MEMORY_SKILL")
    root = repository(tmp_path / server.skill)
    project.command("install", "--repository", str(root), "--url", server.url, "--token", server.token())
    assert Config.load(folder_for(root)).skill == server.skill
