"""Tell the lasting changes of a long attempt from what only served to try things out."""

import re
from collections.abc import Sequence

from dream.actions.effects import code_acts
from dream.actions.operation import Operation
from dream.patterns import regex

_SCRATCH_FILE = regex(r"^/tmp/|(^|/)(test_|repro|debug|scratch)[^/]*$|\.(bak|orig|backup|patch|diff)$")
# Copying a scratch file into place is how many edits are made.
_APPLIES = ("cp", "mv", "patch", "git", "sed")


def lasting(operations: Sequence[Operation]) -> list[bool]:
    scratch = _scratch_files(operations)
    bare = {file.rsplit("/", 1)[-1] for file in scratch}
    return [not _only_handles(each, scratch, bare) for each in operations]


def is_scratch(file: str) -> bool:
    """By its name. A test that lies among the project's tests is there to stay."""
    return bool(_SCRATCH_FILE.search(file)) and not re.search(r"tests?/(?:.*/)?test_[^/]*\.\w\w$", file)


def _scratch_files(operations: Sequence[Operation]) -> set[str]:
    """Probes that change nothing when run, and notes."""
    removed = {word for each in operations if each.program == "rm" for word in each.arguments}
    written = [(file, each.text) for each in operations for file in each.writes]
    throwaway = {file for file, _ in written if _SCRATCH_FILE.search(file) or file in removed}
    return throwaway - {file for file, text in written if code_acts(text) and "tempfile" not in text}


def _only_handles(operation: Operation, scratch: set[str], bare: set[str]) -> bool:
    if operation.writes:
        return scratch.issuperset(operation.writes)
    named = (word.rsplit("/", 1)[-1] for word in (operation.program, *operation.arguments))
    return operation.program == "cd" or (operation.program not in _APPLIES and not bare.isdisjoint(named))
