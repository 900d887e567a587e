"""serve and token, as an operator runs them."""

import importlib.util
import json
import re
import secrets
import signal
import subprocess
import sys
from datetime import timedelta

import httpx
import psycopg
import pytest
from click.testing import CliRunner

from forge_memory import AccessError, InvalidInputError, Memory, NotFoundError, UnavailableError
from forge_memory.cli.main import cli
from forge_memory.postgres import tokens as stored
from forge_memory.postgres.skills import drop_skill, skill_url
from forge_memory.server.tokens import Tokens


def run(*arguments):
    return CliRunner().invoke(cli, arguments, catch_exceptions=False).stdout.strip()


def test_from_a_first_start_to_a_revoked_token(empty_database, skill):
    command = [sys.executable, "-m", "forge_memory", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            link = next(found[0] for line in process.stderr if (found := re.search(r"http\S+code=\S+", line)))
            url = link.partition("/sign-in")[0]
            for address in (link, run("token", "link", "--url", url)):
                with httpx.Client(trust_env=False, timeout=60) as browser:
                    browser.get(address)
                    owner = browser.get(f"{url}/v1/me").json()
                assert (owner["name"], owner["role"], owner["skills"]) == ("owner", "admin", None)
            assert Tokens(empty_database).owner_is_signed_in()

            made = json.loads(
                run("token", "create", "--skill", skill, "--name", "ci", "--days", "7", "--json")
            )
            memory = Memory(url=url, token=made["token"])
            assert memory.facts().remember("The build takes an hour").state == "current"
            with psycopg.connect(empty_database) as connection:
                kept = connection.execute("SELECT * FROM _forge.tokens, _forge.secrets").fetchall()
            assert made["token"] not in f"{kept} {run('token', 'list', '--json')}"
            assert re.search(rf"ci +agent +{skill} .* until", run("token", "list"))

            with pytest.raises(UnavailableError, match="Choose another with --port"):
                run("serve", "--port", url.rpartition(":")[2])
            run("token", "revoke", made["id"])
            with pytest.raises(AccessError, match="revoked"):
                memory.report()
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.stderr.read().strip(), process.wait(60)) == ("Stopped.", 0)


def test_a_token_expires(shared_server, postgres_url):
    client = shared_server.client()
    with stored.transaction(postgres_url) as connection:
        query = "UPDATE _forge.tokens SET expires_at = now() - %s WHERE id = %s"
        connection.execute(query, [timedelta(seconds=1), shared_server.minted[-1]])
    assert client.get("/v1/me").status_code == 401


def test_a_skills_own_credential_cannot_read_or_make_tokens(shared_server, postgres_url):
    own = skill_url(postgres_url, shared_server.skill)
    with pytest.raises(AccessError, match="need the bootstrap credential"):
        Tokens(own)
    with psycopg.connect(own) as connection, pytest.raises(psycopg.errors.InsufficientPrivilege):
        connection.execute("SELECT * FROM _forge.secrets")


def test_a_skill_that_is_dropped_and_made_again_starts_empty(shared_server, new_skill, postgres_url):
    name = new_skill().skill
    facts = Memory(url=shared_server.url, token=shared_server.token(skills=[name])).facts()
    facts.remember("The sky is green")
    assert len(facts.list()) == 1
    drop_skill(postgres_url, name)
    with pytest.raises(NotFoundError, match="no skill"):
        facts.list()
    Memory(name)
    assert facts.list() == []


def test_only_an_admin_creates_a_skill_that_the_token_does_not_name(shared_server):
    token, secret = shared_server.service.tokens.create(None)
    shared_server.minted.append(token.id)
    assert Memory(shared_server.skill, url=shared_server.url, token=secret).report().lift is None
    with pytest.raises(AccessError, match="create a skill"):
        Memory(f"test_{secrets.token_hex(6)}", url=shared_server.url, token=secret)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ("token create", InvalidInputError, "--all-skills"),
        ("token create --skill 9", InvalidInputError, "cannot name a skill"),
        ("token create --skill a --days 0", InvalidInputError, "days must be"),
        ("token create --skill a --name owner", InvalidInputError, "Choose another"),
        ("token revoke T-0", NotFoundError, "token list"),
        ("token link T-0", NotFoundError, "token list"),
        ("serve --public-url nowhere", InvalidInputError, "https://"),
        ("mcp --skill 9", InvalidInputError, "cannot name a skill"),
    ],
)
def test_bad_arguments(operator, arguments, error, words):
    with pytest.raises(error, match=words):
        run(*arguments.split())


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(UnavailableError, match=r"forge-memory\[server\]"):
        run("serve")
