"""Check an installation, and say what to do. Nothing is fetched, started or changed."""

import os
import platform
import shlex
import shutil
import stat
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from forge_memory.admin.health.findings import Diagnosis, judged, version_of
from forge_memory.admin.health.servers import check_neo4j, check_postgres
from forge_memory.core.errors import ForgeMemoryError
from forge_memory.core.settings import Endpoint, Settings
from forge_memory.postgres.erasure_files import backup_folder
from forge_memory.stack.models.downloads import RERANKER, Model, embedding_model

_GRAPHITI = (0, 31)
_LITTLE_SPACE, _NO_SPACE = 2_000_000_000, 200_000_000


def examine(settings: Settings) -> list[Diagnosis]:
    checks = {
        "versions": _versions,
        "embedder": _embedder,
        "reranker": _reranker,
        "files": _files,
        "disk": _disk,
        "postgres": check_postgres,
        "neo4j": check_neo4j,
    }
    findings: list[Diagnosis] = []
    for name, check in checks.items():
        try:
            findings.extend(check(settings))
        except ForgeMemoryError as error:
            findings.append(Diagnosis(name, "problem", "it could not be checked", str(error)))
        except OSError as error:
            findings.append(Diagnosis(name, "problem", str(error), "Check its owner and FORGE_MEMORY_HOME."))
    return findings


def _versions(_: Settings) -> Iterator[Diagnosis]:
    yield Diagnosis(
        "forge-memory", "ok", f"{_installed('forge-memory')} on Python {platform.python_version()}"
    )
    graphiti, wanted = _installed("graphiti-core"), "{}.{}".format(*_GRAPHITI)
    yield judged("graphiti", version_of(graphiti) == _GRAPHITI, graphiti, f"Install graphiti-core {wanted}.")


def _installed(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"


def _embedder(settings: Settings) -> Iterator[Diagnosis]:
    """An endpoint is not called, and its URL, which may hold a key, is not shown."""
    if isinstance(settings.embedder, Endpoint):
        yield Diagnosis("embedder", "ok", f"the endpoint's {settings.embedder.model}")
        return
    yield _model("embedder", embedding_model(), settings)


def _reranker(settings: Settings) -> Iterator[Diagnosis]:
    if settings.rerank:
        yield _model("reranker", RERANKER, settings)


def _model(check: str, model: Model, settings: Settings) -> Diagnosis:
    name, is_there = model.repository, model.is_in(settings.home)
    advice = "Its first use fetches it. Without a network, use `forge-memory up --from`."
    return judged(check, is_there, f"{name} is {'' if is_there else 'not '}installed", advice, "warning")


def _files(settings: Settings) -> Iterator[Diagnosis]:
    home, backups = settings.home, backup_folder(settings)
    for check, folder in (("home", home), ("backup folder", backups)):
        nearest = _nearest(folder)
        is_usable = nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)
        found = f"{folder} {'can' if is_usable else 'cannot'} be written"
        yield judged(check, is_usable, found, f"Make {nearest} a folder of this user's, or choose another.")
    private = [
        *(path for part in ("postgres", "neo4j") for path in (home / part, home / part / "password")),
        home / "spool",
        *backups.glob("*.jsonl*"),
    ]
    exposed = [
        path for path in private if os.name == "posix" and path.exists() and path.stat().st_mode & 0o077
    ]
    for path in exposed:
        found = f"{path} is open to other users ({stat.S_IMODE(path.stat().st_mode):o})"
        yield Diagnosis("permissions", "problem", found, f"Run: chmod go= {shlex.quote(str(path))}")
    if not exposed:
        yield Diagnosis("permissions", "ok", "passwords, data and backups are their owner's alone")


def _disk(settings: Settings) -> Iterator[Diagnosis]:
    folders = map(_nearest, (backup_folder(settings), settings.home))
    for folder in {each.stat().st_dev: each for each in folders}.values():
        free = shutil.disk_usage(folder).free
        yield judged(
            "disk",
            free >= _LITTLE_SPACE,
            f"{free / 1e9:,.1f} GB free at {folder}",
            "Free some space: writes fail on a full disk, and checking a backup needs room for a copy.",
            "problem" if free < _NO_SPACE else "warning",
        )


def _nearest(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if each.exists())
