import json

import pytest
from click.testing import CliRunner

from forge_memory.cli.main import cli
from forge_memory.postgres import snapshots
from forge_memory.postgres.skills import drop_skill


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Where backups and the lists of erasures go."""
    monkeypatch.setenv("FORGE_MEMORY_BACKUPS", str(tmp_path / "back ups"))
    return tmp_path / "back ups"


@pytest.fixture
def command():
    """Run forge-memory with --json, and return what it printed."""

    def run(*arguments, exit_code=0):
        result = CliRunner().invoke(cli, [*map(str, arguments), "--json"], catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return json.loads(result.stdout)

    return run


@pytest.fixture
def copy(skill, postgres_url):
    """A second name for the test's skill."""
    yield f"{skill}_copy"
    drop_skill(postgres_url, f"{skill}_copy", missing_ok=True)


@pytest.fixture
def rows_of(postgres_url):
    """Every row of a skill, by table, without the epochs that a restore renews."""

    def read(skill, url=postgres_url):
        with snapshots.reading(url, skill) as connection:
            return {
                name: [json.loads(row) | {"epoch": None} for row in snapshots.rows(connection, table)]
                for name, table in snapshots.tables(connection).items()
            }

    return read
