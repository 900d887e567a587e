"""Turn text into unit vectors: the local MiniLM model, or an endpoint that the user configured."""

import functools
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from forge_memory.core import inputs
from forge_memory.core.deadlines import time_left
from forge_memory.core.errors import InvalidInputError, UnavailableError
from forge_memory.core.settings import Embedder, Endpoint, Settings
from forge_memory.core.vectors import DIMENSIONS, Vectors, unit
from forge_memory.stack.models.bert import MAX_CHARACTERS, Bert

_REMOTE_BATCH = 128


def embedder_for(settings: Settings) -> Embedder:
    """Its rows are unit vectors of the one size that skills store."""
    if isinstance(settings.embedder, Endpoint | None):
        return _ours(settings.embedder or settings.home)
    return _Custom(settings.embedder)


@functools.cache
def _ours(source: Endpoint | Path) -> Embedder:
    return _Remote(source) if isinstance(source, Endpoint) else _MiniLM(Settings(home=source))


def embed(texts: Sequence[str]) -> list[list[float]]:
    """Embed as Forge Memory does, for a client that searches the graph itself.

    Args:
        texts: One or more.

    Returns:
        A vector for each text.

    Raises:
        UnavailableError: The model cannot be fetched or reached.
    """
    given = [texts] if isinstance(texts, str) else texts
    vectors: list[list[float]] = embedder_for(Settings.from_environment()).embed(given).tolist()
    return vectors


def openai_client(endpoint: Endpoint) -> Any:
    try:
        import openai
    except ImportError as error:
        raise UnavailableError("An endpoint is configured: install Forge Memory's 'openai' extra.") from error
    return openai.OpenAI(base_url=endpoint.url, api_key=endpoint.key, timeout=60, max_retries=1)


class _MiniLM:
    name = "all-MiniLM-L6-v2-quantized"

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @functools.cached_property
    def _model(self) -> Bert:
        from forge_memory.stack.models.downloads import model_folder

        return Bert(model_folder(self._settings) / "model_quantized.onnx")

    def embed(self, texts: Sequence[str]) -> Vectors:
        means = [self._model.read(text).mean(axis=0) for text in texts]
        return unit(means) if means else np.empty((0, DIMENSIONS), "f4")


class _Remote:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self.name = f"endpoint:{endpoint.model}"

    @functools.cached_property
    def _client(self) -> Any:
        return openai_client(self._endpoint)

    def embed(self, texts: Sequence[str]) -> Vectors:
        client = self._client
        if (left := time_left()) is not None:
            client = client.with_options(timeout=max(left, 0.01), max_retries=0)
        rows: list[list[float]] = []
        for start in range(0, len(texts), _REMOTE_BATCH):
            batch = [text[:MAX_CHARACTERS] or " " for text in texts[start : start + _REMOTE_BATCH]]
            try:
                answer = client.embeddings.create(
                    model=self._endpoint.model, input=batch, encoding_format="float"
                )
                by_index = {row.index: row.embedding for row in answer.data}
                rows += [by_index[index] for index in range(len(batch))]
            except Exception as error:  # A malformed answer can raise nearly anything.
                raise UnavailableError(
                    f"The embedding endpoint failed ({error!r}). Check FORGE_MEMORY_EMBEDDER_URL and _MODEL."
                ) from error
        return unit([_fitted(row) for row in rows]) if rows else np.empty((0, DIMENSIONS), "f4")


class _Custom:
    def __init__(self, model: Embedder) -> None:
        self._model = model
        self.name = inputs.identifier(getattr(model, "name", None), "An embedder's name")

    def embed(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return np.empty((0, DIMENSIONS), "f4")
        try:
            rows = np.asarray(self._model.embed(texts), dtype=np.float32)
        except Exception as error:
            raise UnavailableError(f"The embedder {self.name!r} failed ({error!r}).") from error
        if rows.ndim != 2 or len(rows) != len(texts) or not np.isfinite(rows).all():
            raise InvalidInputError(f"The embedder {self.name!r} must give one row of numbers for each text.")
        return unit(list(map(_fitted, rows)))


def _fitted(row: Any) -> Any:
    """Every skill's vectors have one size: shorter ones are padded, and longer ones projected."""
    vector = np.asarray(row, dtype=np.float32)
    if len(row) <= DIMENSIONS:
        return np.pad(vector, (0, DIMENSIONS - len(row)))
    return vector @ _projection(len(row))


@functools.cache
def _projection(size: int) -> Vectors:
    # Random signs keep angles nearly as they were. A hash gives the same ones in every version of numpy.
    bits = np.frombuffer(hashlib.shake_128(b"forge-memory").digest(size * DIMENSIONS), dtype=np.uint8) & 1
    return (bits.astype(np.float32) * 2 - 1).reshape(size, DIMENSIONS)
