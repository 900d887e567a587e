"""Generated requests find no server error, and every answer fits the schema.

FORGE_MEMORY_TEST_EXAMPLES sets how many requests each operation gets, for a longer search.
"""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")

EXAMPLES = os.environ.get("FORGE_MEMORY_TEST_EXAMPLES")
CONFIG = """
[parameters]
"path.skill" = "{skill}"
"""


def test_schemathesis_finds_no_server_error(graph_memory, serve, tmp_path):
    graph_memory.run().item("0", "Free disk space").record("docker system prune", True, id="0")
    graph_memory.facts().remember("The disk is small", id="0")
    (tmp_path / "schemathesis.toml").write_text(CONFIG.format(skill=graph_memory.skill))
    with serve(graph_memory.skill, auto_dream=False, requests_per_minute=10**6) as server:
        command = [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
            *("--header", f"Authorization: Bearer {server.token('admin')}"),
            *("--checks", "not_a_server_error,response_schema_conformance,content_type_conformance"),
            *("--phases", "coverage,fuzzing" if EXAMPLES else "fuzzing"),
            *("--max-examples", EXAMPLES or "3", "--seed", "1", "--request-timeout", "120"),
            *("--suppress-health-check", "all", "--generation-database", "none", "--no-color"),
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert list(graph_memory.attempts())[1:], "no generated attempt reached the database"
