import socket
from dataclasses import replace

import pytest

from forge_memory.core.errors import InvalidInputError, UnavailableError
from forge_memory.stack import local
from forge_memory.stack.addresses import Neo4jAddress, PostgresAddress


def test_configured_urls_are_returned_and_nothing_is_fetched(settings):
    own = replace(settings, postgres_url="postgresql://db.example/x", neo4j_url="bolt://graph.example")
    assert (local.postgres_url(own), local.neo4j_url(own)) == (own.postgres_url, own.neo4j_url)
    assert not settings.home.exists()


def test_a_postgres_of_ones_own_needs_a_neo4j_of_ones_own(settings, closed_port):
    own = replace(settings, postgres_url=f"postgresql://127.0.0.1:{closed_port}/x")
    with pytest.raises(UnavailableError, match="Set FORGE_MEMORY_NEO4J_URL"):
        local.neo4j_url(own)
    assert local.status(own)[1] == local.ServiceStatus(
        name="neo4j", managed=False, installed=False, running=False, address=None
    )
    assert not settings.home.exists()


def test_status_and_down_leave_a_fresh_home_alone(settings):
    assert local.status(settings) == [
        local.ServiceStatus(name=name, managed=True, installed=False, running=False, address=None)
        for name in ("postgres", "neo4j")
    ]
    assert local.down(settings) == []
    assert not settings.home.exists()


def test_status_says_whether_a_configured_port_answers(settings, closed_port):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        open_port = listener.getsockname()[1]
        postgres, neo4j = local.status(
            replace(
                settings,
                postgres_url=f"postgresql://me:secret@127.0.0.1:{open_port}/x",
                neo4j_url=f"bolt://neo4j:secret@127.0.0.1:{closed_port}",
            )
        )
    assert (postgres.managed, postgres.running) == (False, True)
    assert (neo4j.managed, neo4j.running) == (False, False)
    assert postgres.address == f"postgresql://127.0.0.1:{open_port}/x"
    assert neo4j.address == f"bolt://127.0.0.1:{closed_port}"


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgres://me@db.example/x?password=secret", "postgresql://db.example:5432/x"),
        ("postgresql://me:secret@a.example:1,[::1]:2/x", "postgresql://a.example:1,[::1]:2/x"),
        ("host=db.example password=secret dbname=x", "postgresql://db.example:5432/x"),
    ],
)
def test_every_form_of_postgres_url_is_shown_without_its_password(url, shown):
    assert str(PostgresAddress.parse(url)) == shown


def test_neo4j_credentials_are_percent_decoded():
    address = Neo4jAddress.parse("neo4j+s://me:p%40ss%2F@graph.example")
    assert (address.user, address.password, str(address)) == ("me", "p@ss/", "neo4j+s://graph.example:7687")


@pytest.mark.parametrize(
    ("kind", "url"),
    [
        (PostgresAddress, "secret"),
        (PostgresAddress, "postgresql://me:a@secret@db.example/x"),
        (PostgresAddress, "postgresql://me:1/secret@db.example/x"),
        (Neo4jAddress, "secret"),
        (Neo4jAddress, "bolt://me:secret/x@graph.example"),
        (Neo4jAddress, "bolt://me:1#secret@graph.example"),
    ],
)
def test_a_malformed_url_is_refused_without_being_quoted(kind, url):
    with pytest.raises(InvalidInputError, match="should look like") as refusal:
        kind.parse(url)
    assert "secret" not in str(refusal.value)


def test_importing_the_stack_is_light(settings, another_process):
    code = "import sys, forge_memory.stack.models.downloads, forge_memory.stack.shell; print(*sys.modules)"
    modules = set(another_process(settings, code).communicate()[0].split())
    assert "forge_memory.stack.shell" in modules
    assert not modules & {"rattler", "httpx", "tqdm", "neo4j"}
