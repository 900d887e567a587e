"""The product's stores, which are loaded once and kept. A load that was cut short goes on from there."""

import sys
from pathlib import Path
from typing import Any

from benchmarks.speed import lessons
from benchmarks.speed.vectors import Embedder
from forge_memory import Memory
from forge_memory.core.settings import Settings

PREFIX = "speed_"
"""Of every skill, database and graph group that this benchmark makes."""
_FAMILIES_A_DREAM = 1000


def folder() -> Path:
    path = Settings.from_environment().home / "speed"
    path.mkdir(parents=True, exist_ok=True)
    return path


def tell(news: str) -> None:
    print(news, file=sys.stderr, flush=True)


def opened(name: str, embedder: Embedder) -> Memory:
    return Memory(PREFIX + name, embedder=embedder)


def value(memory: Memory, query: Any) -> Any:
    with memory._skill.database.transaction(all_users=True) as connection:
        return connection.execute(query).fetchall()[0][0]


def live_lessons(memory: Memory) -> int:
    return int(value(memory, "SELECT count(*) FROM lessons WHERE state = 'live'"))


def lesson_store(size: int, embedder: Embedder) -> Memory:
    memory, families = opened(f"lessons_{size}", embedder), lessons.families_for(size)
    for start in range(0, families, _FAMILIES_A_DREAM):
        batch = range(start, min(start + _FAMILIES_A_DREAM, families))
        learned = f"SELECT count(dream_id) FROM verdicts WHERE attempt_id = 'A-{batch[-1]}-0-0'"
        if not value(memory, learned):
            with embedder.loading(first_line):
                lessons.learn(memory, batch)
            tell(f"{memory.skill}: {live_lessons(memory):,} lessons")
    return memory


def first_line(text: str) -> str:
    """Embedding each lesson's steps would be most of the load. Often the rest is its item's title."""
    return text.partition("\n")[0].removeprefix("Worked for: ")


def drop_undreamt(memory: Memory) -> None:
    """The attempts that an earlier measurement recorded, so that each starts from the same history."""
    with memory._skill.database.transaction(all_users=True) as connection:
        connection.execute("DELETE FROM attempts WHERE id IN (SELECT attempt_id FROM pending)")
