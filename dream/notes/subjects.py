"""What a read describes, and what a write may change, in the same words.

A file is known by its last name, as steps reach it by different paths. That errs toward ending a note.
"""

import posixpath
import re
from collections.abc import Iterator
from itertools import accumulate

from dream.actions.effects import browses, code_acts, own_name_of
from dream.actions.operation import Operation
from dream.actions.sql import query_in
from dream.notes.answers import asks_for_help
from dream.patterns import regex
from dream.text.words import terms
from dream.traces.files import paths_in

_TABLE_NAME = regex(
    r"\b(?:from|join|into|update|table(?: if(?: not)? exists)?(?: only)?|truncate|describe|desc|table_info\()"
    r"""[\s`"'\[]+(?!table\b)(?:\w+\W?\.\W?)?(\w+)|table_info\((\w+)|^(?:\.schema|\\d\+?) (\w+)""",
    re.IGNORECASE,
)
_SQL_WRITE = regex(
    r"\b(?:(?:create|alter|drop|rename) table|truncate|insert into|delete from|update \S{1,80} set) [^;]*",
    re.IGNORECASE,
)
_CHANGES_STRUCTURE = regex(r"\s*(?:create|alter|drop|rename)\b", re.IGNORECASE)
_KEEPS_TABLE_NAMES = regex(r"\s*(?:alter\b(?!.*\brename\b)|\w+ (?:unique )?index\b)", re.I | re.DOTALL)
_LISTS_TABLES = regex(r"show tables|\.tables|\\dt", re.IGNORECASE)
_LISTS = regex(r"ls|find|tree|du|glob|list_?(?:dir\w*|files)", re.IGNORECASE)
_MOVES = ("cp", "mv", "rm", "rmdir", "mkdir", "touch", "ln")
_MOVING_TOOL = regex(r"(?:create|delete|remove|move|rename|copy)_?(?:file|dir|folder)\w*", re.IGNORECASE)
_CHANGES_ANY_FILE = regex(
    r"git (?:checkout|switch|pull|merge|rebase|reset|stash|clone|apply|restore|revert|clean|mv|rm)"
    r"|patch|tar|unzip"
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
        # A new match of a pattern changes the pattern's folder.
        paths = (posixpath.dirname(each) if "*" in each else each for each in read.arguments[:_MOST])
        folders = [_last_name(each) for each in paths if each and "*" not in each] or ["."]
        return {_ANY_FILE, *(f"{where} {each}" for each in folders), *(f"file {each}" for each in folders)}
    if read.browses or (not read.is_call and browses(read.program)):
        return {_ANY_FILE, *(f"file {each}" for each in names)}
    if read.is_call:
        return {*_things(read), *(f"table {each.lower()}" for each in read.arguments[:_MOST])}
    return {f"program {read.program}"}


def changed_by(write: Operation) -> set[str]:
    # A statement may be in lower case, or follow a comment or another statement.
    script = "" if write.writes else " ".join(write.text[:20_000].replace("\\n", " ").split())
    in_sql = {each for query in _SQL_WRITE.findall(script)[:_MOST] for each in _changed_by_query(query)}
    query = query_in(write)
    return in_sql | (_changed_by_query(query) if query else _changed_outside_sql(write))


def _changed_by_query(query: str) -> set[str]:
    if not _CHANGES_STRUCTURE.match(query):
        return {f"rows {name}" for name in tables_in(query)}
    listed = () if _KEEPS_TABLE_NAMES.match(query) else ("names of tables", "thing tabl")
    tables = tables_in(query.replace(",", " table ") if query[:4].lower() == "drop" else query)
    return {"tables", "thing schema", *listed, *(f"table {name}" for name in tables)}


def _changed_outside_sql(write: Operation) -> set[str]:
    moves = write.program in _MOVES or _MOVING_TOOL.fullmatch(own_name_of(write.program))
    moved = write.arguments[:_MOST] if moves else []
    if write.program == "mkdir" and "-p" in write.options:  # It may make the folders above, too.
        moved = [e for each in moved for e in accumulate(each[:500].strip("/").split("/"), posixpath.join)]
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
    # In `projects.list`, the thing comes before the verb.
    things = terms(own_name)[1:] or terms(" ".join(re.split(r"__|\.", call.program)[-2:-1]))
    return {f"thing {each}" for each in things or [call.program]}


def _around(file: str, *, keeps_names: bool) -> Iterator[str]:
    folders = [".", *posixpath.normpath(file).split("/")[:-1]]
    yield f"file {_last_name(file)}"
    yield from (f"under {each}" for each in folders[-_MOST:])
    if not keeps_names:
        yield f"in {folders[-1]}"


def _last_name(path: str) -> str:
    return posixpath.basename(posixpath.normpath(path[:500]))
