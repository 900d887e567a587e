"""Run an operator's own Cypher, read-only, and give its rows as plain data."""

import math
from collections.abc import Mapping
from typing import Any

from neo4j import Session
from neo4j.exceptions import ClientError
from neo4j.graph import Node, Path, Relationship
from neo4j.spatial import Point
from neo4j.time import Date, DateTime, Duration, Time

from forge_memory.core.errors import AccessError, InvalidInputError
from forge_memory.graph.elements import VECTORS


def read_rows(
    session: Session, cypher: str, parameters: Mapping[str, object]
) -> tuple[list[str], list[dict[str, Any]]]:
    """The columns and the rows. The session is one opened for reading, in which the server refuses writes."""
    try:
        with session.begin_transaction() as transaction:
            result = transaction.run(cypher, dict(parameters))
            columns, rows = list(result.keys()), [_plain(dict(record)) for record in result]
            transaction.rollback()
    except ClientError as error:
        if (error.code or "").endswith((".AccessMode", ".Forbidden", ".ForbiddenOnReadOnlyDatabase")):
            raise AccessError(
                "The query would write, and `cypher` is read-only. The graph follows Postgres: "
                "change it with teach, retire or forget."
            ) from error
        hint = "\nPass --skill to set $skill." if "parameter(s): skill" in (error.message or "") else ""
        raise InvalidInputError(f"Neo4j rejected the query: {error.message}{hint}") from error
    return columns, rows


def _plain(value: Any) -> Any:
    match value:
        case Node():
            return _properties(value) | {"labels": sorted(value.labels)}
        case Relationship():
            return _properties(value) | {"type": value.type}
        case Path():
            return {"nodes": _plain(value.nodes), "edges": _plain(value.relationships)}
        case DateTime() | Date() | Time() | Duration():
            return value.iso_format()
        case Point():
            return {"srid": value.srid, "coordinates": list(value)}
        case dict():
            return {key: _plain(each) for key, each in value.items()}
        case list() | tuple():
            return [_plain(each) for each in value]
        case bytes() | bytearray():
            return value.hex()
        case float() if not math.isfinite(value):
            return str(value)  # JSON has no NaN.
    return value


def _properties(entity: Node | Relationship) -> dict[str, Any]:
    return {key: _plain(value) for key, value in sorted(entity.items()) if key not in VECTORS}
