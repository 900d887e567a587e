import gzip
import json
import subprocess
import sys

import psycopg
import pytest

from forge_memory.postgres import bootstrap, skills
from tests.client.test_endpoints import endpoint  # noqa: F401
from tests.compatibility import sample


class Stored:
    """One of the stored samples."""

    def __init__(self, folder, url):
        self.revision, self.export, self._folder, self._url = (
            folder.name,
            folder / "export.jsonl.gz",
            folder,
            url,
        )
        self.answers = json.loads(gzip.decompress((folder / "answers.json.gz").read_bytes()))

    def load(self, skill):
        """Make the skill just as that version left it."""
        skills.create_skill(self._url, skill)
        skills.downgrade_skill(self._url, skill, "base")
        text = gzip.decompress((self._folder / "skill.sql.gz").read_bytes()).decode()
        with psycopg.connect(self._url) as connection:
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
