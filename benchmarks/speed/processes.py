"""Install a peer, start a system's process and speak to it."""

import json
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from benchmarks.speed import servers
from benchmarks.speed.prose import Turn
from benchmarks.speed.stores import PREFIX, folder, tell
from benchmarks.speed.systems import PRODUCT, Place

ROOT = Path(__file__).resolve().parents[2]
_BATCH = 250
_SETTINGS = {
    "ANONYMIZED_TELEMETRY": "false",
    "DO_NOT_TRACK": "1",
    "GRAPHITI_TELEMETRY_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "MEM0_TELEMETRY": "false",
    "ORT_DISABLE_TELEMETRY": "1",
    "PYTHON_DOTENV_DISABLED": "true",
    # With no LLM, Hindsight stores chunks as they are.
    "HINDSIGHT_API_LLM_PROVIDER": "none",
    "HINDSIGHT_API_RERANKER_PROVIDER": "rrf",
    "HINDSIGHT_API_ENABLE_RERANKING": "false",
    "HINDSIGHT_API_LOG_LEVEL": "warning",
}


class NotRunError(Exception):
    """A system could not be installed or run. The report says so in place of its figures."""


def python_of(system: str) -> Path:
    """Each peer has an environment to itself, as the pins of two of them conflict."""
    if system == PRODUCT:
        return Path(sys.executable)
    pins, home = Path(__file__).parent / "requirements" / f"{system}.txt", folder() / "environments" / system
    python, installed = home / "bin" / "python", home / "installed.txt"
    if installed.is_file() and installed.read_text() == pins.read_text():
        return python
    tell(f"Installing {system} in {home}")
    uv = shutil.which("uv")
    create = [sys.executable, "-m", "venv", "--clear", *["--without-pip"] * bool(uv), str(home)]
    install = [uv, "pip", "install", "--python", str(python)] if uv else [str(python), "-m", "pip", "install"]
    for command in (create, [*install, "--quiet", "-r", str(pins)]):
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise NotRunError(f"it could not be installed: {done.stderr.strip()[-300:]}")
    shutil.copy(pins, installed)
    return python


class Process:
    """A system, open on one of its stores."""

    def __init__(self, system: str, store: str, *, exact: bool = False) -> None:
        self.system, self.name = system, f"{PREFIX}{system}_{store}"
        python, self._log = python_of(system), folder() / f"{system}.log"
        place = Place(name=self.name, url=servers.url_for(system, self.name), exact=exact)
        server = urlsplit(place.url).hostname or "localhost"
        addresses = {str(each[4][0]) for each in socket.getaddrinfo(server, None)}
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [python, "-m", "benchmarks.speed.worker", server, *addresses],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                cwd=ROOT,
                env={**os.environ, **_SETTINGS, "MEM0_DIR": str(folder() / "mem0")},
            )
        try:
            self.version: str = self.call("open", system, asdict(place), str(folder()), sys.path)
        except BaseException:
            self.close()
            raise

    def call(self, method: str, *arguments: object) -> Any:
        assert self._process.stdin and self._process.stdout
        try:
            print(json.dumps([method, arguments], default=asdict), file=self._process.stdin, flush=True)
            answer = json.loads(self._process.stdout.readline())
        except (BrokenPipeError, ValueError):
            answer = {"error": "its process ended"}
        if "error" in answer:
            tell(f"{self.system} failed: see {self._log}")
            raise NotRunError(answer["error"][:300])
        return answer["result"]

    def fill(self, user: str, turns: Sequence[Turn]) -> int:
        """Load the turns that it lacks, and return how many it holds."""
        held = set(self.call("held", user))
        missing = [turn for turn in turns if turn.id not in held]
        for start in range(0, len(missing), _BATCH):
            self.call("load", user, missing[start : start + _BATCH])
            if start % 2000 == 0:
                tell(f"{self.name}: loading {len(missing) - start:,} more for {user}")
        if missing:
            held = set(self.call("held", user))
            servers.analyse(self.system, self.name)
        return len(held)

    def close(self) -> None:
        self._process.terminate()
        self._process.communicate()
