"""Find the transcripts in a zip archive or a folder, and take them out."""

import contextlib
import copy
import re
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from forge_memory.core.errors import InvalidInputError

_EXPORT = re.compile(r"conversations(?:[-_]\d+)?\.jsonl?", re.IGNORECASE)
# ChatGPT's privacy portal gives one zip that holds others, and Claude's manifest links to several.
_ZIPPED_EXPORT = re.compile(r"conversations.*\.zip", re.IGNORECASE)
_TEXT = re.compile(r".+\.(?:jsonl?|txt|md)", re.IGNORECASE)
_ZIP = re.compile(r".+\.zip", re.IGNORECASE)


def is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def exports_in_folder(folder: Path) -> list[Path]:
    return [
        Path(each)
        for each in _named(map(str, folder.iterdir()), _EXPORT)
        or _named(map(str, [*folder.iterdir(), *folder.glob("*/*")]), _ZIPPED_EXPORT)
    ]


def transcripts_in(archive: zipfile.ZipFile, *, is_inner: bool) -> list[str]:
    """An export's files, or the zips that hold them, or else the only file that may be either."""
    members = [
        member
        for member in archive.namelist()
        if not any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(member).parts)
    ]
    if (exported := _named(members, _EXPORT)) or is_inner:
        return exported
    lone = _named(members, _TEXT) or _named(members, _ZIP)
    return _named(members, _ZIPPED_EXPORT) or (lone if len(lone) == 1 else [])


def _named(paths: Iterable[str], name: re.Pattern[str]) -> list[str]:
    return sorted(each for each in paths if name.fullmatch(PurePosixPath(each).name))


def opened(archive: zipfile.ZipFile, member: str) -> IO[bytes]:
    entry = archive.getinfo(member)
    if entry.compress_type == zipfile.ZIP_BZIP2:
        # zipfile would unpack gigabytes in one step. Left packed, it is read as any .bz2 file is.
        entry = copy.copy(entry)
        entry.compress_type, entry.file_size = zipfile.ZIP_STORED, entry.compress_size
        del entry.CRC
    return archive.open(entry)


@contextlib.contextmanager
def spooled(stream: IO[bytes], most: int, too_large: InvalidInputError) -> Iterator[Path]:
    """A file that only its owner reads, as a zip archive needs to seek."""
    with tempfile.NamedTemporaryFile(prefix="forge-memory-capture-") as spool:
        # Small reads, as zipfile unpacks all the LZMA that it reads at once.
        while chunk := stream.read(4096):
            spool.write(chunk)
            if spool.tell() > most:
                raise too_large
        spool.flush()
        yield Path(spool.name)
