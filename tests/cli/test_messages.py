"""What commands say to someone who has just met them."""

import json
import socket

import click
import pytest
from click.testing import CliRunner

from forge_memory import AccessError, InvalidInputError, NotFoundError, UnavailableError
from forge_memory.cli.main import cli
from forge_memory.core.plurals import counted
from forge_memory.postgres.skills import list_skills, skill_url
from tests.client.helpers import attempt


def said(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False).output


def commands(group):
    for each in group.commands.values():
        yield from commands(each) if isinstance(each, click.Group) else [each]


def test_every_flag_that_takes_free_input_is_explained():
    bare = [
        (command.name, flag.name)
        for command in commands(cli)
        for flag in command.params
        if isinstance(flag, click.Option) and not flag.help and not isinstance(flag.type, click.Choice)
    ]
    assert bare == []


def test_one_is_singular(memory, tmp_path):
    assert [counted(n, "runs") for n in (0, 1, 1200)] == ["0 runs", "1 run", "1,200 runs"]
    attempt(memory, "disk", ["df"])
    memory.facts().remember("The sofa is grey")
    assert "read 1 new attempt. " in str(memory.dream(dry_run=True))
    assert "1 attempt, 0 lessons, 1 fact to" in said("export", tmp_path / "all", "--skill", memory.skill)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (("why", "F-1"), NotFoundError, "nor anything else with that id"),
        (("report", "--run", "night-9"), NotFoundError, "`forge-memory runs` lists them"),
        (("why", "L-1"), NotFoundError, r"Check the id and the skill\.$"),
        (("forget",), InvalidInputError, "--user, --item, --attempt or --lesson"),
        (("spool", "discard", "3"), NotFoundError, "No write waits"),
    ],
)
def test_a_slip_is_answered_with_what_to_do(memory, arguments, error, words):
    with pytest.raises(error, match=words):
        said(*arguments, "--skill", memory.skill)


def test_a_verdict_for_an_unknown_attempt(memory, tmp_path):
    (path := tmp_path / "verdicts.jsonl").write_text(json.dumps({"attempt": "A-1", "passed": True}))
    assert "no attempt with id 'A-1'" in said("verdicts", path, "--skill", memory.skill)


def test_a_token_for_a_missing_skill_says_so(memory):
    missing = f"{memory.skill}_x"
    told = said("token", "create", "--skill", memory.skill, "--skill", missing)
    assert told.count("There is no skill") == 1 and f"`forge-memory skill create {missing}`" in told


def test_tokens_with_a_skills_credential(memory, postgres_url, monkeypatch):
    monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", skill_url(postgres_url, memory.skill))
    with pytest.raises(AccessError, match=r"member of forge_admin\. `forge-memory env` prints"):
        said("token", "list")


def test_a_refused_connection_is_one_sentence():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(UnavailableError, match=r"unavailable: connection to .* refused\. Run "):
            list_skills(f"postgresql://u:p@127.0.0.1:{closed.getsockname()[1]}/app")
