"""What can be checked of docker/ with no engine."""

import json
import os
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from forge_memory.cli.main import cli
from forge_memory.stack.conda import CondaPrograms
from tests.conftest import TEST_HOME

ROOT = Path(__file__).parents[2]
COMPOSE = CondaPrograms(name="compose", description="Docker Compose", specs=("docker-compose",))
PASSWORDS = {"POSTGRES_PASSWORD": "first", "NEO4J_PASSWORD": "second", "PREFECT_PASSWORD": "third"}


@pytest.fixture(scope="module")
def config():
    command = shutil.which("docker-compose") or COMPOSE.fetch(TEST_HOME.resolve()) / "bin" / "docker-compose"

    def run(*flags, **variables):
        return subprocess.run(
            [command, "--env-file", ".env.example", *flags, "config", "--format", "json"],
            cwd=ROOT / "docker",
            env={name: os.environ[name] for name in ("PATH", "HOME")} | variables,
            capture_output=True,
            text=True,
        )

    return run


def test_the_profile_adds_prefect_and_a_worker_and_ports_stay_on_loopback(config):
    plain, full = config(**PASSWORDS), config("--profile", "prefect", **PASSWORDS)
    assert (plain.stderr, full.stderr) == ("", "")
    assert set(json.loads(plain.stdout)["services"]) == {"service", "postgres", "neo4j"}
    services = json.loads(full.stdout)["services"]
    assert set(services) == {"service", "postgres", "neo4j", "prefect", "worker"}
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", ())} == {"127.0.0.1"}
    assert not any(word in json.dumps(services["prefect"]) for word in ("first", "second"))

    command, *flags = services["service"]["command"]
    assert cli.commands[command].make_context(command, flags).params["public_url"] == "http://127.0.0.1:8765"


def test_an_empty_password_is_refused(config):
    result = config(**PASSWORDS | {"POSTGRES_PASSWORD": ""})
    assert result.returncode and "POSTGRES_PASSWORD" in result.stderr


def test_the_image_is_given_all_that_the_wheel_is_built_from_and_no_more():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {*wheel["packages"], *wheel["force-include"], project["project"]["readme"]}
    needed |= {"pyproject.toml", "constraints.txt", "LICENSE"}
    steps = [line.split() for line in (ROOT / "docker" / "Dockerfile").read_text().splitlines()]
    copied = {
        name for step in steps if step[:1] == ["COPY"] and "--from=build" not in step for name in step[1:-1]
    }
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    assert copied == needed == {rule[1:] for rule in rules if rule.startswith("!")}
    assert "*" in rules
