"""Sessions on Neo4j, and the one place where its driver's errors become ours."""

import contextlib
import logging
from collections.abc import Iterator

from neo4j import READ_ACCESS, WRITE_ACCESS, GraphDatabase, Session, exceptions

from forge_memory.core.errors import AccessError, ForgeMemoryError, InvalidInputError, UnavailableError
from forge_memory.core.settings import Settings
from forge_memory.stack.addresses import Neo4jAddress
from forge_memory.stack.local import neo4j_url

_CONNECT_SECONDS = 2
_LOGIN_SECONDS = 5
_ADVICE = "Run `forge-memory status`, or check FORGE_MEMORY_NEO4J_URL."

# The driver logs what it also raises. With no handler, Python would print that as well.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


@contextlib.contextmanager
def graph_session(settings: Settings, *, read_only: bool = False) -> Iterator[Session]:
    """A connection of the caller's own, so that threads and forked children have nothing to share."""
    address = Neo4jAddress.parse(neo4j_url(settings))
    if not address.scheme.startswith(("bolt", "neo4j")):
        raise InvalidInputError(
            f"FORGE_MEMORY_NEO4J_URL should begin with bolt:// or neo4j://, not {address.scheme}://."
        )
    try:
        with GraphDatabase.driver(
            str(address),
            auth=(address.user, address.password) if address.user else None,
            connection_timeout=_CONNECT_SECONDS,
            connection_acquisition_timeout=_LOGIN_SECONDS,
            notifications_min_severity="OFF",
            telemetry_disabled=True,
        ) as driver:
            try:
                driver.verify_connectivity()
            except ValueError as error:  # How older drivers report a host that does not resolve.
                raise exceptions.ServiceUnavailable(str(error)) from error
            with driver.session(default_access_mode=READ_ACCESS if read_only else WRITE_ACCESS) as session:
                yield session
    except (exceptions.Neo4jError, exceptions.DriverError) as error:
        raise _ours(error, address) from error


def server_version(settings: Settings) -> str:
    with graph_session(settings, read_only=True) as session:
        return str(session.run("CALL dbms.components() YIELD versions RETURN versions[0]").value()[0])


def _ours(error: Exception, address: Neo4jAddress) -> ForgeMemoryError:
    said = " ".join(str(getattr(error, "message", None) or error).split()).rstrip(".")
    if isinstance(error, exceptions.ConfigurationError):
        return InvalidInputError(f"FORGE_MEMORY_NEO4J_URL cannot be used: {said}.")
    if isinstance(error, exceptions.Neo4jError) and ".Security." in (error.code or ""):
        return AccessError(
            f"Neo4j at {address} refused: {said}. Check the credentials in FORGE_MEMORY_NEO4J_URL."
        )
    if isinstance(error, exceptions.ClientError):
        return ForgeMemoryError(f"Neo4j reported: {said}. Forge Memory needs Neo4j 5.26 or later.")
    return UnavailableError(f"Neo4j at {address} is unavailable: {said}. {_ADVICE}")
