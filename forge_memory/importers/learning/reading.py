"""An import that leaves out files it has read, other repositories' sessions, and what was erased."""

import contextlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from forge_memory.core.errors import ForgeMemoryError
from forge_memory.core.reading import files
from forge_memory.importers.drafts import Draft
from forge_memory.importers.formats import Format
from forge_memory.importers.importing import Import, Records
from forge_memory.importers.learning.finding import Repository
from forge_memory.importers.learning.forgotten import Forgotten
from forge_memory.importers.learning.ledger import Ledger
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.context import Skill

_JUDGED_BESIDE = ("atif", "harbor", "mini-swe-agent", "openhands", "swe-agent")
"""Their verdicts are in other files, which may turn up later."""


class NewLogs(Import):
    def __init__(
        self,
        open_skill: Callable[[], Skill],
        environment: Mapping[str, str],
        tell: Callable[[str], None],
        *,
        ledger: Ledger,
        repository: Repository | None,
        show: Callable[[int, int, int], None],
    ) -> None:
        """`show` is told how many files are done, of how many, and how many attempts they held."""
        super().__init__(lambda: self._opened(open_skill()), environment, tell)
        self._ledger, self._repository, self._show = ledger, repository, show
        self._forgotten = Forgotten()
        self._files: Counter[str] = Counter()
        self._is_open = self._awaits_verdict = False
        self._done = self._total = 0

    @property
    def skill(self) -> Skill:
        return self._skill()

    def run(self, paths: Sequence[Path]) -> dict[str, Any]:
        try:
            report = super().run(paths)
        finally:
            # Also when interrupted. Failing to save only makes the next run slower.
            if self._is_open:
                with contextlib.suppress(ForgeMemoryError):
                    self._ledger.save(self.skill)
        return report | {
            "skipped_files": report["skipped_files"] + self._files["other"],
            "unchanged_files": self._files["unchanged"],
            "files_of_other_repositories": self._files["elsewhere"],
            "forgotten_attempts": len(self._forgotten.attempts),
        }

    def _opened(self, skill: Skill) -> Skill:
        self._ledger.check_against(skill)
        self._is_open = True
        return skill

    def _paths_in(self, given: Sequence[Path]) -> list[tuple[Path, bool]]:
        found = super()._paths_in(given)
        beside = {each for path in given if path != files.STDIN for each in path.rglob("*") if each.is_file()}
        self._files["other"] = len(beside.difference(path for path, _ in found))
        self._total = len(found)
        return found

    def _found_any(self) -> bool:
        return super()._found_any() or bool(self._files["unchanged"])

    def _file(self, path: Path, scratch: Path, *, named: bool) -> None:
        stamp = None if path == files.STDIN else self._ledger.stamp_of(path)
        if stamp and self._repository and self._repository.is_place_of(path) is False:
            self._files["elsewhere"] += 1
        # The ledger is checked as the skill is opened.
        elif self._ledger.was_log(path, stamp) and self.skill and self._ledger.was_log(path, stamp):
            self._files["unchanged"] += 1
        elif self._ledger.was_log(path, stamp) is False and not named:
            self._skipped += 1
        else:
            problems, skipped, self._awaits_verdict = self._problems.count, self._skipped, False
            super()._file(path, scratch, named=named)
            if self._problems.count == problems and not self._awaits_verdict:
                self._ledger.note(path, stamp, is_log=self._skipped == skipped)
        self._done += 1
        self._show_progress()

    def _take(self, path: Path, format: Format | str, everything: Records, scratch: Path) -> None:
        if isinstance(format, str):
            self._tell(f"{files.name_of(path)} is skipped: only `forge-memory import` reads {format} files.")
            self._skipped += 1
            return
        unjudged = self._read["without_verdict"]
        super()._take(path, format, everything, scratch)
        self._awaits_verdict = format.NAME in _JUDGED_BESIDE and self._read["without_verdict"] > unjudged

    def _skip(self, path: Path, why: str) -> None:
        self._skipped += 1  # A folder of logs has too many other files to name each.

    def _unstored(self, connection: Connection, drafts: Sequence[Draft]) -> dict[int, Draft]:
        return self._forgotten.leave_out(connection, super()._unstored(connection, drafts))

    def _store(self, path: Path, batch: Sequence[tuple[int, Draft]]) -> None:
        super()._store(path, batch)
        self._show_progress()

    def _show_progress(self) -> None:
        if self._is_open:  # Until then, the stack may be telling what it fetches.
            self._show(self._done, self._total, self._read["attempts"])
