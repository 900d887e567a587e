"""Dream while logs are still being read. Each mostly waits for Postgres or the model, so they share well."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor

from dream.batch import Counts
from forge_memory.engine.dreaming import dream_one_batch
from forge_memory.postgres import dreams
from forge_memory.postgres.context import Skill

_SECONDS_BETWEEN_LOOKS = 1


class Dreamer:
    """It takes only full batches until the reading ends, so where they fall does not depend on timing."""

    def __init__(self) -> None:
        self.attempts = 0
        """How many it has dreamt."""
        self._thread = ThreadPoolExecutor(1)
        self._meanwhile: Future[None] | None = None
        self._reading_ended, self._cancelled = threading.Event(), threading.Event()
        self._show: Callable[[], None] = lambda: None

    def start(self, skill: Skill) -> None:
        self._meanwhile = self._thread.submit(self._keep_up, skill)

    def finish(self, skill: Skill, show: Callable[[int, int], None]) -> None:
        """`show` is told how many attempts are dreamt, and of how many."""
        dreamt = self.attempts
        with skill.database.transaction(all_users=True) as connection:
            total = dreamt + dreams.pending_attempts(connection)
        if total:
            self._show = lambda: show(min(self.attempts, total), total)
        self._show()
        self._reading_ended.set()
        if self._meanwhile:
            self._meanwhile.result()
        while self._batch(skill, only_if_full=True):
            pass
        self._batch(skill, only_if_full=False)
        self._show()

    def close(self) -> None:
        """A batch that is under way ends before its next stage, and stays pending."""
        self._cancelled.set()
        self._reading_ended.set()
        self._thread.shutdown()

    def _keep_up(self, skill: Skill) -> None:
        while not self._reading_ended.is_set():
            if not self._batch(skill, only_if_full=True):
                self._reading_ended.wait(_SECONDS_BETWEEN_LOOKS)

    def _batch(self, skill: Skill, *, only_if_full: bool) -> bool:
        report = dream_one_batch(skill, self._stage, only_if_full=only_if_full)
        self.attempts += report.attempts
        return report.attempts > 0

    def _stage(self, _name: str, call: Callable[[], Counts]) -> None:
        if self._cancelled.is_set():
            raise CancelledError
        self._show()
        call()
