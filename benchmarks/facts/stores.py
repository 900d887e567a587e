"""The three stores, behind one interface. Each commits every write before it returns."""

import sqlite3
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Protocol

import numpy as np

from benchmarks.facts.workload import Statement
from dream.text.words import STOP_WORDS, words
from forge_memory import Fact, Memory
from forge_memory.core.settings import Settings
from forge_memory.core.tokens import count_tokens
from forge_memory.core.vectors import Vectors
from forge_memory.facts.search.cache import indexes_of
from forge_memory.facts.upkeep import tend
from forge_memory.stack.models.embedding import embedder_for

LIMIT = 5


@dataclass(frozen=True)
class Hit:
    statements: tuple[str, ...]
    state: str = "current"
    confidence: float = 1.0
    """A store that has no confidence presents everything as certain."""


class Store(Protocol):
    def write(self, user: str, statement: Statement) -> None: ...
    def tend(self) -> None: ...
    def search(self, user: str, question: str, valid_at: datetime | None = None) -> list[Hit]: ...
    def prompt_tokens(self, user: str, question: str) -> int: ...
    def held(self, user: str) -> list[Hit]: ...
    def size(self) -> int: ...
    def cache_hits(self) -> float | None: ...


class Product:
    def __init__(self, skill: str) -> None:
        self._memory = Memory(skill)

    def write(self, user: str, statement: Statement) -> None:
        self._memory.facts(user).remember(
            statement.text,
            id=statement.id,
            key=statement.key,
            value=statement.value if statement.key else None,
            source=statement.source,
            reliability=statement.reliability,
            at=statement.at,
        )

    def tend(self) -> None:
        tend(self._memory._skill)

    def search(self, user: str, question: str, valid_at: datetime | None = None) -> list[Hit]:
        found = self._memory.facts(user).search(question, valid_at=valid_at, limit=LIMIT)
        return [_hit(fact) for fact in found]

    def prompt_tokens(self, user: str, question: str) -> int:
        return self._memory.facts(user).context(question).tokens

    def held(self, user: str) -> list[Hit]:
        return [_hit(fact) for fact in self._memory.facts(user).list()]

    def size(self) -> int:
        with self._memory._skill.database.transaction() as connection:
            sizes = "SELECT sum(pg_total_relation_size(name)) FROM unnest(%s::regclass[]) name"
            return int(connection.execute(sizes, [["facts", "fact_log", "fact_users"]]).fetchall()[0][0])

    def cache_hits(self) -> float | None:
        outcomes = indexes_of(self._memory._skill).outcomes
        return outcomes["hit"] / outcomes.total()


class _OnSqlite:
    def __init__(self, path: Path, schema: str) -> None:
        self._path = path
        self.database = sqlite3.connect(path)
        self.database.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; {schema}")

    def tend(self) -> None:
        self.database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def search(self, user: str, question: str, valid_at: datetime | None = None) -> list[Hit]:
        until = valid_at.timestamp() if valid_at else np.inf
        return [Hit((id,)) for id, _ in self._find(user, question, until)]

    def prompt_tokens(self, user: str, question: str) -> int:
        return count_tokens("\n".join(text for _, text in self._find(user, question, np.inf)))

    def held(self, user: str) -> list[Hit]:
        return [Hit(row) for row in self.database.execute("SELECT id FROM facts WHERE user = ?", [user])]

    def size(self) -> int:
        return self._path.stat().st_size

    def cache_hits(self) -> float | None:
        return None

    def _find(self, user: str, question: str, until: float) -> list[tuple[str, str]]:
        raise NotImplementedError


class LatestWins(_OnSqlite):
    """A new row replaces the one with its key or, with no key, its text. Search is FTS5's BM25."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            path,
            """CREATE TABLE IF NOT EXISTS facts (user, slot, id, text, at, UNIQUE (user, slot));
               CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, tokenize = porter)""",
        )

    def write(self, user: str, statement: Statement) -> None:
        with self.database:
            (row,) = self.database.execute(
                """INSERT INTO facts VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
                   SET id = excluded.id, text = excluded.text, at = excluded.at RETURNING rowid""",
                [user, statement.key or statement.text, statement.id, statement.text, _seconds(statement)],
            ).fetchone()
            self.database.execute(
                "REPLACE INTO words (rowid, text) VALUES (?, ?)", [row, _document(statement)]
            )

    def _find(self, user: str, question: str, until: float) -> list[tuple[str, str]]:
        query = " OR ".join(f'"{word}"' for word in words(question) if word not in STOP_WORDS)
        return self.database.execute(
            """SELECT id, facts.text FROM words JOIN facts ON facts.rowid = words.rowid
               WHERE words MATCH ? AND user = ? AND at <= ? ORDER BY rank, at DESC LIMIT ?""",
            [query, user, until, LIMIT],
        ).fetchall()


class VectorStore(_OnSqlite):
    """Keeps every statement, and returns the nearest by cosine. It uses the product's embedder."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "CREATE TABLE IF NOT EXISTS facts (user, id, text, at, vector)")
        self._embed = embedder_for(Settings.from_environment()).embed
        self._rows: dict[str, list[tuple[str, str, float, Vectors]]] = defaultdict(list)
        for user, id, text, at, vector in self.database.execute("SELECT * FROM facts"):
            self._rows[user].append((id, text, at, np.frombuffer(vector, "f4")))

    def write(self, user: str, statement: Statement) -> None:
        row = statement.id, statement.text, _seconds(statement), self._embed([_document(statement)])[0]
        with self.database:
            self.database.execute(
                "INSERT INTO facts VALUES (?, ?, ?, ?, ?)", [user, *row[:3], row[3].tobytes()]
            )
        self._rows[user].append(row)

    def _find(self, user: str, question: str, until: float) -> list[tuple[str, str]]:
        rows = [row for row in self._rows[user] if row[2] <= until]
        nearness = np.array([row[3] for row in rows]) @ self._embed([question])[0]
        return [rows[at][:2] for at in np.argsort(-nearness, kind="stable")[:LIMIT]]


def _hit(fact: Fact) -> Hit:
    return Hit(tuple(fact.statements), fact.state, fact.confidence)


def _document(statement: Statement) -> str:
    return f"{statement.key.replace('_', ' ')}: {statement.text}" if statement.key else statement.text


def _seconds(statement: Statement) -> float:
    return statement.at.timestamp() if statement.at else 0
