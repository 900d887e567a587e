"""What search needs of a fact, as bytes that are stored with it and load without being parsed.

A change to the layout, or to how text becomes terms, needs a migration that sets `facts.packed` to null.
"""

import hashlib
import math
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dream.memos import memoized
from forge_memory.core.fact_records import BELIEVED, Fact, document
from forge_memory.core.terms import concepts, fold, search_terms
from forge_memory.core.vectors import DIMENSIONS, Vectors
from forge_memory.facts.beliefs.decay import fading

COLUMNS = {
    "id": "<u8",
    "session": "<u8",
    "position": "<i8",
    "believed": "?",
    "superseded": "?",
    "succeeded": "?",
    "contested": "?",
    "archived": "?",
    "put_away": "?",
    "starts": "<f8",
    "ends": "<f8",
    "lives_until": "<f8",
    "affirmed": "<f8",
    "confidence": "<f4",
    "importance": "<f4",
    "fades_from": "<f8",
    "half_life": "<f4",
    "length": "<f4",
    "checksum": "<u4",
}
# The version makes each write's bytes differ, which is how Postgres tells that they were kept up to date.
_HEAD = np.dtype([*COLUMNS.items(), ("version", "<i8"), ("scale", "<f4"), ("code", "i1", DIMENSIONS)])
_MOST_TIMES = 255


class Unpacked(NamedTuple):
    heads: NDArray[Any]
    """One for each fact: the `COLUMNS`, and the `code` and `scale` of its vector."""
    rows: NDArray[np.int32]
    """For each posting, its place in `heads`."""
    keys: NDArray[np.uint64]
    times: NDArray[np.uint8]


@memoized(20_000)
def term_key(term: str) -> int:
    """56 bits, which leaves a byte for how many times a fact has the term."""
    return int.from_bytes(hashlib.blake2b(term.encode(), digest_size=7).digest())


def label_key(field: str, label: str) -> int:
    """No word has a colon, so no label is taken for one."""
    caseless = field in ("key", "kind", "tag", "entity")
    return term_key(f"{field}:{fold(label) if caseless else label}")


def pack(fact: Fact, filed: Iterable[str], vector: Vectors | None, version: int) -> bytes:
    words = search_terms(" ".join((document(fact), *fact.entities, *fact.tags)))
    words += set(search_terms(fact.value or "")) - set(words)
    labels = [("key", fact.key), ("kind", fact.kind), ("session", fact.session), ("thread", fact.thread)]
    labels += [("tag", tag) for tag in fact.tags] + [("entity", name) for name in fact.entities]
    labels += [("filed", key) for key in filed]
    keys = Counter(map(term_key, (*words, *concepts(fact.normalized))))
    keys.update(label_key(field, label) for field, label in labels if label)
    postings = np.array(sorted(key << 8 | min(n, _MOST_TIMES) for key, n in keys.items()), "<u8").tobytes()
    columns = standing(fact) | {
        "id": label_key("id", fact.id),
        "session": 0 if fact.session is None else label_key("session", fact.session),
        "length": len(words),
        "checksum": zlib.crc32(postings),
    }
    head = (*(columns[name] for name in COLUMNS), version, *quantized(vector))
    return np.array(head, _HEAD).tobytes() + postings


def unpack(packed: Sequence[bytes]) -> Unpacked:
    size = _HEAD.itemsize
    heads = np.frombuffer(b"".join([each[:size] for each in packed]), _HEAD)
    postings = np.frombuffer(b"".join([each[size:] for each in packed]), "<u8")
    counts = (np.fromiter(map(len, packed), "i8", len(packed)) - size) // postings.itemsize
    rows = np.repeat(np.arange(len(packed), dtype="i4"), counts)
    return Unpacked(heads, rows, postings >> np.uint64(8), postings.astype("u1"))


def standing(fact: Fact) -> dict[str, float]:
    """The columns that later statements can change. `lives_until` agrees with `decay.is_live`."""
    ends = _seconds(fact.valid_until, math.inf)
    lingers = fact.kind in ("deadline", "event") and not fact.superseded_by
    fades_from, half_life = fading(fact)
    return {
        "position": fact.position,
        "believed": fact.state in BELIEVED,
        "superseded": fact.state == "superseded",
        "succeeded": bool(fact.superseded_by),
        "contested": bool(fact.conflicts_with),
        "archived": fact.archived_at is not None,
        "put_away": fact.archived_by == "request",
        "starts": _seconds(fact.valid_from, -math.inf),
        "ends": ends,
        "lives_until": min(math.inf if lingers else ends, _seconds(fact.expires_at, math.inf)),
        "affirmed": fact.affirmed_at.timestamp(),
        "confidence": fact.confidence,
        "importance": fact.importance,
        "fades_from": fades_from.timestamp(),
        "half_life": half_life,
    }


def quantized(vector: Vectors | None) -> tuple[float, NDArray[np.int8]]:
    """A scale, and a byte for each number. Cosines move by about 0.0004. No vector has the scale 0."""
    if vector is None:
        return 0.0, np.zeros(DIMENSIONS, "i1")
    scale = max(float(np.abs(vector).max()), 1e-12) / 127
    return scale, np.rint(vector / scale).astype("i1")


def _seconds(moment: datetime | None, default: float) -> float:
    return moment.timestamp() if moment else default
