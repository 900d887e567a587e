import json
import shutil
import socket
from types import SimpleNamespace

import pytest


@pytest.fixture
def doctor(run_command, tmp_path, monkeypatch):
    monkeypatch.setenv("FORGE_MEMORY_HOME", str(tmp_path / "home"))

    def run(exit_code):
        result = run_command("doctor", "--json")
        assert result.exit_code == exit_code, result.output
        return {each["check"]: each for each in json.loads(result.stdout)["findings"]}

    return run


def test_an_empty_home_is_fine_and_stays_empty(doctor, run_command, tmp_path):
    found = doctor(0)
    assert "forge-memory up" in found["postgres"]["advice"] and found["embedder"]["status"] == "warning"
    assert "not installed; it starts when it is needed" in run_command("doctor").stdout
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("password", ["hunter2", "hun@ter2/hunter2", "hunter2%zz"])
def test_servers_that_are_down_are_named_without_secrets(doctor, closed_port, monkeypatch, password):
    monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", f"postgresql://me:{password}@127.0.0.1:{closed_port}/db")
    monkeypatch.setenv("FORGE_MEMORY_NEO4J_URL", f"bolt://me:{password}@127.0.0.1:{closed_port}")
    monkeypatch.setenv("FORGE_MEMORY_EMBEDDER_URL", f"http://127.0.0.1:{closed_port}/hunter2")
    found = doctor(1)
    assert "FORGE_MEMORY_POSTGRES_URL" in found["postgres"]["advice"]
    assert "FORGE_MEMORY_NEO4J_URL" in found["neo4j"]["advice"]
    assert found["disk"] and "hunter2" not in json.dumps(found)


def test_a_taken_port_an_open_password_and_a_full_disk(doctor, tmp_path, monkeypatch):
    folder = tmp_path / "home" / "postgres"
    folder.mkdir(mode=0o700, parents=True)
    (folder / "password").write_text("hunter2")
    (folder / "password").chmod(0o644)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10_000_000))
    with socket.create_server(("127.0.0.1", 0)) as other:
        (folder / "port").write_text(str(other.getsockname()[1]))
        found = doctor(1)
    assert "taken by another program" in found["postgres port"]["found"]
    assert found["permissions"]["advice"] == f"Run: chmod go= {folder / 'password'}"
    assert found["disk"]["status"] == "problem"


def test_a_file_in_place_of_the_home(doctor, tmp_path):
    (tmp_path / "home").touch()
    assert doctor(1)["home"]["status"] == "problem"


def test_the_graphs_version(doctor, neo4j_url, monkeypatch):
    monkeypatch.setenv("FORGE_MEMORY_NEO4J_URL", neo4j_url)
    assert doctor(0)["neo4j"]["found"].startswith("5.26")
