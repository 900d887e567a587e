"""A step's own error: whether there was one, which line tells it, and what is the same each time."""

import re
from collections.abc import Set

from dream.actions.operation import Operation
from dream.memos import memoized
from dream.patterns import regex
from dream.text.error_lines import is_plain_no
from dream.text.words import STOP_WORDS, is_unspaced, search_terms, words

_LONGEST_LINE = 300
_LONGEST_REFUSAL = 1000
_MOST_LINES = 60
_MOST_WORDS = 16
# In order of how surely a line is the error. Of several alike, the last is what ended the step.
_TELLING = (
    regex(
        r"^(?:E +)?[\w.]*(?:Error|Exception)\b(?::|$)|^\w+(?:\.\w+)+\.[A-Z]\w+(?::|$)"
        r"|command not found|: not found$|No module named"
    ),
    regex(r"(?:^|: )(?:error|fatal|panic)\b[^:]{0,30}:|^E: |Permission denied|No such file", re.I),
    regex(
        r"\berr\b|error|fail|fatal|cannot|can't|could ?n|unable|denied|not found|invalid|unknown|unrecog"
        r"|missing|refused",
        re.IGNORECASE,
    ),
)
_FRAMING = regex(r"</?(?:\w+_)?error>|^npm (?:ERR!|error)")
_SAYS_NOTHING = regex(
    r"Exit code \d+$|A complete log|code E[A-Z]+$|make(?:\[\d+\])?: \*\*\* \[|Try '.* --help'|(?:note|hint):"
)
# A count stands on its own, unlike the number in "port 5432 failed".
_TESTS_FAILED = regex(
    r"(?:^|[^\w\s] | {2})[1-9]\d* (?:tests? )?(?:failed|failing|failures?|exceptions?)\b"
    r"|^(?:FAILED|FAIL|--- FAIL)\b|DO \*NOT\* COMMIT"
)
_TESTS_PASSED = regex(r"\b[1-9]\d* (?:passed|passing)\b|^OK\b")
_PLAIN_REFUSAL = regex(
    r"""\W*(?:(?:\w+_)?error>|\w*(?:error|exception)(?: \w+ing[^:\n]{0,60}| \d+)?[:!])"""
    r"""|\{\s*(?:['"]error['"]: *(?! |null|None|false|0|""|''|\[]|\{})"""
    r"""|['"](?:ok|success)['"]: *false)""",
    re.IGNORECASE,
)
_REFUSAL = regex(
    r"^\W*(?:error|missing|failed|cannot|unable|unknown)(?= \w)"
    r"|\b(?:not valid|invalid|must be|denied|not found|not allowed|is required|does ?n[o']t exist)\b",
    re.IGNORECASE,
)
_OWN_MISTAKE = regex(
    r"\b(?:Assertion|Syntax|Indentation|Tab|Name|UnboundLocal)Error\b|^(?:E +)?assert "
    r"|^(?i:fail(?:ed|ure)?)\W*$|^FAILURE\b"
)
_CHOICES = regex(r"one of|choose from|valid (?:values|options|choices)", re.IGNORECASE)
_SHELL_PREFIX = regex(r"^(?:E +|\S*\b(?:ba|z|da)?sh: (?:line )?(?:\d+: )?|sudo: |env: )")
_CANNOT_RUN = regex(r": (?:(?:command )?not found|No such file or directory|Permission denied)$")
_NOT_THERE = regex(
    r"not found|no such (?:file|command|option|tool)|unknown (?:\w+ )?(?:command|option|flag|tool|verb|oper)"
    r"|unrecogni[sz]ed|invalid (?:option|choice|operation|command)|unexpected keyword|is not a \S+ command"
    r"|no module named|(?:been|was) removed|no longer|is not recognized as",
    re.IGNORECASE,
)
_VARYING = regex(r"/|\d.*\d|^\W*\d|@|\.[a-z]{1,4}\W*$|\\[xu]")
_ASCII_RUN = regex(r"[!-~]+")
_ABSENT_FILE = regex(r"No such file|does not exist")


@memoized(8192)
def error_in(output: str) -> str:
    """The line of a failed step's output that says what went wrong. Empty if none does."""
    lines = _last_lines(output)
    summary = next((line for line in reversed(lines) if _TESTS_FAILED.search(line)), "")
    for pattern in _TELLING[:1] if summary else _TELLING:
        if found := [at for at, line in enumerate(lines) if pattern.search(line)]:
            line, *rest = lines[found[-1] :]
            # One that ends in a colon only announces the reason.
            return f"{line} {rest[0]}"[:_LONGEST_LINE] if rest and line.endswith(":") else line
    return summary or (lines[-1] if 0 < len(lines) <= 2 else "")


def _last_lines(output: str) -> list[str]:
    lines = (
        _FRAMING.sub("", line[: 2 * _LONGEST_LINE]).strip() for line in output.splitlines()[-_MOST_LINES:]
    )
    return [line[:_LONGEST_LINE] for line in lines if line and not _SAYS_NOTHING.match(line)]


def tells_of_failure(output: str) -> bool:
    """For a command whose status is hidden or was not recorded."""
    lines = _last_lines(output)
    if any(map(_TESTS_FAILED.search, lines[-5:])):
        return True
    is_error = any(pattern.search(line) for line in lines[-3:] for pattern in _TELLING[:2])
    return is_error and not any(map(_TESTS_PASSED.search, lines[-3:]))


def complaint_of(output: str, programs: Set[str]) -> str | None:
    """The line, wherever it stands, in which the shell says that it cannot run one of these."""
    names = {program.rpartition("/")[2] for program in programs}
    lines = (line for line in _last_lines(output) if _SHELL_PREFIX.match(line) and _CANNOT_RUN.search(line))
    return next((line for line in lines if speaker_of(line) in names), None)


def speaker_of(error: str) -> str:
    """The program or the file that it begins with."""
    return _SHELL_PREFIX.sub("", error).partition(":")[0].strip("'‘’").rpartition("/")[2]


def is_refusal(output: str, call: str, *, in_any_words: bool) -> bool:
    """Whether a tool's answer is an error. Without `in_any_words`, it has to call itself one."""
    answer = output.strip()
    if len(answer) > _LONGEST_REFUSAL:
        return False
    if _PLAIN_REFUSAL.match(answer):
        return True
    is_sentence = "\n" not in answer and not any(mark in answer[:2] for mark in "[{")
    found = _REFUSAL.search(answer) if in_any_words and is_sentence else None
    # A tool often repeats what it was given.
    return found is not None and found[0].lower() not in call.lower()


def is_own_mistake(error: str) -> bool:
    """A failing test or a typo is the task's business, and warns no other task of anything."""
    return bool(_OWN_MISTAKE.search(error) or _TESTS_FAILED.search(error)) or is_plain_no(
        " ".join(signature(error))
    )


@memoized(8192)
def signature(error: str, own_words: frozenset[str] = frozenset()) -> tuple[str, ...]:
    """The error's words, without paths, numbers, ids and the task's own names."""
    if own_words and (choices := _CHOICES.search(error)):
        # The values that it allows are the same for every task, also for one that names some of them.
        own_words = own_words.difference(words(error[choices.end() :]))
    said = _SHELL_PREFIX.sub("", error).replace("command not found", "not found")
    # In a script without spaces, an id would take the whole sentence with it.
    chunks = (_ASCII_RUN.sub(r" \g<0> ", said) if is_unspaced(said) else said).split()
    if _ABSENT_FILE.search(error):
        # Here the file is the news.
        chunks = [chunk.rpartition("/")[2].replace(".", " ") for chunk in chunks]
    steady = " ".join(chunk for chunk in chunks if not _VARYING.search(chunk))
    found = words(steady) if steady.isascii() else search_terms(steady)
    return tuple(word for word in found if word not in own_words)[:_MOST_WORDS]


def quotes(text: str, known: Set[str]) -> bool:
    """Whether the text holds an error with these words, or is itself a telling part of one."""
    lines = [line[:_LONGEST_LINE] for line in text.strip().splitlines()[-_MOST_LINES:]]
    if any(known <= set(signature(line)) or known <= set(words(line)) for line in lines):
        return bool(known)
    given = set(signature(text[:_LONGEST_LINE])) - STOP_WORDS
    return len(given) >= max(2, len(known - STOP_WORDS) / 2) and given <= known


def missing_part(error: str, operation: Operation) -> str | None:
    """The program, or the program with a subcommand or an option, that the error says is not there."""
    if not _NOT_THERE.search(error):
        return None
    said = _SHELL_PREFIX.sub("", error)
    named = {word.rpartition("/")[2] for word in re.split(r"""[\s'"`‘’:,()=]+""", said.rstrip("."))}
    program = re.escape(operation.program.rpartition("/")[2])
    gone = (
        rf"^\S*\b{program}\W*: (?:command not found|not found|No such file or directory)$"
        rf"|(?:command not found|(?:unknown|no such) tool|^fish: unknown command)\W+{program}\b"
        rf"|\btool \W?{program}\W? not found|\b{program}\W? is not recognized as"
        rf"|\b{program}\W? (?:has been removed|was removed|is no longer)"
    )
    if re.search(gone, said, re.IGNORECASE):
        return operation.path or operation.program
    if re.search(r"option|flag|argument", said):
        option = next((each for each in sorted(operation.options) if {each, each[1:]} & named), None)
        return f"{operation.program} {option}" if option else None
    is_about_verbs = re.search(r"command|verb|choice|operation|No module|removed|no longer", said, re.I)
    return operation.verb if is_about_verbs and operation.subcommand in named - {""} else None
