"""Restore backups: refuse what can be refused first, then replace each skill in one transaction."""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from forge_memory.admin.backup import archives, loading
from forge_memory.admin.backup.archives import BackupFile
from forge_memory.admin.backup.erasing_again import erase_again, later_than
from forge_memory.core import errors
from forge_memory.core.names import skill_name
from forge_memory.core.settings import Settings
from forge_memory.engine.dreaming import update_graph
from forge_memory.engine.opening import open_skill
from forge_memory.postgres import erasure_files, erasure_list, restoring, schema, skills, snapshots
from forge_memory.postgres.context import Skill
from forge_memory.postgres.erasure_list import Erasure
from forge_memory.stack.local import has_graph, postgres_url
from forge_memory.stack.models.embedding import embedder_for


@dataclass(frozen=True, kw_only=True)
class RestoreOptions:
    source: Path
    """A backup, or a folder from which each skill's newest is taken."""
    skill: str | None = None
    new_name: str | None = None
    replace: bool = False
    tokens: bool = False
    erasure_lists: Sequence[Path] = ()
    dry_run: bool = False


@dataclass(frozen=True, kw_only=True)
class Restored:
    skill: str
    path: Path
    at: datetime
    rows: dict[str, int]
    """As the backup has them, before the erasures."""
    erasures: int
    erasures_from: list[str]
    tokens: int = 0
    graph_updated: bool = False
    dry_run: bool = False


def restore(settings: Settings, request: RestoreOptions) -> Iterator[Restored]:
    chosen = _chosen(request)
    for archive in chosen:
        archive.require_whole()
        _require_embedder(archive, settings)
    url = postgres_url(settings)
    present = skills.list_skills(url)
    jobs = [_Job(settings, url, request, archive, present) for archive in chosen]
    for job in jobs:
        yield job.rehearse() if request.dry_run else job.run()


def _chosen(request: RestoreOptions) -> list[BackupFile]:
    only = request.skill and skill_name(request.skill)
    if request.source.is_dir():
        newest = {skill: paths[-1] for skill, paths in archives.named_in(request.source).items()}
        chosen = [archives.opened(path) for skill, path in newest.items() if only in (None, skill)]
    else:
        chosen = [archives.opened(request.source)]
    if not chosen:
        raise errors.NotFoundError(f"{request.source} holds no backup{f' of {only}' if only else ''}.")
    if only not in (None, chosen[0].skill):
        raise errors.InvalidInputError(
            f"{chosen[0].path} is of the skill {chosen[0].skill!r}. To rename it, use --as."
        )
    if (request.new_name or request.erasure_lists) and len(chosen) > 1:
        raise errors.InvalidInputError("--as and --erasures are for one skill. Choose it with --skill.")
    if request.new_name and request.tokens:
        raise errors.InvalidInputError("Tokens name their skills, so --tokens does not go with --as.")
    return chosen


def _require_embedder(archive: BackupFile, settings: Settings) -> None:
    theirs, ours = archive.header["settings"]["embedder"], embedder_for(settings).name
    if theirs not in (None, ours):
        raise errors.VersionError(
            f"The vectors in {archive.path} are from {theirs!r}, but the settings name {ours!r}. Restore it "
            "with FORGE_MEMORY_EMBEDDER_URL and _MODEL as they were, then run `forge-memory reembed`."
        )


class _Job:
    """Making one changes nothing."""

    def __init__(
        self, settings: Settings, url: str, request: RestoreOptions, archive: BackupFile, present: list[str]
    ) -> None:
        self._settings, self._url, self._request, self._archive = settings, url, request, archive
        self._name = skill_name(request.new_name or archive.skill)
        self._is_new = self._name not in present
        if not (self._is_new or request.replace or request.dry_run or self._is_empty()):
            raise self._in_the_way()
        names = sorted({archive.skill, self._name})
        folders = {archive.path.parent.resolve(), erasure_files.backup_folder(settings).resolve()}
        beside = (erasure_files.path_in(folder, name) for folder in sorted(folders) for name in names)
        lists = dict.fromkeys([*filter(Path.exists, beside), *map(Path.absolute, request.erasure_lists)])
        self._erasures = [each for path in lists for each in erasure_files.read(path)]
        self._sources = list(map(str, lists))
        for name in (name for name in names if name in present):
            with snapshots.reading(url, name) as connection:
                self._erasures += erasure_list.every(connection)
            self._sources.append(f"the skill {name}")
        if not lists:
            warnings.warn(
                f"{erasure_files.path_in(archive.path.parent, archive.skill)} is missing, so what was erased "
                "since the backup may come back. If you have a copy of that list, give it with --erasures.",
                stacklevel=1,
            )

    def rehearse(self) -> Restored:
        with restoring.in_scratch(self._url) as site:
            rows = loading.load(site, self._archive)
            return self._report(rows, later_than(self._archive.taken, site.connection, self._erasures))

    def run(self) -> Restored:
        with self._opened() as skill, restoring.in_skill(self._url, self._name) as site:
            site.lock(readers_too=self._archive.header["schema"] != schema.revisions()[-1])
            if not (self._request.replace or site.is_empty()):
                raise self._in_the_way()
            # Read again under the lock, so that none is missed.
            own = erasure_list.every(site.connection)
            site.empty()
            rows = loading.load(site, self._archive)
            later = later_than(self._archive.taken, site.connection, [*self._erasures, *own])
            erase_again(skill, site.connection, later)
        given = self._archive.header["backup"]["tokens"] if self._request.tokens else None
        tokens = restoring.add_tokens(self._url, given) if given else 0
        return self._report(rows, later, tokens, has_graph(skill.settings) and update_graph(skill))

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Skill]:
        skill = open_skill(self._name, self._settings)
        try:
            yield skill
        except BaseException:
            with contextlib.suppress(errors.ForgeMemoryError):
                if self._is_new and self._is_empty():
                    skills.drop_skill(self._url, self._name)
            raise

    def _is_empty(self) -> bool:
        with snapshots.reading(self._url, self._name) as connection:
            return snapshots.is_empty(connection, snapshots.tables(connection))

    def _in_the_way(self) -> errors.ConflictError:
        return errors.ConflictError(
            f"The skill {self._name!r} exists and is not empty. Nothing was changed in it. Restore under "
            "another name with --as, or give up what it holds with --replace."
        )

    def _report(
        self, rows: dict[str, int], later: list[Erasure], tokens: int = 0, graph: bool = False
    ) -> Restored:
        return Restored(
            skill=self._name,
            path=self._archive.path,
            at=self._archive.taken.at,
            rows=rows,
            erasures=len(later),
            erasures_from=self._sources,
            tokens=tokens,
            graph_updated=graph,
            dry_run=self._request.dry_run,
        )
