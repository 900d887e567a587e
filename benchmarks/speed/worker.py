"""One system's process. It answers a line of JSON with a line of JSON, and times the calls itself."""

import functools
import importlib
import importlib.metadata
import json
import os
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.speed.offline import Fence
from benchmarks.speed.systems import Place, System


class Worker:
    def open(self, system: str, place: dict[str, Any], folder: str, host_path: Sequence[str]) -> str:
        """Returns the package and its version."""
        # The embedder, and nothing else, comes from the product's environment: the same build for all.
        own_path = list(sys.path)
        sys.path += host_path
        from benchmarks.speed import prose, vectors

        self._turn, self._embedder = prose.Turn, vectors.Embedder(Path(folder))
        self._embedder.embed(["Load the model."])
        sys.path[:] = own_path
        adapter = importlib.import_module(f"benchmarks.speed.systems.{system}").Adapter
        self._system: System = adapter(Place(**place), self._embedder)
        return f"{adapter.package} {importlib.metadata.version(adapter.package)}"

    def held(self, user: str) -> list[str]:
        return self._system.held(user)

    def load(self, user: str, turns: list[dict[str, str]]) -> None:
        with self._embedder.loading():
            self._system.load(user, [self._turn(**each) for each in turns])

    def find(self, user: str, question: str) -> list[str]:
        with self._embedder.loading():
            return self._system.search(user, question)

    def search(self, user: str, questions: list[str]) -> list[tuple[float, float]]:
        calls = (functools.partial(self._search_and_find, user, each) for each in questions)
        return [self._embedder.timed(call) for call in calls]

    def write(self, user: str, turns: list[dict[str, str]]) -> list[tuple[float, float]]:
        calls = (functools.partial(self._system.write, user, self._turn(**each)) for each in turns)
        return [self._embedder.timed(call) for call in calls]

    def _search_and_find(self, user: str, question: str) -> None:
        if not self._system.search(user, question):
            raise RuntimeError(f"It found nothing for {question!r}, so its time would mean nothing.")


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # What a library prints goes to the log.
    worker, fence = Worker(), Fence(sys.argv[1:])
    sys.addaudithook(fence)
    for line in sys.stdin:
        method, arguments = json.loads(line)
        try:
            answer = {"result": getattr(worker, method)(*arguments)}
        except Exception as error:
            traceback.print_exc()
            answer = {"error": f"{type(error).__name__}: {error}"}
        if fence.refused:
            answer = {"error": f"it tried to reach {', '.join(sorted(fence.refused))}"}
        print(json.dumps(answer), file=answers)
    os._exit(0)  # Some leave threads that never end.


if __name__ == "__main__":
    main()
