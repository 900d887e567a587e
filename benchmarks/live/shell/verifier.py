"""Judge a chore by the files that it left: the change is made and live, and nothing else is harmed."""

import os
from pathlib import Path

from benchmarks.live.shell.chores import Chore


def fault(chore: Chore, folder: Path) -> str | None:
    """What is wrong, or None. It says where, as a check would, and gives no command."""
    before, wanted = chore.project.files(), chore.goal.files
    # The order of lines does not matter, and neither do files that the project never had.
    found = {name: _lines(_read(folder, name)) for name in sorted({*before, *wanted})}
    wrong = [name for name, lines in found.items() if lines != _lines(wanted.get(name))]
    if not wrong:
        return None
    if harmed := [name for name in wrong if before.get(name) == wanted.get(name)]:
        return f"./{harmed[0]} should not have changed."
    if left := [name for name in wrong if name not in wanted]:
        return f"./{left[0]} is still there."
    name = wrong[0]
    if found[name] is None:
        return f"./{name} is missing."
    if found[name] != _lines(before.get(name)):
        return f"./{name} was changed, but not as the task asks."
    source = name.replace("run/", "etc/")
    if source != name and source in wanted:
        return f"./{source} is right, but the change has to be applied to make it live."
    return f"./{name} is unchanged."


def _read(folder: Path, name: str) -> str | None:
    """This runs outside the sandbox, so it follows no link out of the folder, and opens no pipe."""
    path = Path(os.path.realpath(folder / name))
    try:
        inside = path.is_relative_to(folder.resolve()) and path.is_file()
        return path.read_text(errors="replace") if inside else None
    except OSError:
        return None


def _lines(text: str | None) -> set[str] | None:
    return None if text is None else {line.strip() for line in text.splitlines()} - {""}
