import json
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from benchmarks.migration.writer import RunWriter, open_database
from forge_memory import ForgeMemoryError, Memory
from forge_memory.cli.main import cli


class Command:
    """`forge-memory`, on the test's skill."""

    def __init__(self, skill):
        self.skill = skill

    def run(self, *arguments, stdin=None):
        given = [*map(str, arguments), "--skill", self.skill]
        return CliRunner().invoke(cli, given, input=stdin, catch_exceptions=False)

    def __call__(self, *arguments, stdin=None, exit_code=0):
        result = self.run(*arguments, "--json", stdin=stdin)
        assert result.exit_code == exit_code, result.output
        return json.loads(result.stdout)

    def error(self, *arguments):
        with pytest.raises(ForgeMemoryError) as raised:
            self.run(*arguments)
        return str(raised.value)

    @property
    def memory(self):
        return Memory(self.skill, create=False)

    def attempts(self, **filters):
        return list(self.memory.attempts(**filters))

    def sql(self, query, *values):
        with self.memory._skill.database.transaction(all_users=True) as connection:
            return [tuple(row) for row in connection.execute(query, values or None)]

    def tables(self):
        """Every row of every table, as JSON."""
        names = self.sql("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
        with self.memory._skill.database.transaction(all_users=True) as connection:
            return {
                name: sorted(row[0] for row in connection.execute(f"SELECT to_jsonb(t)::text FROM {name} t"))
                for (name,) in names
            }


@pytest.fixture
def command(skill):
    return Command(skill)


@pytest.fixture
def other_command(skill, postgres_url):
    from forge_memory.postgres.skills import drop_skill

    yield Command(f"{skill}_other")
    drop_skill(postgres_url, f"{skill}_other", missing_ok=True)


@pytest.fixture
def write(tmp_path):
    """Write JSON lines to a file. Text is written as it is."""

    def written(name, *lines):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{each if isinstance(each, str) else json.dumps(each)}\n" for each in lines))
        return path

    return written


class History:
    """A gemma-forge database and its logs."""

    start = datetime(2026, 4, 12, 18, 0, tzinfo=UTC)

    def __init__(self, folder):
        self.path, self.logs = folder / "stig.db", folder / "runs"
        self.logs.mkdir()
        self.database = open_database(self.path)
        self.arguments = (self.path, "--logs", self.logs)

    def run(self, id="first", after=timedelta(0), **options):
        return RunWriter(self.database, self.logs, id, self.start + after, **options)


@pytest.fixture
def history(tmp_path):
    made = History(tmp_path)
    with closing(made.database):
        yield made
