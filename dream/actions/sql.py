"""Read SQL. Only literals are values: a table or a column that was never seen may not exist."""

import json
import re
from collections.abc import Iterator, Sequence

from dream.actions.operation import Operation, StepToken, Value
from dream.patterns import regex

_SQL = regex(
    r"\s*(?:(SELECT|WITH|SHOW|DESCRIBE|DESC|EXPLAIN|PRAGMA|INSERT|UPDATE|DELETE|CREATE|ALTER|DROP)\s"
    r"|(select)\s(?=[^;]{0,2000}\bfrom\b)|(show)\s(?=tables|columns|databases)"
    r"|(insert)\s(?=into)|(delete)\s(?=from\s\w+\swhere)|(update)\s(?=\w+\sset\b))"
)
_SQL_WRITES = regex(r"\b(insert|update|delete|(?<!show )create|alter|drop|merge|into|truncate|grant)\b", re.I)
# In double quotes it may be a column's name, unless something is compared with it.
_SQL_LITERAL = regex(
    r"""'([^'\\]*)'|(?:[=<>]|\b(?i:like)) ?\\?"([^"\\]*)\\?"|(?<![\w.])(\d+(?:\.\d+)?)(?![\w.])"""
)
_JSON_TEXT = regex(r'"(?:[^"\\]|\\.)*+"')
_SHOWS_COLUMNS = regex(
    r"(?:desc(?:ribe)?|show (?:columns|fields) (?:from|in)|pragma table_info|\\d)\W+(\w+)\W*", re.IGNORECASE
)
_CLIENTS = ("sqlite3", "psql", "mysql", "mariadb", "duckdb")
_CLIENT_COMMAND = regex(r"(?:\.schema|\.tables|\\d[t+]?)(?: [\w.]+)?")
_CLIENT_ACTS = regex(
    r"(?i)\b(?:vacuum|reindex|set|flush|pg_\w+\(|pragma \w+ ?=)|(?:^| )(?:-f|-o|\.(?!schema|tables)\w)"
)


def read_sql(text: str) -> tuple[Operation, ...] | None:
    if not (found := _SQL.match(text)):
        return None
    values, tokens, done = list(literals(text, 0, len(text))), [], 0
    for each in values:
        tokens += [StepToken(_code(text[done : each.start])), StepToken(text[each.start : each.end], True)]
        done = each.end
    tokens.append(StepToken(_code(text[done:]).rstrip("; ")))
    return (
        Operation(
            text=text,
            tokens=tuple(tokens),
            program=found[found.lastindex or 0].upper(),
            values=tuple(values),
            read_only=not any(_SQL_WRITES.search(each.text) for each in tokens if not each.is_value),
        ),
    )


def query_in(operation: Operation) -> str | None:
    """The query that it is, or that it hands to a tool or to a database's shell."""
    if operation.commands:
        return query_of_client(operation.commands[0])
    if not operation.is_call:
        return operation.text.strip() if is_sql(operation.text) else None
    quoted = _JSON_TEXT.findall(operation.text, len(operation.program))
    texts = (json.loads(each) for each in quoted if operation.subcommand.isupper())
    return next((each.strip() for each in texts if is_sql(each)), None)


def selects(operation: Operation) -> bool:
    """Whether it asks for rows, and not how a database is laid out."""
    return (query_in(operation) or "").lower().startswith(("select", "with"))


def described_table(operation: Operation) -> str | None:
    """The table whose columns it asks for, in any dialect."""
    found = _SHOWS_COLUMNS.fullmatch(query_in(operation) or "")
    return found[1] if found else None


def query_of_client(command: Sequence[str]) -> str | None:
    queries = (each for each in command[1:] if is_sql(each) or _CLIENT_COMMAND.fullmatch(each))
    return next(queries, "").strip() or None if command[0] in _CLIENTS else None


def client_only_reads(command: Sequence[str]) -> bool:
    words = " ".join(command[1:])
    return query_of_client(command) is not None and not (
        _SQL_WRITES.search(words) or _CLIENT_ACTS.search(words)
    )


def is_sql(text: str) -> bool:
    return bool(_SQL.match(text))


def literals(text: str, start: int, end: int) -> Iterator[Value]:
    for found in _SQL_LITERAL.finditer(text, start, end):
        yield Value(*found.span(found.lastindex or 0), "number" if found[3] else "field", "literal")


def _code(sql: str) -> str:
    return " ".join(re.findall(r"\w+|\S", sql.replace('"', "'").lower()))
