"""The dream command says what it is about to wait for, and can go without."""

import json

import pytest
from click.testing import CliRunner

from forge_memory.cli.main import cli
from forge_memory.core.errors import UnavailableError
from forge_memory.workers import flow_runner, setup


@pytest.fixture(autouse=True)
def no_flow(monkeypatch):
    def refuse(*_):
        raise UnavailableError("The flow was started.")

    monkeypatch.setattr(flow_runner, "run_dream_flow", refuse)
    monkeypatch.setattr(setup, "collect_garbage_less_often", lambda: None)


def test_without_prefect_the_report_is_the_stored_one(graph_memory):
    graph_memory.run().item("ntp", "Turn on time synchronisation").record("timedatectl set-ntp true", True)
    on = ["--skill", graph_memory.skill, "--json"]
    done = CliRunner().invoke(cli, ["dream", "--no-prefect", *on])
    assert (done.exit_code, done.stderr) == (0, "")
    assert [each["what"] for each in json.loads(done.stdout)["changes"]] == ["created"]
    assert done.stdout == CliRunner().invoke(cli, ["dreams", "show", "D-1", *on]).stdout


@pytest.mark.parametrize(
    ("flags", "server", "is_told"), [([], None, True), (["--json"], None, False), ([], "configured", False)]
)
def test_a_person_is_told_of_the_wait_before_the_flow_starts(memory, flags, server, is_told):
    done = CliRunner().invoke(
        cli, ["dream", "--skill", memory.skill, *flags], env={"PREFECT_API_URL": server}
    )
    assert "The flow was started." in f"{done.stderr}{done.exception}"
    assert ("--no-prefect" in done.stderr) == is_told
