import json
import subprocess
import sys

import pytest


@pytest.fixture
def command():
    """Run forge-memory in a process of its own. With --json, returns the parsed output."""

    def run(*arguments, fails=False):
        done = subprocess.run(
            [sys.executable, "-m", "forge_memory", *map(str, arguments)],
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
            check=False,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert bool(done.returncode) == fails, done.stderr
        return done.stderr if fails else json.loads(done.stdout) if "--json" in arguments else done.stdout

    return run
