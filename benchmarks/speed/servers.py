"""The Postgres and the Neo4j that all systems share: the configured ones, else the local stack's."""

from typing import Any
from urllib.parse import urlsplit

import neo4j
import psycopg
from psycopg import sql

from benchmarks.speed.stores import PREFIX
from benchmarks.speed.systems import PRODUCT
from forge_memory.core.settings import Settings
from forge_memory.postgres.skills import drop_skill, list_skills
from forge_memory.stack import local
from forge_memory.stack.addresses import Neo4jAddress


def postgres_url(database: str | None = None) -> str:
    url = local.postgres_url(Settings.from_environment())
    return urlsplit(url)._replace(path=f"/{database}").geturl() if database else url


def run(query: Any, values: Any = None, *, database: str | None = None) -> list[Any]:
    with psycopg.connect(postgres_url(database), autocommit=True) as connection:
        cursor = connection.execute(query, values)
        return [row[0] for row in cursor] if cursor.description else []


def url_for(system: str, store: str) -> str:
    """A peer on Postgres gets a database for each store, which is made if need be."""
    if system == "graphiti":
        return local.neo4j_url(Settings.from_environment())
    if system == PRODUCT:
        return postgres_url()
    if store not in run("SELECT datname FROM pg_database"):
        run(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(store)))
    return postgres_url(store)


def analyse(system: str, store: str) -> None:
    """What autovacuum would do after a load, done before the timing and not during it."""
    if system == PRODUCT:
        tables = run("SELECT tablename FROM pg_tables WHERE schemaname = %s", [store])
        names = sql.SQL(", ").join(sql.Identifier(store, table) for table in tables)
        run(sql.SQL("VACUUM ANALYZE {}").format(names))
    elif system != "graphiti":
        run("VACUUM ANALYZE", database=store)


def describe() -> str:
    (postgres,), (vector,) = (
        run("SHOW server_version"),
        run("SELECT default_version FROM pg_available_extensions WHERE name = 'vector'"),
    )
    settings = (f"{n}={run(f'SHOW {n}')[0]}" for n in ("fsync", "synchronous_commit", "shared_buffers"))
    return f"Postgres {postgres} ({', '.join(settings)}), pgvector {vector}"


def drop_skills(starting: str) -> None:
    for skill in list_skills(postgres_url()):
        if skill.startswith(starting):
            drop_skill(postgres_url(), skill)


def drop(system: str) -> None:
    """Every store of this system."""
    starting = f"{PREFIX}{system}_"
    if system == PRODUCT:
        drop_skills(starting)
        drop_skills(f"{PREFIX}lessons_")
    elif system == "graphiti":
        address = Neo4jAddress.parse(url_for(system, ""))
        driver = neo4j.GraphDatabase.driver(str(address), auth=(address.user, address.password))
        with driver, driver.session() as session:
            query = """MATCH (node:Entity) WHERE node.group_id STARTS WITH $starting
                       CALL (node) { DETACH DELETE node } IN TRANSACTIONS OF 20 ROWS"""
            session.run(query, starting=starting).consume()
    else:
        for name in run("SELECT datname FROM pg_database WHERE starts_with(datname, %s)", [starting]):
            run(sql.SQL("DROP DATABASE {} WITH (FORCE)").format(sql.Identifier(name)))
