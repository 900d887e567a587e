"""Inspect's `.eval`: a zip archive with a header, and a JSON file for each sample."""

import sys
from collections.abc import Iterator
from pathlib import Path

from forge_memory.core.reading.json_layouts import json_records
from forge_memory.core.reading.lines import Record, Text, Unreadable
from forge_memory.core.reading.unpacking import READ_ERRORS, Unpacked

# Inspect compresses with zstd.
if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

_HEADERS = ("header.json", "_journal/start.json")
"""An evaluation that has not ended has only the second."""
_ZIP_ERRORS = (*READ_ERRORS, zipfile.BadZipFile, NotImplementedError, RuntimeError, ValueError)


def eval_records(path: Path) -> Iterator[Record | Unreadable]:
    """The header, then the samples. A record's line is its place among them."""
    try:
        archive = zipfile.ZipFile(path)
    except _ZIP_ERRORS as error:
        yield Unreadable(1, f"it is not a whole zip archive ({error})")
        return
    with archive:
        # A sample that was written again has two entries, and the name leads to the later.
        names = dict.fromkeys(archive.namelist())
        headers = [name for name in _HEADERS if name in names]
        if not headers:
            yield Unreadable(1, "it is a zip archive, but no log of Inspect. Unpack it")
            return
        samples = sorted(name for name in names if name.startswith("samples/") and name.endswith(".json"))
        for number, name in enumerate([headers[0], *samples], 1):
            try:
                with archive.open(name) as member:
                    found = next(json_records(Text(Unpacked(member))), Unreadable(1, "it is empty"))
            except _ZIP_ERRORS as error:
                found = Unreadable(1, f"it is damaged ({error})")
            if isinstance(found, Record):
                yield Record(number, found.value)
            else:
                yield Unreadable(number, f"{name}: {found.cause}")
