"""The product's embedder, as every system is given it. Peers' environments import this too."""

import contextlib
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from forge_memory.core.settings import Settings
from forge_memory.core.vectors import DIMENSIONS, Vectors
from forge_memory.stack.models.embedding import embedder_for

__all__ = ["DIMENSIONS", "Embedder"]


class Embedder:
    """Embeds afresh and adds up the time that takes, except while `loading`."""

    def __init__(self, folder: Path) -> None:
        self._model = embedder_for(Settings.from_environment())
        self.name = self._model.name
        self.seconds = 0.0
        self._kept = sqlite3.connect(folder / "vectors.sqlite", timeout=600, check_same_thread=False)
        self._kept.executescript(
            """PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
               CREATE TABLE IF NOT EXISTS vectors (model, text, vector, PRIMARY KEY (model, text))"""
        )
        self._shorten: Callable[[str], str] | None = None

    @contextlib.contextmanager
    def loading(self, shorten: Callable[[str], str] = str) -> Iterator[None]:
        """Each text is embedded once, for all systems and all runs. Nothing in here is timed."""
        self._shorten = shorten
        try:
            yield
        finally:
            self._shorten = None

    def embed(self, texts: Sequence[str]) -> Vectors:
        if shorten := self._shorten:
            return np.array([self._once(shorten(text)) for text in texts], "f4").reshape(-1, DIMENSIONS)
        start = time.perf_counter()
        vectors: Vectors = self._model.embed(texts)
        self.seconds += time.perf_counter() - start
        return vectors

    def lists(self, texts: Sequence[str]) -> list[list[float]]:
        rows: list[list[float]] = self.embed(texts).tolist()
        return rows

    def timed(self, call: Callable[[], object]) -> tuple[float, float]:
        """The seconds that a call takes, and those of them that go to embedding."""
        before, start = self.seconds, time.perf_counter()
        call()
        return time.perf_counter() - start, self.seconds - before

    def _once(self, text: str) -> Vectors:
        query = "SELECT vector FROM vectors WHERE model = ? AND text = ?"
        if row := self._kept.execute(query, [self.name, text]).fetchone():
            return np.frombuffer(row[0], "f4")
        vector: Vectors = self._model.embed([text])[0]
        with self._kept:
            self._kept.execute(
                "INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", [self.name, text, vector.tobytes()]
            )
        return vector
