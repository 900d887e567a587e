"""Check Postgres and Neo4j, if they are running."""

import ipaddress
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from forge_memory.admin.backup import archives
from forge_memory.admin.health.findings import Diagnosis, Status, judged, version_of
from forge_memory.admin.health.space import check_space
from forge_memory.core.errors import ForgeMemoryError
from forge_memory.core.settings import Settings
from forge_memory.postgres import inspecting, schema, skills
from forge_memory.postgres.connections import Connection, parameters
from forge_memory.postgres.erasure_files import backup_folder
from forge_memory.stack import ports
from forge_memory.stack.addresses import Neo4jAddress, PostgresAddress
from forge_memory.stack.models.embedding import embedder_for
from forge_memory.stack.neo4j_server import Neo4jServer
from forge_memory.stack.postgres_server import PostgresServer
from forge_memory.stack.server import LocalServer

_STALE = timedelta(days=2)
_IF_OFF: dict[str, tuple[Status, str]] = {
    "fsync": ("problem", "a power cut can corrupt the database"),
    "synchronous_commit": ("problem", "a crash can lose writes that were acknowledged"),
    "full_page_writes": ("warning", "a power cut can corrupt pages, unless the file system prevents it"),
    "autovacuum": ("warning", "tables grow, and erased rows stay on disk"),
}


def check_postgres(settings: Settings) -> Iterator[Diagnosis]:
    local = PostgresServer(settings.home)
    url = settings.postgres_url or _url_if_running(local)
    if url is None:
        yield from _stopped(local, "warning", "Run `forge-memory up`, so that its skills can be checked.")
        return
    address = PostgresAddress.parse(url)
    with inspecting.looking_at(url) as connection:
        server = inspecting.server(connection)
        kind = "a read-only replica" if server.is_replica else "a primary"
        found = f"{server.version} at {address}, {kind}, {server.bytes / 1e6:,.0f} MB"
        yield judged("postgres", version_of(server.version) >= (15,), found, "Use Postgres 15 or later.")
        is_recent = version_of(server.pgvector or "") >= (0, 5)
        yield judged("pgvector", is_recent, server.pgvector or "absent", "Install pgvector 0.5 or later.")
        yield judged(
            "connections",
            server.connections < 0.8 * server.most_connections,
            f"{server.connections} of {server.most_connections} in use",
            "Raise max_connections, or put a pooler in front.",
            "warning",
        )
        yield from _durability(connection)
        if not all(_is_local(host) for host, _ in address.servers):
            mode, is_encrypted = parameters(url).get("sslmode", "unset"), inspecting.is_encrypted(connection)
            yield judged(
                "postgres tls",
                is_encrypted and mode == "verify-full",
                f"{'encrypted' if is_encrypted else 'not encrypted'}, and sslmode is {mode}",
                "Add sslmode=verify-full and sslrootcert=FILE to FORGE_MEMORY_POSTGRES_URL.",
                "warning",
            )
        faults = inspecting.wrong_rights(connection)
        yield from (Diagnosis("rights", "problem", what, f"Run in psql: {mend};") for what, mend in faults)
        if not faults:
            yield Diagnosis(
                "rights", "ok", f"{server.role} {'may' if server.creates else 'may not'} create skills"
            )
        names = skills.list_skills(url)
        for name in names:
            yield (state := _skill(connection, settings, name))
            if state.status == "ok":
                yield from check_space(connection, name)
    yield from _backups(settings, names)


def check_neo4j(settings: Settings) -> Iterator[Diagnosis]:
    from forge_memory.graph.connection import server_version

    local = Neo4jServer(settings.home)
    if settings.postgres_url and not settings.neo4j_url:
        yield Diagnosis("neo4j", "warning", "none is configured", "Set FORGE_MEMORY_NEO4J_URL for `search`.")
        return
    url = settings.neo4j_url or _url_if_running(local)
    if url is None:
        yield from _stopped(local, "ok", None)
        return
    address, version = Neo4jAddress.parse(url), server_version(replace(settings, neo4j_url=url))
    yield judged(
        "neo4j", version_of(version) >= (5, 26), f"{version} at {address}", "Use Neo4j 5.26 or later."
    )
    if not _is_local(address.host):
        advice = "Begin FORGE_MEMORY_NEO4J_URL with bolt+s:// or neo4j+s://."
        yield judged("neo4j tls", address.scheme.endswith("+s"), address.scheme, advice, "warning")


def _url_if_running(server: LocalServer) -> str | None:
    """Unlike `server.url`, this never starts it."""
    address = server.address()
    if address is None or server.process() is None:
        return None
    return address.replace("://", f"://{server.user}:{server.password()}@", 1)


def _stopped(server: LocalServer, status: Status, advice: str | None) -> Iterator[Diagnosis]:
    state = "stopped" if server.is_installed() else "not installed"
    yield Diagnosis(server.name, status, f"the local server is {state}; it starts when it is needed", advice)
    if port := server.port():
        is_free = ports.is_free(port)
        yield judged(
            f"{server.name} port",
            is_free,
            f"{port} is {'free' if is_free else 'taken by another program'}",
            "Stop that program, or give clients the URL that `forge-memory env` prints after the next start.",
            "warning",
        )


def _durability(connection: Connection) -> Iterator[Diagnosis]:
    off = [name for name in _IF_OFF if inspecting.setting(connection, name) == "off"]
    for name in off:
        status, risk = _IF_OFF[name]
        mend = f"Run in psql: ALTER SYSTEM SET {name} = on; SELECT pg_reload_conf();"
        yield Diagnosis("durability", status, f"{name} is off: {risk}", mend)
    if not off:
        yield Diagnosis("durability", "ok", f"{', '.join(_IF_OFF)} are on")


def _skill(connection: Connection, settings: Settings, name: str) -> Diagnosis:
    check, known, ours = f"skill {name}", schema.revisions(), embedder_for(settings).name
    try:
        revision, embedder = inspecting.skill_state(connection, name)
    except ForgeMemoryError as error:
        return Diagnosis(check, "problem", "it cannot be read", str(error))
    if revision != known[-1]:
        advice = "Run `forge-memory upgrade`." if revision in known else "Upgrade Forge Memory."
        return Diagnosis(check, "problem", f"format {revision}, where this version uses {known[-1]}", advice)
    return judged(
        check,
        embedder in (None, ours),
        f"format {revision}, vectors from {embedder or 'no model yet'}",
        f"The settings name {ours}. Set them as they were, or run `forge-memory reembed --skill {name}`.",
    )


def _backups(settings: Settings, names: list[str]) -> Iterator[Diagnosis]:
    folder, since = backup_folder(settings), datetime.now(UTC) - _STALE
    held = archives.named_in(folder)
    stale = [
        name for name in names if name not in held or held[name][-1].name < archives.name_of(name, since)
    ]
    found = f"{len(names) - len(stale)} of {len(names)} skills have one from the last two days in {folder}"
    advice = (
        f"Run `forge-memory backup` daily, or set FORGE_MEMORY_BACKUPS. Without: {', '.join(stale[:10])}."
    )
    if names:
        yield judged("backups", not stale, found, advice, "warning")


def _is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.startswith(("/", "@"))
