"""The fields that each command prints with `--json`. Scripts read them, so none may go.

At a release, run the suite with FORGE_MEMORY_TEST_PIN=1 to add new fields to json_fields.txt.
"""

import os
from pathlib import Path

from filelock import FileLock

SNAPSHOT = Path(__file__).with_name("json_fields.txt")
# The keys below these are data, such as an environment's names.
_OPEN_ENDED = {"environment", "labels", "args", "removed", "rows", "tables", "arguments", "on"}


def pinned():
    return set(SNAPSHOT.read_text().splitlines())


def assert_fields_kept(command, *answers):
    found = {f"{command}: {path}" for answer in answers for path in _paths(answer, "$")}
    if os.environ.get("FORGE_MEMORY_TEST_PIN"):
        with FileLock(Path(os.environ["FORGE_MEMORY_HOME"]) / "json_fields.lock"):
            SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(pinned() | found)))
    gone = sorted(line for line in pinned() - found if line.startswith(f"{command}: "))
    assert not gone, gone


def _paths(value, path):
    yield path
    if isinstance(value, list):
        for element in value:
            yield from _paths(element, f"{path}[]")
    elif isinstance(value, dict) and path.rpartition(".")[2] not in _OPEN_ENDED:
        for key, element in value.items():
            yield from _paths(element, f"{path}.{key}")
