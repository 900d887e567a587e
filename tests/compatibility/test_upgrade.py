"""`forge-memory upgrade`, with revisions that fail, hang and meet busy skills."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from forge_memory import ForgeMemoryError, InvalidInputError, Memory, VersionError
from forge_memory.core.bundled import bundled_folder
from forge_memory.postgres import schema, skills, upgrades
from tests.client.helpers import attempt, dump
from tests.postgres import catalogue
from tests.postgres.helpers import command, sql, wait_until

HEAD = schema.revisions()[-1]
REVISION = """
from alembic import op
revision, down_revision = "9000", "{head}"
def upgrade():
    op.execute("ALTER TABLE attempts ADD extra int; UPDATE attempts SET output = 'rewritten'")
    {then}
def downgrade():
    op.execute("ALTER TABLE attempts DROP extra")
"""


@pytest.fixture
def next_version(tmp_path, monkeypatch):
    """Add a revision, which ends with the given line. Returns Python that adds it in another process."""

    def release(then="pass"):
        folder = shutil.copytree(bundled_folder("migrations"), tmp_path / "migrations")
        (folder / "versions/9000_next.py").write_text(REVISION.format(head=HEAD, then=then))
        monkeypatch.setattr(schema, "bundled_folder", lambda _: folder)
        schema.revisions.cache_clear()
        return (
            "import pathlib; from forge_memory.postgres import schema\n"
            f"schema.bundled_folder = lambda _: pathlib.Path({str(folder)!r})"
        )

    yield release
    schema.revisions.cache_clear()


@pytest.fixture
def empty_skill(skill, postgres_url):
    skills.create_skill(postgres_url, f"{skill}_b")
    yield f"{skill}_b"
    skills.drop_skill(postgres_url, f"{skill}_b")


def state(url, skill):
    return catalogue.of_skill(url, skill), dump(url, skill)


def locks(url, skill, condition="true"):
    return sql(
        url,
        f"""SELECT mode FROM pg_locks JOIN pg_class c ON c.oid = relation
            WHERE relnamespace = '{skill}'::regnamespace AND {condition}""",
    )


@pytest.mark.parametrize(
    ("failure", "said"),
    [
        ("op.execute('ALTER TABLE attempts ALTER extra SET NOT NULL')", "contains null values"),
        ("assert not op.get_bind().exec_driver_sql('TABLE attempts').all(), 'odd rows'", "odd rows"),
    ],
)
def test_a_failing_skill_is_left_whole_and_the_rest_go_on(
    memory, empty_skill, postgres_url, next_version, failure, said
):
    attempt(memory, "t", ["fix"])
    before = state(postgres_url, memory.skill)
    next_version(failure)
    named = ("--skill", memory.skill, "--skill", "test_absent", "--skill", empty_skill)
    failed, absent, migrated = command("upgrade", *named, "--json", exit_code=1)["skills"]
    assert (failed["state"], absent["state"], migrated["state"]) == ("failed", "failed", "migrated")
    assert said in failed["error"] and "no skill" in absent["error"]
    assert upgrades.revision_of(postgres_url, empty_skill) == "9000"
    with pytest.raises(ForgeMemoryError, match="changed nothing"):
        Memory(memory.skill)
    assert state(postgres_url, memory.skill) == before
    assert locks(postgres_url, memory.skill, "mode = 'AccessExclusiveLock'") == []
    attempt(memory, "t", ["fix"])


def test_a_migration_killed_in_a_long_statement_leaves_no_lock_and_no_half(
    memory, postgres_url, next_version, start, tmp_path
):
    attempt(memory, "t", ["fix"])
    before = state(postgres_url, memory.skill)
    sleep = f"SELECT pg_sleep(600) AS {memory.skill}"
    (tmp_path / "slow").touch()
    prelude = next_version(f"__import__('os').path.exists('{tmp_path}/slow') and op.execute('{sleep}')")
    process = start(prelude, "upgrade", "--skill", memory.skill)
    wait_until(lambda: sql(postgres_url, f"SELECT pid FROM pg_stat_activity WHERE query = '{sleep}'"))
    assert "AccessExclusiveLock" in locks(postgres_url, memory.skill)
    process.kill()
    wait_until(lambda: not locks(postgres_url, memory.skill))
    assert state(postgres_url, memory.skill) == before
    (tmp_path / "slow").unlink()
    assert command("upgrade", "--skill", memory.skill) == f"{memory.skill}: migrated from {HEAD} to 9000\n"


def test_a_migration_gives_way_to_a_busy_skill_and_follows_when_it_is_free(
    memory, postgres_url, next_version
):
    next_version()
    with ThreadPoolExecutor(2) as threads, psycopg.connect(postgres_url) as export:
        export.execute(f"TABLE {memory.skill}.attempts")
        (row,) = command("upgrade", "--skill", memory.skill, "--wait", "0", "--json", exit_code=1)["skills"]
        assert "stayed busy" in row["error"] and str(export.info.backend_pid) in row["error"]
        upgrading = threads.submit(upgrades.upgrade_skill, postgres_url, memory.skill, wait=300)
        wait_until(lambda: locks(postgres_url, memory.skill, "NOT granted"))
        # Behind a migration that waited for ever, this would too.
        threads.submit(attempt, memory, "t", ["fix"]).result(timeout=120)
        assert not upgrading.done()
        export.rollback()
        upgrading.result()
    assert [each.output for each in memory.attempts()] == ["rewritten"]


def test_a_dry_run_changes_nothing_and_needs_only_the_skills_credential(
    memory, postgres_url, next_version, monkeypatch
):
    monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", skills.skill_url(postgres_url, memory.skill))
    assert command("upgrade") == f"{memory.skill}: current\n"
    next_version()
    assert command("upgrade", "--dry-run") == f"{memory.skill}: would migrate from {HEAD} to 9000\n"
    assert "bootstrap credential" in command("upgrade", "--json", exit_code=1)["skills"][0]["error"]
    with pytest.raises(VersionError, match="forge-memory upgrade"):
        Memory(memory.skill)
    assert upgrades.revision_of(postgres_url, memory.skill) == HEAD


def test_upgrades_at_once_apply_each_revision_once(memory, postgres_url, next_version):
    next_version()
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(upgrades.upgrade_skill, [postgres_url] * 3, [memory.skill] * 3))
    assert upgrades.revision_of(postgres_url, memory.skill) == "9000"


def test_formats_that_are_refused(memory, postgres_url):
    for revision in ("base", "0001", "9999", ""):
        with pytest.raises(InvalidInputError, match="not a format"):
            command("upgrade", "--skill", memory.skill, "--to", revision)
    sql(postgres_url, f"UPDATE {memory.skill}.alembic_version SET version_num = '9999'")
    (row,) = command("upgrade", "--skill", memory.skill, "--dry-run", "--json", exit_code=1)["skills"]
    assert "newer format 9999" in row["error"]
