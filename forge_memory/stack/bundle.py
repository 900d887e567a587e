"""Carry the stack's programs and models to a machine with no network."""

import shutil
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from forge_memory.core.errors import InvalidInputError, UnavailableError, VersionError
from forge_memory.core.folder_locks import locked, staged
from forge_memory.core.notices import notice
from forge_memory.core.private_files import explaining_os_errors, make_private_folder
from forge_memory.core.settings import is_offline
from forge_memory.stack import bundle_file, java, neo4j_server, postgres_server, shell
from forge_memory.stack.download import sha256_of
from forge_memory.stack.models import downloads

_NOTICE = """\
This file was written by `forge-memory bundle`, for `forge-memory up --from FILE`.
It holds programs and models by others, unchanged and under their own licences.
It holds no password and no stored memory.

Each conda package holds its licence in info/licenses, and the recipe that names its source in info/recipe.
Some of them are under the GPL or the LGPL. The models are named in manifest.json.

The folders neo4j and cypher-shell, if present, hold Neo4j Community {neo4j} and its shell, under the GPL-3.0,
with the libraries that they use. Their source is at https://github.com/neo4j/neo4j, under the tag {neo4j}.

If you give this file to someone outside your organisation, you distribute those programs. Their licences then
apply to you, with the duty to provide their source.
`forge-memory bundle --no-graph` leaves out Neo4j and Java.
"""


class Part(Protocol):
    """Something that the stack would otherwise fetch."""

    @property
    def name(self) -> str: ...

    @property
    def pin(self) -> str:
        """The version that this Forge Memory needs."""

    def folder(self, home: Path) -> Path: ...

    def is_in(self, home: Path) -> bool: ...

    def pack(self, home: Path, scratch: Path, platform: str) -> list[Path]:
        """The files to carry, fetched into the home or the empty scratch folder if need be."""

    def unpack(self, files: Path, draft: Path, home: Path) -> None:
        """Fill the draft of its folder from a folder of those files, which it may use up."""


CORE: tuple[Part, ...] = (postgres_server.PROGRAMS, downloads.embedding_model())
GRAPH: tuple[Part, ...] = (java.PROGRAMS, neo4j_server.PROGRAM, shell.PROGRAM)


@dataclass(frozen=True, kw_only=True)
class WrittenBundle:
    file: Path
    size: int
    sha256: str
    platform: str
    parts: dict[str, str]


def this_platform() -> str:
    import rattler

    return str(rattler.Subdir.current())


def write_bundle(
    file: Path, home: Path, platform: str, *, graph: bool = True, reranker: bool = False
) -> WrittenBundle:
    """The file is replaced in one step, once it is whole."""
    if is_offline():
        raise UnavailableError(
            "Making a bundle needs the network, which FORGE_MEMORY_OFFLINE forbids. "
            "Make it on another machine."
        )
    parts = _parts(graph=graph, reranker=reranker)
    try:
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".forge-memory-bundle-") as scratch:
            packed = {}
            for part in parts:
                own = Path(tempfile.mkdtemp(dir=scratch))
                packed[part.name] = part.pin, part.pack(home.resolve(), own, platform)
            draft = Path(scratch, "bundle")
            bundle_file.write(draft, platform, _NOTICE.format(neo4j=java.NEO4J_VERSION), packed)
            draft.replace(file)
        size, sha256 = file.stat().st_size, sha256_of(file)
    except OSError as error:
        raise UnavailableError(
            f"Cannot write {file}: {error.strerror}. Choose a folder that exists and has 1 GB free."
        ) from error
    pins = {part.name: part.pin for part in parts}
    return WrittenBundle(file=file, size=size, sha256=sha256, platform=platform, parts=pins)


def install_bundle(file: Path, home: Path, *, graph: bool = True) -> bool:
    """Install the parts that the home lacks. True if the graph was asked for and can run with no network."""
    home = home.resolve()
    with bundle_file.opened(file) as bundle:
        manifest = bundle.manifest
        if manifest.platform != this_platform():
            raise InvalidInputError(
                f"{file} is for {manifest.platform}, and this machine is {this_platform()}. "
                f"Make one with `forge-memory bundle --platform {this_platform()}`."
            )
        has_graph = any(part.name in manifest.parts for part in GRAPH)
        parts = _parts(graph=graph and has_graph, reranker=downloads.RERANKER.name in manifest.parts)
        for part in parts:
            packed = manifest.parts.get(part.name)
            if packed is None or packed.pin != part.pin:
                raise VersionError(
                    f"{file}, made by Forge Memory {manifest.made_by}, lacks {part.name} {part.pin}. "
                    "Make the bundle with the version of Forge Memory that is installed here."
                )
        bundle.verify()
        with explaining_os_errors(home):
            _install(bundle, parts, home)
    if graph and not neo4j_server.PROGRAM.is_installed(home):
        notice("the bundle was made with --no-graph, so Neo4j is left out")
        return False
    return graph


def _parts(*, graph: bool, reranker: bool) -> tuple[Part, ...]:
    return *CORE, *(GRAPH if graph else ()), *([downloads.RERANKER] if reranker else ())


def _install(bundle: bundle_file.Bundle, parts: Sequence[Part], home: Path) -> None:
    """No draft becomes a part until every draft is whole."""
    scratch = home / "unpacking"
    with locked(scratch), ExitStack() as drafts:
        shutil.rmtree(scratch, ignore_errors=True)  # What a killed install left.
        make_private_folder(scratch)
        drafts.callback(shutil.rmtree, scratch, ignore_errors=True)
        for part in parts:
            drafts.enter_context(locked(part.folder(home)))
        missing = [part for part in parts if not part.is_in(home)]
        for part in missing:
            notice(f"installing {part.name} from the bundle")
            bundle.extract(part.name, scratch / part.name)
            part.unpack(scratch / part.name, drafts.enter_context(staged(part.folder(home))), home)
        for part in missing:
            shutil.rmtree(part.folder(home), ignore_errors=True)  # A model that lacks a file.
