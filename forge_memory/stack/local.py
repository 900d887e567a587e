"""The way in to the stack: each server's URL, their status, and stopping them."""

import os
from dataclasses import dataclass

from forge_memory.core.errors import UnavailableError
from forge_memory.core.private_files import explaining_os_errors
from forge_memory.core.settings import Settings
from forge_memory.stack.addresses import Neo4jAddress, PostgresAddress
from forge_memory.stack.neo4j_server import Neo4jServer
from forge_memory.stack.postgres_server import PostgresServer
from forge_memory.stack.server import LocalServer

LOCAL_STACK = "the local stack"


@dataclass(frozen=True, kw_only=True)
class ServiceStatus:
    """`managed` is false for a server of the user's own, which is `running` if its port answers."""

    name: str
    managed: bool
    installed: bool
    running: bool
    address: str | None

    @property
    def state(self) -> str:
        if self.running:
            return "running"
        return "unreachable" if not self.managed else "stopped" if self.installed else "not installed"


def postgres_url(settings: Settings) -> str:
    """The configured URL, else the local server's bootstrap URL, after starting it if need be."""
    return settings.postgres_url or _start(PostgresServer(settings.home))


def neo4j_url(settings: Settings) -> str:
    """The configured URL, else the local server's, after starting it if need be."""
    if settings.neo4j_url:
        return settings.neo4j_url
    if settings.postgres_url:
        raise UnavailableError(
            "No graph is configured: with FORGE_MEMORY_POSTGRES_URL set, no local server is started. "
            "Set FORGE_MEMORY_NEO4J_URL to bolt://USER:PASSWORD@HOST:PORT."
        )
    return _start(Neo4jServer(settings.home))


def down(settings: Settings) -> list[str]:
    """Stop this home's servers, whatever URLs are set, and name those that were running. The data stays."""
    servers = (PostgresServer(settings.home), Neo4jServer(settings.home))
    return [server.name for server in servers if server.stop()]


def status(settings: Settings) -> list[ServiceStatus]:
    """Postgres, then Neo4j. Nothing is fetched, started or written."""
    if settings.postgres_url:
        postgres = _external_status(PostgresServer.name, PostgresAddress.parse(settings.postgres_url))
    else:
        postgres = _local_status(PostgresServer(settings.home))
    if settings.neo4j_url:
        neo4j = _external_status(Neo4jServer.name, Neo4jAddress.parse(settings.neo4j_url))
    elif settings.postgres_url:
        neo4j = _external_status(Neo4jServer.name, None)
    else:
        neo4j = _local_status(Neo4jServer(settings.home))
    return [postgres, neo4j]


def has_graph(settings: Settings) -> bool:
    """Whether a Neo4j is configured, or the local one was ever set up."""
    return status(settings)[1].address is not None


def address_of(settings: Settings) -> str:
    """Of Postgres, without credentials."""
    return str(PostgresAddress.parse(settings.postgres_url)) if settings.postgres_url else LOCAL_STACK


def _start(server: LocalServer) -> str:
    if os.name != "posix":
        raise UnavailableError(
            "The local stack runs on Linux and macOS. Use WSL, or set FORGE_MEMORY_POSTGRES_URL and "
            "FORGE_MEMORY_NEO4J_URL to servers of your own."
        )
    return server.url()


def _local_status(server: LocalServer) -> ServiceStatus:
    with explaining_os_errors(server.folder):
        return ServiceStatus(
            name=server.name,
            managed=True,
            installed=server.is_installed(),
            running=server.process() is not None,
            address=server.address(),
        )


def _external_status(name: str, address: PostgresAddress | Neo4jAddress | None) -> ServiceStatus:
    return ServiceStatus(
        name=name,
        managed=False,
        installed=False,
        running=address is not None and address.answers(),
        address=None if address is None else str(address),
    )
