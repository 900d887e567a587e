"""What a read describes, and what a write may change, in the same words.

A file is known by its last name, as steps reach it by different paths. That errs toward ending a note.
"""

import posixpath
import re
from collections.abc import Iterator

from dream.actions.effects import browses, code_acts
from dream.actions.operation import Operation
from dream.actions.sql import query_in
from dream.notes.answers import asks_for_help
from dream.text.words import terms
from dream.traces.files import paths_in

_TABLE_NAME = re.compile(
    r"\b(?:from|join|into|update|table(?: if(?: not)? exists)?|truncate|describe|desc|table_info\()"
    r"""[\s`"'\[]+(?!table\b)(?:\w+\W?\.\W?)?(\w+)|table_info\((\w+)|^(?:\.schema|\\d\+?) (\w+)""",
    re.IGNORECASE,
)
_CHANGES_STRUCTURE = re.compile(r"\s*(?:create|alter|drop|rename)\b", re.IGNORECASE)
_KEEPS_TABLE_NAMES = re.compile(r"\s*(?:alter\b(?!.*\brename\b)|\w+ (?:unique )?index\b)", re.I | re.DOTALL)
_LISTS_TABLES = re.compile(r"show tables|\.tables|\\dt", re.IGNORECASE)
_LISTS = re.compile(r"ls|find|tree|du|glob|list_?(?:dir\w*|files)", re.IGNORECASE)
_MOVES = ("cp", "mv", "rm", "rmdir", "mkdir", "touch", "ln")
_CHANGES_ANY_FILE = re.compile(
    r"git (?:checkout|switch|pull|merge|rebase|reset|stash|clone|apply)|patch|tar|unzip"
)
_ANY_FILE = "any file"
_MOST = 24


def described_by(read: Operation) -> set[str]:
    if query := query_in(read):
        if _LISTS_TABLES.match(query):
            return {"names of tables"}
        tables = tables_in(query) if not re.search(r"sqlite_|information_schema|pg_", query, re.I) else []
        kinds = ("table", "rows") if query[:4].lower() in ("sele", "with") else ("table",)
        return {f"{kind} {name}" for name in tables for kind in kinds} or {"tables"}
    if asks_for_help(read):
        return set()
    names = [_last_name(each) for each in read.arguments[:_MOST]]
    if _LISTS.fullmatch(read.program) or (read.program in ("grep", "rg") and _is_recursive(read)):
        where = "in" if read.program == "ls" and "-R" not in read.options else "under"
        folders = [each for each in names if "*" not in each] or ["."]
        return {_ANY_FILE, *(f"{where} {each}" for each in folders), *(f"file {each}" for each in folders)}
    if read.browses or (not read.is_call and browses(read.program)):
        return {_ANY_FILE, *(f"file {each}" for each in names)}
    if read.is_call:
        return {*_things(read), *(f"table {each.lower()}" for each in read.arguments[:_MOST])}
    return {f"program {read.program}"}


def changed_by(write: Operation) -> set[str]:
    if query := query_in(write):
        if _CHANGES_STRUCTURE.match(query):
            listed = () if _KEEPS_TABLE_NAMES.match(query) else ("names of tables", "thing tabl")
            return {"tables", *listed, *(f"table {name}" for name in tables_in(query))}
        return {f"rows {name}" for name in tables_in(query)}
    moved = write.arguments if write.program in _MOVES else []
    files = [*write.writes, *moved, *(paths_in(write.text) if code_acts(write.text) else ())][:_MOST]
    # An edit leaves its folder's listing as it is.
    keeps_names = write.program == "sed" or bool(re.search(r"edit|replace|append", write.program, re.I))
    found = {subject for file in files for subject in _around(file, keeps_names=keeps_names)}
    if _CHANGES_ANY_FILE.fullmatch(write.verb) or _CHANGES_ANY_FILE.fullmatch(write.program):
        found.add(_ANY_FILE)
    return found | (_things(write) if write.is_call else {f"program {write.program}"})


def tables_in(query: str) -> list[str]:
    return ["".join(groups).lower() for groups in _TABLE_NAME.findall(query[:4000])][:_MOST]


def _is_recursive(search: Operation) -> bool:
    return search.program == "rg" or not search.options.isdisjoint(("-r", "-R", "--recursive"))


def _things(call: Operation) -> set[str]:
    """`create_project` changes what `list_projects` shows: they share all but their verbs."""
    own_name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.split(r"__|\.", call.program)[-1])
    return {f"thing {each}" for each in terms(own_name)[1:] or [call.program]}


def _around(file: str, *, keeps_names: bool) -> Iterator[str]:
    folders = [".", *posixpath.normpath(file).split("/")[:-1]]
    yield f"file {_last_name(file)}"
    yield from (f"under {each}" for each in folders[-_MOST:])
    if not keeps_names:
        yield f"in {folders[-1]}"


def _last_name(path: str) -> str:
    return posixpath.basename(posixpath.normpath(path[:500]))
