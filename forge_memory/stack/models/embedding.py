"""Turn text into unit vectors: the local MiniLM model, or an endpoint that the user configured."""

import functools
import hashlib
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from forge_memory.core import inputs
from forge_memory.core.errors import InvalidInputError, UnavailableError
from forge_memory.core.settings import Embedder, Endpoint, Settings
from forge_memory.core.vectors import DIMENSIONS, Vectors, np, unit
from forge_memory.stack.models.bert import MAX_CHARACTERS, Bert
from forge_memory.stack.models.endpoints import EndpointError, RefusedError, post

_REMOTE_BATCH = 128
_SHORTEST_CUT = 64
"""Every model has room for this many characters, so a shorter text is refused for what it says."""
_SECONDS = 60
_LARGEST_ANSWER = 100_000_000
_ADVICE = "Check FORGE_MEMORY_EMBEDDER_URL, _MODEL and _KEY."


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
        InvalidInputError: An endpoint refuses one of the texts.
        UnavailableError: The model cannot be fetched or reached.
    """
    given = [texts] if isinstance(texts, str) else texts
    settings = Settings.from_environment()
    source = settings.embedder
    embedder = _Remote(source, strict=True) if isinstance(source, Endpoint) else embedder_for(settings)
    vectors: list[list[float]] = embedder.embed(given).tolist()
    return vectors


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
    def __init__(self, endpoint: Endpoint, *, strict: bool = False) -> None:
        self._endpoint, self._strict = endpoint, strict
        self.name = f"endpoint:{endpoint.model}"

    def embed(self, texts: Sequence[str]) -> Vectors:
        try:
            rows = self._within_limits([text[:MAX_CHARACTERS] or " " for text in texts])
        except EndpointError as error:
            raise UnavailableError(f"The embedding endpoint failed ({error.detail}). {_ADVICE}") from error
        return unit(rows) if rows else np.empty((0, DIMENSIONS), "f4")

    def _within_limits(self, texts: Sequence[str]) -> list[Any]:
        """A refused batch is halved, and then a refused text.

        A text is cut only when it is refused alone, and no length is remembered. So its vector does not
        depend on what was sent before it, or with it.
        """
        # With the longest last, they do not shrink the batches of the others.
        waiting = sorted(dict.fromkeys(texts), key=len)
        rows: dict[str, Any] = {}
        size, cut = _REMOTE_BATCH, None
        while batch := waiting[len(rows) : len(rows) + size]:
            sent = [text[:cut] for text in batch]
            try:
                rows.update(zip(batch, self._request(sent), strict=True))
                cut = None
            except RefusedError as error:
                is_hopeless = len(sent) == 1 and len(sent[0]) <= _SHORTEST_CUT
                if size == _REMOTE_BATCH or is_hopeless:
                    self._require_usable()
                if is_hopeless:
                    rows[batch[0]] = self._stand_in(batch[0], error)
                    size, cut = _REMOTE_BATCH, None
                else:
                    size, cut = (len(sent) // 2, None) if len(sent) > 1 else (1, len(sent[0]) // 2)
        return [rows[text] for text in texts]

    def _stand_in(self, text: str, error: RefusedError) -> Vectors:
        """One text must not stop a skill. Its vector is far from all others, and the same each time."""
        if self._strict:
            raise InvalidInputError(
                f"The embedding endpoint refuses the text that begins {inputs.shown(text)} "
                f"({error.detail}). Reword it, or use another model."
            ) from error
        # The text may be private, and the endpoint's answer may quote it.
        warnings.warn(
            f"The embedding endpoint refuses a text ({error}), so it is matched only by its words.",
            stacklevel=2,
        )
        return _signs(text.encode(errors="replace"), DIMENSIONS)

    def _require_usable(self) -> None:
        """A wrong model or key can be refused with the same status as too much text."""
        try:
            self._request(["Are you there?"])
        except RefusedError as error:
            raise UnavailableError(
                f"The embedding endpoint is up, but refuses every text ({error.detail}). {_ADVICE}"
            ) from error

    def _request(self, texts: Sequence[str]) -> list[Any]:
        body = {"input": texts, "encoding_format": "float"}
        answer = post(self._endpoint, "embeddings", body, timeout=_SECONDS, largest=_LARGEST_ANSWER)
        try:
            rows = np.asarray([row["embedding"] for row in _in_order(answer["data"])], dtype=np.float32)
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise EndpointError("its answer was malformed") from error
        if rows.ndim != 2 or len(rows) != len(texts) or not rows.size or not np.isfinite(rows).all():
            raise EndpointError("its answer has not one row of numbers for each text")
        return list(map(_fitted, rows))


def _in_order(rows: list[Any]) -> list[Any]:
    """Gemini leaves out an index of 0, and some servers number no row."""
    indexes = [row.get("index") or 0 for row in rows]
    if all(index in (0, position) for position, index in enumerate(indexes)):
        return rows
    by_index = dict(zip(indexes, rows, strict=True))
    return [by_index[position] for position in range(len(rows))]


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
    # Random signs keep angles nearly as they were.
    return _signs(b"forge-memory", size * DIMENSIONS).reshape(size, DIMENSIONS)


def _signs(seed: bytes, count: int) -> Vectors:
    """A hash gives the same ones in every version of numpy."""
    bits = np.frombuffer(hashlib.shake_128(seed).digest(count), dtype=np.uint8) & 1
    return bits.astype(np.float32) * 2 - 1
