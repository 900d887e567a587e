"""Forge Memory's facts, with default settings."""

import functools
from collections.abc import Sequence
from dataclasses import asdict

from benchmarks.speed import stores
from benchmarks.speed.prose import Turn
from benchmarks.speed.systems import LIMIT, Place
from benchmarks.speed.vectors import Embedder


class Adapter:
    package = "forge-memory"

    def __init__(self, place: Place, embedder: Embedder) -> None:
        memory = stores.opened(place.name.removeprefix(stores.PREFIX), embedder)
        self._facts = functools.cache(memory.facts)

    def held(self, user: str) -> list[str]:
        return [fact.id for fact in self._facts(user).list()]

    def load(self, user: str, turns: Sequence[Turn]) -> None:
        self._facts(user).remember_many(map(asdict, turns))

    def write(self, user: str, turn: Turn) -> None:
        self._facts(user).remember(turn.text, id=turn.id, session=turn.session)

    def search(self, user: str, question: str) -> list[str]:
        return [fact.id for fact in self._facts(user).search(question, limit=LIMIT)]
