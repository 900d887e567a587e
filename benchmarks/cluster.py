"""A real Prefect server and its workers, each in a process group of its own."""

import contextlib
import os
import secrets
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx
import psycopg

from forge_memory.stack.ports import free_port

T = TypeVar("T")


@contextlib.contextmanager
def new_database(postgres_url: str) -> Iterator[str]:
    """Prefect needs one of its own. So do the skills, as workers dream every skill that they find."""
    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(postgres_url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(postgres_url)._replace(path=f"/{name}").geturl()
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def until(condition: Callable[[], T], seconds: float = 900) -> T:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.3)
    return result


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder, self.password, self.port = folder, secrets.token_hex(12), free_port()
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        url = f"http://127.0.0.1:{self.port}/api"
        self.api = httpx.Client(base_url=url, auth=("prefect", self.password), trust_env=False, timeout=120)
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")
        }
        self.environment |= {
            "PREFECT_HOME": str(folder),
            "PREFECT_API_URL": url,
            "PREFECT_API_AUTH_STRING": f"prefect:{self.password}",
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "DO_NOT_TRACK": "1",
        }

    def start_server(self, database_url: str) -> None:
        self._start(
            "server",
            *("prefect", "server", "start", "--host", "127.0.0.1", "--port", str(self.port)),
            PREFECT_SERVER_API_AUTH_STRING=f"prefect:{self.password}",
            PREFECT_SERVER_UI_ENABLED="false",
            PREFECT_SERVER_DATABASE_CONNECTION_URL=database_url.replace("postgresql:", "postgresql+asyncpg:"),
            PREFECT_SERVER_DATABASE_TIMEOUT="120",
            PREFECT_SERVER_DATABASE_CONNECTION_TIMEOUT="120",
            PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS="5",
            PREFECT_SERVER_SERVICES_SCHEDULER_MIN_SCHEDULED_TIME="PT1S",
        )

    def answers(self) -> bool:
        assert self.processes["server"].poll() is None, self.log("server")
        with contextlib.suppress(httpx.TransportError):
            return self.api.get("/health").is_success
        return False

    def start_worker(self, name: str, limit: int) -> None:
        self._start(name, "forge_memory", "worker", "--name", name, "--limit", str(limit), "--poll", "1")

    def command(self, *arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [sys.executable, "-m", "forge_memory", *arguments],
            env=self.environment | variables,
            capture_output=True,
            text=True,
        )

    def kill(self, name: str) -> None:
        """As when its machine fails: the worker and every dream of its own end at once."""
        process = self.processes.pop(name)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def close(self) -> None:
        for name in list(self.processes):
            self.kill(name)
        self.api.close()

    def log(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text()

    def post(self, path: str, **body: object) -> Any:
        return self.api.post(path, json=body).raise_for_status().json()

    def deployment(self, flow: str) -> Any:
        return self.api.get(f"/deployments/name/forge-memory-{flow}/forge-memory").raise_for_status().json()

    def request(self, skill: str) -> Any:
        return self.post(
            f"/deployments/{self.deployment('dream')['id']}/create_flow_run", parameters={"skill": skill}
        )

    def dreams(self, skill: str | None = None, state: str | None = None) -> list[Any]:
        runs = self.post("/flow_runs/filter", flows={"name": {"any_": ["forge-memory-dream"]}})
        return [
            run
            for run in runs
            if skill in (None, run["parameters"]["skill"]) and state in (None, run["state_name"])
        ]

    def history(self, run: Any) -> list[tuple[str, datetime]]:
        """Its states in order, each as (name, time)."""
        states = self.api.get("/flow_run_states/", params={"flow_run_id": run["id"]}).json()
        return [(each["name"], datetime.fromisoformat(each["timestamp"])) for each in states]

    def _start(self, name: str, *arguments: str, **variables: str) -> None:
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                [sys.executable, "-m", *arguments],
                env=self.environment | variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
