"""The model's answers, kept on disk by request, so that a second run asks only what is new."""

import hashlib
import json
import threading
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from benchmarks.live.errors import CannotRunError


@dataclass(frozen=True, kw_only=True)
class Answer:
    text: str
    read: int
    """The tokens of the whole prompt, as the endpoint counted them, whatever its prefix cache held."""
    written: int
    cut: bool
    """It reached `max_tokens`."""


class Cache:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._answers: dict[str, Answer] = {}
        self._lock = threading.Lock()
        if path is None:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+", encoding="utf-8") as file:
            file.seek(0)
            line = "\n"
            for line in file:
                try:
                    entry = json.loads(line)
                    self._answers.setdefault(entry["key"], Answer(**entry["answer"]))
                except json.JSONDecodeError:
                    continue  # A run that was killed may have left half a line.
                except (KeyError, TypeError):
                    raise CannotRunError(f"{path} is not a cache of answers.") from None
            if not line.endswith("\n"):
                file.write("\n")

    def get(self, request: Mapping[str, Any]) -> Answer | None:
        return self._answers.get(_key(request))

    def keep(self, request: Mapping[str, Any], answer: Answer) -> Answer:
        """Return the answer that stands. Of two to one request, that is the first, now and on later runs."""
        key = _key(request)
        with self._lock:
            if self._path and key not in self._answers:
                with self._path.open("a", encoding="utf-8") as file:
                    file.write(json.dumps({"key": key, "answer": asdict(answer)}) + "\n")
            return self._answers.setdefault(key, answer)


def _key(request: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
