"""The files that an attempt changed for good."""

import re
from collections import Counter
from collections.abc import Sequence

from dream.actions.effects import code_acts
from dream.actions.operation import Operation
from dream.patterns import regex
from dream.traces.scratch import is_scratch

_PATH = regex(r"(?<![\w/.\\-])(?:[ab]/(?=\w+/))?([\w./-]{1,120}/[\w.-]{1,60}\.[a-z]{1,4})(?=[\s'\"]|$)")
_OPENED = regex(r"""(?:(?:open|Path)\(|(?i:path|file|name|target)\w{0,20} = |\+\+\+ )\s?['"]?$""")
_SOURCE_CODE = regex(r".*\.(?:py|[jt]sx?|go|rs|java|kt|rb|php|c|cc|cpp|h|hpp|cs|swift|scala|exs?|vue)")
_MOST_FILES = 6


def paths_in(script: str) -> list[str]:
    """Those that a script or a patch opens, as opposed to those that it only quotes."""
    return [
        found[1]
        for found in _PATH.finditer(script[:50_000])
        if _OPENED.search(script, max(found.start() - 40, 0), found.start())
    ]


def changed_files(core: Sequence[Operation]) -> tuple[str, ...]:
    """The most edited first."""
    edits: Counter[str] = Counter()
    for each in core:
        is_an_edit = code_acts(each.text) or "\n+++ " in each.text
        # A script that makes the edit is only the means.
        edits.update(dict.fromkeys((paths_in(each.text) if is_an_edit else []) or each.writes, 1))
        if each.program in ("cp", "mv"):
            edits.update(each.arguments[-1:])
    removed = {file for each in core if each.program == "rm" for file in each.arguments}
    lasting = (file.removeprefix("./") for file, _ in edits.most_common() if file not in removed)
    files = list(dict.fromkeys(file for file in lasting if _is_plain(file) and not is_scratch(file)))
    # Beside changes in the project's folders, a file at its top is most often a script that helped make them.
    return tuple([file for file in files if "/" in file] or files)[:_MOST_FILES]


def is_source_code(file: str) -> bool:
    return bool(_SOURCE_CODE.fullmatch(file))


def _is_plain(file: str) -> bool:
    return bool(re.fullmatch(r"[\w./@+-]{1,160}", file))
