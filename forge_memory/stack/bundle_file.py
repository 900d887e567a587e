"""A bundle's format: a ZIP file with a manifest, a notice, and a flat folder for each part."""

import hashlib
import json
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import IO, Annotated

from pydantic import BaseModel, Field, ValidationError

from forge_memory.core.errors import InvalidInputError, VersionError
from forge_memory.stack.download import sha256_of

FORMAT = "forge-memory-bundle"
VERSION = 1

_MANIFEST = "manifest.json"
_NOTICE = "NOTICE.txt"
_LARGEST_MANIFEST = 2**20
_LARGEST_CONTENT = 8 * 2**30
# What zipfile raises on damage: which one depends on the field that was hit.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, OSError)

# One component of a path, which cannot lead out of its folder.
_Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.+!-]{0,199}$")]


class PackedFile(BaseModel):
    size: int = Field(ge=0)
    sha256: str


class PackedPart(BaseModel):
    pin: str = Field(max_length=200)
    files: dict[_Name, PackedFile] = Field(min_length=1)


class Manifest(BaseModel):
    format: str
    version: int
    made_by: _Name
    platform: _Name
    parts: dict[_Name, PackedPart]

    def members(self) -> dict[str, PackedFile]:
        return {
            f"{part}/{name}": file for part, each in self.parts.items() for name, file in each.files.items()
        }


def write(path: Path, platform: str, notice: str, parts: Mapping[str, tuple[str, Sequence[Path]]]) -> None:
    """`parts` gives each part's pin and files. They are compressed already, so they are only stored."""
    packed = {
        name: PackedPart(
            pin=pin,
            files={each.name: PackedFile(size=each.stat().st_size, sha256=sha256_of(each)) for each in files},
        )
        for name, (pin, files) in parts.items()
    }
    manifest = Manifest(
        format=FORMAT, version=VERSION, made_by=version("forge-memory"), platform=platform, parts=packed
    )
    with path.open("wb") as output:
        with zipfile.ZipFile(output, "w") as archive:
            archive.writestr(_entry(_MANIFEST), manifest.model_dump_json(indent=1))
            archive.writestr(_entry(_NOTICE), notice)
            for name, (_, files) in parts.items():
                for file in files:
                    entry = _entry(f"{name}/{file.name}")
                    with file.open("rb") as source, archive.open(entry, "w") as target:
                        shutil.copyfileobj(source, target)
        output.flush()
        os.fsync(output.fileno())


def _entry(name: str) -> zipfile.ZipInfo:
    """With a fixed time and mode, so that the same parts give the same bytes."""
    entry = zipfile.ZipInfo(name)
    entry.external_attr = 0o100644 << 16
    return entry


class Bundle:
    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self._path, self._archive = path, archive
        self.manifest = self._read_manifest()

    def verify(self) -> None:
        """Check that it holds exactly what its manifest lists. Nothing is written."""
        listed = self.manifest.members()
        found = {entry.filename: entry.file_size for entry in self._archive.infolist() if not entry.is_dir()}
        if extra := sorted(found.keys() - {*listed, _MANIFEST, _NOTICE}):
            raise _refusal(self._path, f"holds {extra[0][:100]!r}, which its manifest does not list")
        if sum(found.values()) > _LARGEST_CONTENT:
            raise _refusal(self._path, f"unpacks to more than {_LARGEST_CONTENT >> 30} GB")
        for member, file in listed.items():
            if found.get(member) != file.size:
                raise _refusal(self._path, f"is damaged: {member} is missing or has the wrong size")
            self._read(member, file)

    def extract(self, part: str, folder: Path) -> None:
        folder.mkdir()
        for name, file in self.manifest.parts[part].files.items():
            with (folder / name).open("wb") as target:
                self._read(f"{part}/{name}", file, target)

    def _read(self, member: str, file: PackedFile, target: IO[bytes] | None = None) -> None:
        digest = hashlib.sha256()
        for chunk in self._chunks(member):
            digest.update(chunk)
            if target is not None:
                target.write(chunk)
        if digest.hexdigest() != file.sha256:
            raise _refusal(self._path, f"is damaged: {member} does not match its checksum")

    def _chunks(self, member: str) -> Iterator[bytes]:
        try:
            with self._archive.open(member) as source:
                while chunk := source.read(2**20):
                    yield chunk
        except _DAMAGE as error:
            raise _refusal(self._path, f"is damaged: {member} cannot be read") from error

    def _read_manifest(self) -> Manifest:
        try:
            fits = self._archive.getinfo(_MANIFEST).file_size <= _LARGEST_MANIFEST
        except KeyError:
            fits = False
        text = b"".join(self._chunks(_MANIFEST)) if fits else b""
        try:
            given = json.loads(text)
        except (ValueError, RecursionError):
            given = None
        if not isinstance(given, dict) or given.get("format") != FORMAT:
            raise _refusal(self._path, "is not a Forge Memory bundle")
        if given.get("version") != VERSION:
            raise VersionError(
                f"{self._path} has bundle format {str(given.get('version'))[:20]}, and this Forge Memory "
                f"reads format {VERSION}. Use the same version of Forge Memory on both machines."
            )
        try:
            return Manifest.model_validate(given)
        except ValidationError as error:
            where = "/".join(map(str, error.errors()[0]["loc"])).removesuffix("/[key]")
            raise _refusal(self._path, f"has an unsafe or invalid manifest, at {where[:200]!r}") from None


@contextmanager
def opened(path: Path) -> Iterator[Bundle]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InvalidInputError(
            f"Cannot read {path}: {error.strerror}. Name a file that `forge-memory bundle` wrote."
        ) from error
    with file:
        try:
            archive = zipfile.ZipFile(file)
        except _DAMAGE as error:
            raise _refusal(path, "is cut short, or is not a Forge Memory bundle") from error
        yield Bundle(path, archive)


def _refusal(path: Path, problem: str) -> InvalidInputError:
    return InvalidInputError(
        f"{path} {problem}. Copy it again, or make one with `forge-memory bundle`. Nothing was installed."
    )
