import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from forge_memory.postgres import bootstrap, skills
from tests.client.test_endpoints import endpoint  # noqa: F401
from tests.compatibility import sample
from tests.postgres.helpers import downgrade_skill

# Evaluates each line that it reads, and answers with the value or the error.
HARNESS = """
import json, sys
from forge_memory import ForgeMemoryError, Memory
skill = sys.argv[1]
memory = Memory(skill)
def record(item, step): return memory.run().item(item).record([step], True).id
def recall(item): return memory.run().item(item).recall().lessons[0].procedure
for line in sys.stdin:
    try:
        print(json.dumps(eval(line)), flush=True)
    except ForgeMemoryError as error:
        print(json.dumps(f"{type(error).__name__}: {error}"), flush=True)
"""


class Stored:
    """One of the stored samples."""

    def __init__(self, folder, url):
        self.revision, self.export, self._folder, self.url = (
            folder.name,
            folder / "export.jsonl.gz",
            folder,
            url,
        )
        self.answers = json.loads(gzip.decompress((folder / "answers.json.gz").read_bytes()))
        # Pending attempts now pass through the stage that judges a record, which these releases left out.
        for lesson in (each for answer in self.answers["why"].values() for each in answer["lessons"]):
            if lesson["reason"] == "no dream has read its evidence yet":
                lesson["evidence"][0]["verdict"] = "holds"

    def load(self, skill):
        """Make the skill just as that version left it."""
        skills.create_skill(self.url, skill)
        downgrade_skill(self.url, skill, "base")
        text = gzip.decompress((self._folder / "skill.sql.gz").read_bytes()).decode()
        with psycopg.connect(self.url) as connection:
            bootstrap.run(
                connection,
                """SET LOCAL ROLE {admin}; SET LOCAL check_function_bodies = off;
                   DROP TABLE {schema}.alembic_version""",
                skill,
            )
            vectors = bootstrap.vector_schema(connection)
            connection.execute(text.replace(sample.NAME, skill).replace(sample.VECTORS, vectors))
            bootstrap.run(
                connection, "REVOKE INSERT, UPDATE, DELETE ON {schema}.alembic_version FROM {role}", skill
            )


@pytest.fixture(params=sorted(sample.SAMPLES.iterdir()), ids=lambda folder: folder.name)
def stored(request, postgres_url):
    return Stored(request.param, postgres_url)


@pytest.fixture
def released(request, skill, tmp_path):
    """The code of the commit that is its parameter, running on the skill."""
    archive = subprocess.run(
        ["git", "archive", request.param, "forge_memory", "dream", "migrations"],
        cwd=Path(__file__).parents[2],
        capture_output=True,
    )
    if archive.returncode:
        pytest.skip(f"needs a clone whose history has the commit {request.param}")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tmp_path, check=True)
    with subprocess.Popen(
        [sys.executable, "-Wignore", "-c", HARNESS, skill],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def evaluate(expression):
            print(expression, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        evaluate("skill")  # It has opened the skill, before any other fixture can upgrade it.
        yield evaluate


@pytest.fixture
def start():
    """Start forge-memory in a process of its own, after some lines of Python."""
    started = []

    def starting(prelude, *arguments):
        code = f"{prelude}\nfrom forge_memory.cli.main import main\nmain()"
        started.append(subprocess.Popen([sys.executable, "-c", code, *arguments]))
        return started[-1]

    yield starting
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def remote(endpoint, monkeypatch):  # noqa: F811
    """Name the other model in the settings or, with False, the local one again."""

    def configure(on=True):
        monkeypatch.setenv("FORGE_MEMORY_EMBEDDER_URL", endpoint.url if on else "")
        return endpoint

    return configure
