"""Everything that one migration reads, surveyed before anything is stored."""

import pickle
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dream.model import NEVER, Item, digest
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.reading import files
from forge_memory.engine.requests.runs import item_of
from forge_memory.importers.gemma import joining, logs
from forge_memory.importers.gemma.databases import TABLES, SqliteFile, parts_of, read_run
from forge_memory.importers.gemma.logs import LoggedRun, RunHeading
from forge_memory.stack.download import sha256_of


def logs_in(paths: Sequence[Path]) -> list[Path]:
    found = []
    for path in paths:
        inside = [each for each in files.within(path) if each == path or ".jsonl" in each.name.lower()]
        if not inside:
            raise InvalidInputError(
                f"{path} holds no .jsonl file. Name the folder with the run-*.jsonl logs."
            )
        found += inside
    return list({path.resolve(): path for path in found}.values())


def checksums(databases: Sequence[Path], log_files: Sequence[Path]) -> dict[str, str]:
    paths = [*(part for path in databases for part in parts_of(path)), *log_files]
    try:
        return {str(path.resolve()): sha256_of(path) for path in paths}
    except OSError as error:
        raise InvalidInputError(f"{error.filename} cannot be read: {error.strerror}.") from error


def migration_id(sums: Mapping[str, str]) -> str:
    """The same files are the same migration, wherever they lie."""
    return f"M-{digest(sorted(set(sums.values())))}"


class MigrationSource:
    """Holds one run in memory at a time: what the survey found of each log waits in a scratch file."""

    def __init__(self, stack: ExitStack, databases: Sequence[Path], log_files: Sequence[Path]) -> None:
        self._scratch = Path(stack.enter_context(TemporaryDirectory(prefix="forge-memory-")))
        self.databases = [
            stack.enter_context(closing(SqliteFile(path, self._scratch / f"database-{number}")))
            for number, path in enumerate({path.resolve(): path for path in databases}.values())
        ]
        self.counts = {table: sum(each.counts[table] for each in self.databases) for table in TABLES}
        self.headings: dict[Path, list[RunHeading]] = {}
        self.tips: dict[str, str] = {}
        self.skills: dict[Any, str] = {}
        self._names: dict[tuple[str, int], tuple[datetime, str]] = {}
        self.starts = {
            id: self._survey_run(id) for id in {id for each in self.databases for id in each.run_ids()}
        }
        for path in log_files:
            self._survey_log(path)
        self.logs = sorted(self.headings, key=lambda path: self.headings[path][-1].started_at or NEVER)
        named = {id: start for id, start in self.starts.items() if isinstance(id, str)}
        self.pairs = joining.pair((each for path in self.logs for each in self.headings[path]), named)

    @property
    def log_records(self) -> int:
        return sum(heading.records for each in self.headings.values() for heading in each)

    def item(self, rule: str) -> Item:
        """With its title and category in the latest run that gives them: categories drift."""
        title, category = (self._names.get((rule, which), (NEVER, ""))[1] for which in (0, 1))
        return item_of(rule, title=title, category=category)

    def logged_runs(self, path: Path) -> Iterator[LoggedRun]:
        with self._spool(path).open("rb") as spool:
            for _ in self.headings[path]:
                yield pickle.load(spool)

    def _spool(self, path: Path) -> Path:
        return self._scratch / digest(str(path))

    def _survey_run(self, id: Any) -> datetime:
        stored = read_run(self.databases, id)
        times = [row.at for row in stored.of("runs") if row.at] or [row.at for row in stored.rows if row.at]
        started_at = min(times, default=NEVER)
        for row in stored.of("runs"):
            self.skills[id] = row.text("skill")
        for row in stored.of("work_items"):
            self._name(row.rule or "", (row.text("title"), row.text("category")), started_at)
        return started_at

    def _survey_log(self, path: Path) -> None:
        with self._spool(path).open("wb") as spool:
            for run in logs.read_runs(path):
                pickle.dump(run, spool)
                self.headings.setdefault(path, []).append(run.heading)
                self.tips |= run.tips
                for rule, names in run.rules.items():
                    self._name(rule, names, run.heading.started_at or NEVER)

    def _name(self, rule: str, names: tuple[str, str], at: datetime) -> None:
        for which, name in enumerate(names):
            if name:
                self._names[rule, which] = max((at, name), self._names.get((rule, which), (at, name)))
