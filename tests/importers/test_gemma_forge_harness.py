"""gemma-forge itself, set up as docs/how-to/gemma-forge.md says, on a Postgres that it shares with us."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import psycopg
import pytest

from forge_memory import Memory
from forge_memory.stack.addresses import Neo4jAddress
from forge_memory.stack.postgres_server import PROGRAMS, PostgresServer
from tests.conftest import TEST_HOME
from tests.importers.drive_gemma_forge import FIXES, TIP, WRONG

CHECKOUT = os.environ.get("FORGE_MEMORY_TEST_GEMMA_FORGE")
pytestmark = pytest.mark.skipif(
    not CHECKOUT, reason="set FORGE_MEMORY_TEST_GEMMA_FORGE to a checkout of gemma-forge that has a .venv"
)

SOURCE = Path(__file__).parents[2]
# Its scripts reach psql through `docker exec -i -e PASSWORD CONTAINER psql`.
DOCKER = '#!/bin/sh\n[ "$1" = ps ] && echo supabase-db && exit\nexport "$4"\nshift 6\nexec {} "$@"\n'


def edit_as_the_page_says(file):
    code = file.read_text()
    for diff in re.findall(r"```diff\n(.*?)```", (SOURCE / "docs/how-to/gemma-forge.md").read_text(), re.S):
        lines = diff.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
        assert code.count(old) == 1, old
        code = code.replace(old, new)
    file.write_text(code)


class Harness:
    def __init__(self, folder, environment, url):
        self.folder, self.environment, self.url = folder, environment, url

    def call(self, *command):
        return subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True, timeout=300
        )

    def run(self, skill, *stuck):
        driver = Path(__file__).with_name("drive_gemma_forge.py")
        return self.call(Path(CHECKOUT) / ".venv/bin/python", "-P", driver, skill, *stuck)

    def completes(self, skill):
        """The worker's prompts."""
        done = self.run(skill)
        assert done.returncode == 0 and not re.search(r"failed( for \S+)?: ", done.stderr), done.stderr
        events = map(json.loads, max(self.folder.glob("runs/*.jsonl")).read_text().splitlines())
        (last,) = (each["data"] for each in events if each["event_type"] == "consolidation_complete")
        assert (last["dream"]["status"], last["eviction"]["status"]) == ("completed", "completed")
        return json.loads((self.folder / "prompts.json").read_text())

    def rows(self, query):
        with psycopg.connect(self.url, dbname="gemma_forge") as connection:
            return connection.execute(query).fetchall()


@pytest.fixture
def harness(tmp_path, neo4j_url, monkeypatch):
    folder, home = tmp_path / "gemma-forge", tmp_path / "home"
    for part in ("gemma_forge", "skills", "migrations", "tools", "config"):
        shutil.copytree(Path(CHECKOUT) / part, folder / part)
    edit_as_the_page_says(folder / "gemma_forge/harness/ralph.py")
    (home / "programs").mkdir(parents=True)
    (home / "models").symlink_to(TEST_HOME / "models")
    PROGRAMS.folder(home).symlink_to(PROGRAMS.fetch(TEST_HOME))
    (tmp_path / "docker").write_text(DOCKER.format(shlex.quote(str(PROGRAMS.fetch(home) / "bin/psql"))))
    (tmp_path / "docker").chmod(0o755)
    server, graph = PostgresServer(home), Neo4jAddress.parse(neo4j_url)
    try:
        url = server.url().rpartition("/")[0] + "/postgres"
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("DROP DATABASE forge_memory")  # Their server would have none.
        (tmp_path / "admin.env").write_text(
            f"POSTGRES_USER=postgres\nPOSTGRES_PASSWORD={server.password()}\n"
        )
        environment = {
            "PATH": f"{tmp_path}:{os.defpath}",
            "HOME": str(tmp_path),
            "PYTHONPATH": str(SOURCE),
            "PG_ADMIN_ENV": str(tmp_path / "admin.env"),
            **dict.fromkeys(("PGHOST", "PG_HOST"), "127.0.0.1"),
            **dict.fromkeys(("PGPORT", "PG_PORT"), str(server.port())),
            "NEO4J_BOLT_HOST_PORT": str(graph.port),
            "NEO4J_PASSWORD": graph.password,
            "FORGE_MEMORY_HOME": str(home),
            "FORGE_MEMORY_POSTGRES_URL": url,
        }
        monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", url)
        made = Harness(folder, environment, url)
        steps = [
            (script, "--skill", skill)
            for skill in ("stig", "cve")
            for script in ("bootstrap_skill", "apply_migrations")
        ]
        for script, *arguments in [("bootstrap_database",), *steps]:
            done = made.call("bash", f"tools/{script}.sh", *arguments)
            assert done.returncode == 0, done.stderr
        yield made
    finally:
        server.stop()


def test_the_second_stig_run_is_given_the_fix_and_the_tips(harness):
    assert len(harness.completes("stig-rhel9")) == 3
    first, _ = harness.completes("stig-rhel9")
    assert FIXES["sysctl_dmesg_restrict"] in first and re.search(
        f"SIMILAR-RULE TIPS.*{TIP['text']}", first, re.S
    )
    with Memory("stig") as memory:
        tried = [(each.actions[0]["command"], each.passed) for each in memory.attempts()]
    assert tried == [(WRONG, False), *[(fix, True) for fix in FIXES.values()] * 2]
    assert harness.rows("SELECT count(dreamed_at), count(ended_at) FROM stig.runs") == [(2, 2)]
    assert harness.rows("SELECT count(DISTINCT source_run_id) FROM stig.tips") == [(2,)]
    assert harness.rows("SELECT count(outcome_value) > 0 FROM stig.tip_retrievals") == [(True,)]
    assert harness.rows("SELECT lesson, confidence > 0 FROM stig.lessons_current") == [(TIP["text"], True)]


def test_advisories_get_their_verdicts_after_the_reboot(harness):
    harness.completes("cve-response")
    with Memory("cve") as memory:
        assert [(each.passed, each.verified) for each in memory.attempts()] == [(True, True)] * 3
        done = harness.run("cve-response", "RLSA-2026:3")
        # Its own log fails on an advisory that is still listed, once the store has been told of it.
        assert "log_summary" in done.stderr, done.stderr
        again = (harness.folder / "prompts.json").read_text()
        assert "apply_cve_fix" in again and "Failed here" not in again
        assert [each.passed for each in memory.attempts(item="RLSA-2026:3")] == [True, False]
    assert sorted(harness.rows("SELECT outcome, count(*) FROM cve.work_items GROUP BY 1")) == [
        ("completed", 5),
        ("escalated", 1),
    ]
