"""Sessions on Neo4j, and the one place where its driver's errors become ours."""

import contextlib
import logging
import warnings
from collections.abc import Iterator

from neo4j import READ_ACCESS, WRITE_ACCESS, GraphDatabase, Session, exceptions

from forge_memory.core.errors import (
    AccessError,
    ForgeMemoryError,
    GraphError,
    InvalidInputError,
    UnavailableError,
)
from forge_memory.core.settings import Settings
from forge_memory.stack.addresses import Neo4jAddress
from forge_memory.stack.local import neo4j_url

_CONNECT_SECONDS = 2
_LOGIN_SECONDS = 5
_ADVICE = "Run `forge-memory status`, or check FORGE_MEMORY_NEO4J_URL."
_LONGEST_REASON = 500
_READ_ONLY = (exceptions.ForbiddenOnReadOnlyDatabase, exceptions.NotALeader, exceptions.Forbidden)
# Neo4j calls these transient, but the same statement meets them again.
_TOO_LARGE = {
    "MemoryPoolOutOfMemoryError",
    "OutOfMemoryError",
    "StackOverFlowError",
    "TransactionMemoryLimit",
}
# It calls these errors of the client or of the database, but they come of a stop, a timeout or a full disk.
_INTERRUPTED = {
    "LockClientStopped",
    "Terminated",
    "TransactionLogError",
    "TransactionStartFailed",
    "TransactionTimedOut",
    "TransactionTimedOutClientConfiguration",
}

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
    if isinstance(error, _READ_ONLY):
        return AccessError(f"Neo4j at {address} takes no writes: {said}. Check FORGE_MEMORY_NEO4J_URL.")
    if _is_outage(error):
        return UnavailableError(f"Neo4j at {address} is unavailable: {said}. {_ADVICE}")
    needs = " Forge Memory needs Neo4j 5.26 or later." * isinstance(error, exceptions.CypherSyntaxError)
    return GraphError(f"Neo4j at {address} refused a statement: {said[:_LONGEST_REASON]}.{needs}")


def refuses_the_data(error: exceptions.Neo4jError) -> bool:
    """Whether a write of other data, or of less, could succeed."""
    is_about_us = isinstance(error, (*_READ_ONLY, exceptions.CypherSyntaxError))
    return not (is_about_us or ".Security." in (error.code or "") or _is_outage(error))


def warn_left_out(what: str, error: exceptions.Neo4jError) -> None:
    """Without Neo4j's message, which may quote the data."""
    warnings.warn(
        f"{what} is left out of the graph, as Neo4j refused it ({error.code}). Recall does not need the "
        "graph. Neo4j's log has the cause, and `forge-memory repair` tries again.",
        stacklevel=2,
    )


def _is_outage(error: Exception) -> bool:
    """Whether the same statement can succeed later. The driver's classes alone do not tell."""
    if not isinstance(error, exceptions.Neo4jError):
        return not isinstance(error, exceptions.BrokenRecordError | exceptions.ResultNotSingleError)
    title = (error.code or "").rpartition(".")[2]
    if isinstance(error, exceptions.TransientError):
        return title not in _TOO_LARGE
    # Older drivers report their own wait for a connection as a ClientError with no code.
    return not title or title in _INTERRUPTED
