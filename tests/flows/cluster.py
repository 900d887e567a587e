"""A real Prefect server and its workers, each in a process group of its own."""

import contextlib
import os
import secrets
import signal
import subprocess
import sys
import time
from datetime import datetime

import httpx

from forge_memory.stack.ports import free_port


def until(condition, seconds=900):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.3)
    return result


class Cluster:
    def __init__(self, folder):
        self.folder, self.password, self.port = folder, secrets.token_hex(12), free_port()
        self.processes = {}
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

    def start_server(self, database_url):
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

    def answers(self):
        assert self.processes["server"].poll() is None, self.log("server")
        with contextlib.suppress(httpx.TransportError):
            return self.api.get("/health").is_success

    def start_worker(self, name, limit):
        self._start(name, "forge_memory", "worker", "--name", name, "--limit", str(limit), "--poll", "1")

    def command(self, *arguments, **variables):
        return subprocess.run(
            [sys.executable, "-m", "forge_memory", *arguments],
            env=self.environment | variables,
            capture_output=True,
            text=True,
        )

    def kill(self, name):
        """As when its machine fails: the worker and every dream of its own end at once."""
        process = self.processes.pop(name)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def close(self):
        for name in list(self.processes):
            self.kill(name)
        self.api.close()

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def post(self, path, **body):
        return self.api.post(path, json=body).raise_for_status().json()

    def deployment(self, flow):
        return self.api.get(f"/deployments/name/forge-memory-{flow}/forge-memory").raise_for_status().json()

    def request(self, skill):
        return self.post(
            f"/deployments/{self.deployment('dream')['id']}/create_flow_run", parameters={"skill": skill}
        )

    def dreams(self, skill=None, state=None):
        runs = self.post("/flow_runs/filter", flows={"name": {"any_": ["forge-memory-dream"]}})
        return [
            run
            for run in runs
            if skill in (None, run["parameters"]["skill"]) and state in (None, run["state_name"])
        ]

    def history(self, run):
        """Its states in order, each as (name, time)."""
        states = self.api.get("/flow_run_states/", params={"flow_run_id": run["id"]}).json()
        return [(each["name"], datetime.fromisoformat(each["timestamp"])) for each in states]

    def _start(self, name, *arguments, **variables):
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                [sys.executable, "-m", *arguments],
                env=self.environment | variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
