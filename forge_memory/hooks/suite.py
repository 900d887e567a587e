"""Tell whether a shell command ran the tests, and how they went."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from dream.actions.effects import only_reads
from dream.actions.reader import read
from dream.text.error_lines import error_lines
from forge_memory.core.errors import InvalidInputError

_LAUNCHER = re.compile(r"(?:(?:(?:uv|poetry|pdm|hatch|pipenv) run|bundle exec|python[\d.]* -m|npx) )*")
_CHANGES_NOTHING = ("cd", "source", ".")
_COSMETIC = re.compile(r"-[qvxs]+|-r[a-zA-Z]+|--(?:quiet|verbose|silent|no-header|(?:tb|color)(?:=.*)?)|--")
_CHOOSES = re.compile(r"^-|^\./\.\.\.$|/$|^\.$|^(?:tests|spec)(?:/\w+)*$")
_RUNS_NOTHING = {"--help", "-h", "--version", "--collect-only", "--co", "--no-run", "--listTests", "--list"}
_RED = re.compile(
    r"\b[1-9]\d* (?:failed|failing|failures?|errors?)\b|^(?:FAILED|FAIL|--- FAIL|not ok)\b|^\S fail [1-9]"
    r"|^error: .*\b(?:failed|could not compile)|^make(?:\[\d+\])?: \*\*\* |^!{3,} ",
    re.M,
)
_UNTELLING = re.compile(r"^Exit code \d|^[=_-]{3,} [A-Z]+ |\b\d+ failed\b|^FAILED \(")
_ALL_GREEN = re.compile(
    r"^[= ]*(?:Tests:?\s+(?:\d+ \w+, )*)?[1-9]\d* passed\b|\b0 failures\b|^OK(?:$| \()", re.M
)
"""The last word on a whole run. Other lines may be about one package, or be followed by the failures."""
_GREEN = re.compile(rf"{_ALL_GREEN.pattern}|\b[1-9]\d* (?:passed|passing)\b|^ok\s+\S+\s+[\d(]", re.M)
_KEEPS_THE_END = ("tail", "cat", "tee", "less", "more", "true", ":", "echo", "printf", "exit")
_KEEPS_WHOLE_LINES = ("head", "grep", "egrep", "rg", "sort", "uniq")
_ONLY_MATCHING = re.compile(r"-[a-zA-Z]*o[a-zA-Z]*|--only-matching")


@dataclass(frozen=True, kw_only=True)
class SuiteRun:
    passed: bool | None
    """None where neither the exit status nor the output tells."""
    selection: list[str]
    """The arguments that may narrow it. Empty for the configured command as it stands."""
    alone: bool
    """Nothing else in the command changes anything."""
    moves: tuple[str, ...] = ()
    """Where each `cd` before the tests went."""


def check_test_command(test_command: str) -> None:
    if sum(len(each.commands) for each in read(test_command)) != 1:
        raise InvalidInputError(
            f"The test command must be one command, such as pytest or 'npm test', not {test_command!r}."
        )


def suite_run(
    script: str, test_command: str, *, succeeded: bool, output: str, is_whole: bool = True
) -> SuiteRun | None:
    """`succeeded` means that the script exited with 0, and `is_whole` that the output has its end."""
    configured = _essential(next(line for each in read(test_command) for line in each.commands))
    # Flags and folders choose among the tests. What comes before them is the program, as in `go test`.
    program = [configured[0], *takewhile(lambda word: not _CHOOSES.search(word), configured[1:])]
    operations = read(script)
    commands = [(at, line) for at, each in enumerate(operations) for line in each.commands]
    tests = {(at, line): None for at, line in commands if _essential(line)[: len(program)] == program}
    if not tests:
        return None
    at, line = next(reversed(tests))
    if _RUNS_NOTHING.intersection(words := _essential(line)):
        return None
    own, *later = operations[at:]
    is_needed = not own.hides_status and "||" not in own.text and all(each.joint != "\n" for each in later)
    passed: bool | None
    if is_needed and succeeded:
        passed = _despite_status_0(output)
    elif (is_needed and not later) or _RED.search(output):
        passed = False
    else:  # As in `pytest | tail`.
        filters = own.commands[own.commands.index(line) + 1 :]
        passed = (is_whole and _shows_green(output, script, filters, succeeded=succeeded)) or None
    others = (line for at, line in commands if (at, line) not in tests)
    return SuiteRun(
        passed=passed,
        selection=[] if words == configured else words,
        alone=all(line[0] in _CHANGES_NOTHING or only_reads(line) for line in others),
        moves=tuple(each[-1] for _, each in commands[: commands.index((at, line))] if each[0] == "cd"),
    )


def complaint(output: str) -> str:
    """The few lines that say what went wrong."""
    # The exit status says nothing, and a runner's last line holds counts and times that differ in each run.
    telling = "\n".join(line for line in output.splitlines() if not _UNTELLING.search(line))
    return " ".join(" ".join(error_lines(telling)[:2]).split())


def _despite_status_0(output: str) -> bool | None:
    """A wrapper may swallow the status. A test may also print what only looks like a failure."""
    if not _RED.search(output):
        return True
    last = next(line for line in reversed(output.splitlines()) if _RED.search(line) or _GREEN.search(line))
    return False if _RED.search(last) else None


def _shows_green(output: str, script: str, filters: Sequence[Sequence[str]], *, succeeded: bool) -> bool:
    dropping = [line for line in filters if line[0] not in _KEEPS_THE_END]
    if any(
        line[0] not in _KEEPS_WHOLE_LINES or any(map(_ONLY_MATCHING.fullmatch, line)) for line in dropping
    ):
        return False
    sign = _GREEN if succeeded and not dropping else _ALL_GREEN
    # What the script itself says, as with `echo OK`, is not the runner's word.
    return any(found.strip("= ") not in script for found in sign.findall(output))


def _essential(command: Sequence[str]) -> list[str]:
    """Without launchers, the program's folder, and flags that change only what is printed."""
    line = " ".join([command[0].rpartition("/")[2], *command[1:]])
    words = _LAUNCHER.sub("", line, count=1).replace("npm run test", "npm test").split()
    return [
        word if at else word.rpartition("/")[2]
        for at, word in enumerate(words)
        if not _COSMETIC.fullmatch(word)
    ]
