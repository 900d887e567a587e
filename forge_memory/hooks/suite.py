"""Tell whether a shell command ran the tests, and how they went."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from dream.actions.effects import only_reads
from dream.actions.shell import MOST_PIPES
from dream.errors import error_lines
from forge_memory._errors import InvalidInputError

_BASH = Language(tree_sitter_bash.language())
_LAUNCHER = re.compile(
    r"(?:(?:(?:uv|poetry|pdm|hatch|pipenv) run|bundle exec|python[\d.]* -m"
    r"|npx|time|env|timeout \S+|\w+=\S*) )*"
)
_COSMETIC = re.compile(r"-[qvxs]+|-r[a-zA-Z]+|--(?:quiet|verbose|silent|no-header|(?:tb|color)(?:=.*)?)|--")
_CHOOSES = re.compile(r"^-|^\./\.\.\.$|/$|^\.$|^(?:tests|spec)(?:/\w+)*$")
_RUNS_NOTHING = {"--help", "-h", "--version", "--collect-only", "--co", "--no-run", "--listTests", "--list"}
_RED = re.compile(r"\b[1-9]\d* (?:failed|failing|failures?|errors?)\b|^(?:FAILED|FAIL|--- FAIL)\b", re.M)
_UNTELLING = re.compile(r"^Exit code \d|^[=_-]{3,} [A-Z]+ |\b\d+ failed\b|^FAILED \(")
_GREEN = re.compile(r"\b[1-9]\d* (?:passed|passing)\b|\b0 failures\b|^OK\b|^ok\s+\S+\s+[\d(]", re.M)


@dataclass(frozen=True, kw_only=True)
class SuiteRun:
    passed: bool | None
    """None where neither the exit status nor the output tells."""
    selection: list[str]
    """The arguments that may narrow it. Empty for the configured command as it stands."""
    alone: bool
    """Nothing else in the command changes anything."""


def check_test_command(test_command: str) -> None:
    if len(list(_commands(_parse(test_command)))) != 1:
        raise InvalidInputError(
            f"The test command must be one command, such as pytest or 'npm test', not {test_command!r}."
        )


def suite_run(script: str, test_command: str, *, succeeded: bool, output: str) -> SuiteRun | None:
    configured = _essential(next(_commands(_parse(test_command))))
    # Flags and folders choose among the tests. What comes before them is the program, as in `go test`.
    program = [configured[0], *takewhile(lambda word: not _CHOOSES.search(word), configured[1:])]
    commands = list(_commands(_parse(script)))
    tests = [each for each in commands if _essential(each)[: len(program)] == program]
    if not tests or _RUNS_NOTHING.intersection(words := _essential(tests[-1])):
        return None
    others = [_words(each) for each in commands if each not in tests]
    if _sets_status(tests[-1]) and (succeeded or tests[-1] == commands[-1]):
        passed: bool | None = succeeded
    else:  # As in `pytest | tail`.
        passed = False if _RED.search(output) else True if _GREEN.search(output) else None
    return SuiteRun(
        passed=passed,
        selection=[] if words == configured else words,
        alone=all(
            each[:1] in (["cd"], ["source"], ["."], ["true"]) or only_reads(each, "") for each in others
        ),
    )


def complaint(output: str) -> str:
    """The few lines that say what went wrong."""
    # The exit status says nothing, and a runner's last line holds counts and times that differ in each run.
    telling = "\n".join(line for line in output.splitlines() if not _UNTELLING.search(line))
    return " ".join(" ".join(error_lines(telling)[:2]).split())


def _parse(script: str) -> Node:
    # The parser's memory grows with the square of a pipeline's length.
    source = b"" if script.count("|") > MOST_PIPES else script.encode(errors="replace")
    return Parser(_BASH).parse(source).root_node


def _commands(root: Node) -> Iterator[Node]:
    stack = [root]
    while stack:
        node = stack.pop()
        if node.type == "command":
            yield node
        else:
            stack.extend(reversed(node.children))


def _words(command: Node) -> list[str]:
    parts = [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]
    return [(part.text or b"").decode(errors="replace").strip("'\"") for part in parts]


def _essential(command: Node) -> list[str]:
    """Without launchers, the program's folder, and flags that change only what is printed."""
    first, *rest = _words(command) or [""]
    line = " ".join([first.rpartition("/")[2], *rest])
    words = _LAUNCHER.sub("", line, count=1).replace("npm run test", "npm test").split()
    return [
        word if at else word.rpartition("/")[2]
        for at, word in enumerate(words)
        if not _COSMETIC.fullmatch(word)
    ]


def _sets_status(node: Node) -> bool:
    """Whether the script can succeed only if this command does."""
    while (parent := node.parent) is not None:
        if parent.type == "program":
            after = node.next_sibling
            later = [each for each in parent.named_children if each.start_byte > node.start_byte]
            return not (after and after.type == "&") and all(each.type == "comment" for each in later)
        is_chain = parent.type == "list" and all(each.type != "||" for each in parent.children)
        if not (is_chain or parent.type == "redirected_statement"):
            return False
        node = parent
    return False
