"""Try the lower bounds in pyproject.toml: `python -m tests.lowest [REQUIREMENT...]`.

It installs the lowest version of each direct dependency into a scratch environment, and runs `smoke.py`
there: first with no extra, as extras raise some versions, and then with all. A requirement, such as
`numpy==2.1.0`, is installed with them, to find the first version that works.
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from forge_memory.stack import local
from tests.conftest import CONFIGURED, TEST_HOME

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1]


def uv(*words):
    subprocess.run([sys.executable, "-m", "uv", *words], check=True)


def smoke(part, wanted):
    settings = replace(CONFIGURED, home=TEST_HOME)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        python = scratch / "venv/bin/python"
        uv("venv", "--quiet", "--python", sys.executable, scratch / "venv")
        install = ["pip", "install", "--python", python]
        uv(
            *install,
            "--resolution=lowest-direct",
            "--prerelease=disallow",
            "-r",
            PROJECT / "pyproject.toml",
            *wanted,
        )
        uv(*install, "--no-deps", PROJECT)
        # Graphiti would load this, with a python-dotenv that is too old.
        (scratch / ".env").write_text("FROM_DOTENV=1\n")
        environment = os.environ | {
            "FORGE_MEMORY_HOME": str(scratch / "home"),
            "FORGE_MEMORY_POSTGRES_URL": local.postgres_url(settings),
            "FORGE_MEMORY_NEO4J_URL": local.neo4j_url(settings),
            "PYTHONPATH": "",
        }
        return subprocess.run([python, HERE / "smoke.py", part], cwd=scratch, env=environment).returncode


if __name__ == "__main__":
    sys.exit(
        smoke("core", sys.argv[1:])
        or smoke("extras", ["--extra=all", "--extra=mini-swe-agent", *sys.argv[1:]])
    )
