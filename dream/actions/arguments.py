"""Put one command's words in an order that does not depend on how they were typed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, takewhile

from dream.actions import programs
from dream.actions.operation import StepToken
from dream.patterns import regex

_ASSIGNMENT = regex(r"[A-Za-z_]\w*=")
_FLAG = regex(r"--?[A-Za-z][^\s=]*(?:=|\Z)")
_PLAIN_WORD = regex(r"[a-z][a-z0-9-]*")
_LOGIC = {"!", "(", "-not", "-or"}
_FIND_ACTS = regex(r"-(exec.*|ok.*|delete|f?print.*|prune|ls|quit)")
_FILTERS = ("--include", "--exclude", "--filter")

Flag = list[StepToken]
"""Its name, and its value if it has one."""


@dataclass(slots=True)
class Command:
    words: Sequence[str] = ()
    start: int = 0
    """The program's place among the words."""
    program: str = ""
    path: str = ""
    subcommand: str = ""
    tokens: list[StepToken] = field(default_factory=list)
    options: set[str] = field(default_factory=set)
    modifiers: list[str] = field(default_factory=list)
    values: dict[int, str] = field(default_factory=dict)
    """The place of each word that is or holds a value, with the flag or variable that it belongs to."""
    operands: list[int] = field(default_factory=list)
    """The places of the words that are no flag and no flag's value, after any subcommand."""
    first_word: int | None = None
    """An operand that is a script, or may be a subcommand for all that is known of the program."""

    @property
    def verb(self) -> str:
        return f"{self.program} {self.subcommand}".rstrip()

    @property
    def line(self) -> tuple[str, ...]:
        """Its program and arguments, without what wraps it."""
        return self.program, *self.words[self.start + 1 :]


def parse_command(words: Sequence[str]) -> Command:
    command = Command(words)
    command.tokens = list(chain(*sorted(_unwrap(command))))
    if command.start >= len(words):
        return command
    _name_program(command)
    own, handed_on = _split(command)
    _find_values(command)
    command.tokens += [StepToken(word) for word in (command.program, command.subcommand) if word]
    if _is_in_order(command):
        places = range(command.start + 1, len(words))
        command.tokens += [StepToken(words[at], at in command.values) for at in places]
        return command
    command.tokens += _sorted(own, command.program)
    if handed_on:
        command.tokens += [StepToken("hands on"), *_sorted(handed_on, "")]
    for at in command.operands:
        if _FLAG.match(words[at]):
            command.tokens.append(StepToken("--"))
        command.tokens.append(StepToken(_plain_path(words[at]), at in command.values))
    return command


def _unwrap(command: Command) -> list[Flag]:
    """Pass over variables and wrappers. Returns those that make it another command."""
    words, settings, at = command.words, [], 0
    while at < len(words):
        wrapper = words[at].rpartition("/")[2]
        if _ASSIGNMENT.match(words[at]):
            name, _, value = words[at].partition("=")
            settings.append([StepToken(f"{name}="), StepToken(value, True)])
            command.options.add(name)
            command.values[at] = name
        elif wrapper in programs.WRAPPERS and at + 1 < len(words) and words[at + 1] not in ("-v", "-V", "-l"):
            command.modifiers.append(wrapper)
            while at + 2 < len(words) and words[at + 1].startswith("-"):
                at += 1
                if len(words[at]) == 2 and words[at][1] in programs.WRAPPERS[wrapper]:
                    at += 1
                    settings.append([StepToken(f"{wrapper} {words[at - 1]}"), StepToken(words[at], True)])
                    command.values[at] = ""
            if wrapper == "timeout":
                at += 1
        else:
            break
        at += 1
    command.start = at
    return settings


def _name_program(command: Command) -> None:
    typed = command.words[command.start]
    folder, _, name = typed.rpartition("/")
    is_system = folder in programs.SYSTEM_FOLDERS
    # A project's `bin/test` has nothing to do with the shell's `test`.
    if is_system or (folder.rpartition("/")[2] in ("bin", "sbin", ".bin", ".") and name != "test"):
        command.program, command.path = name, "" if is_system else typed.removeprefix("./")
        command.modifiers.append(_plain_path(folder))
    else:
        command.program = typed if name == "test" and folder == "." else typed.removeprefix("./")


def _split(command: Command) -> tuple[list[Flag], list[Flag]]:
    """Its own flags, and those that it hands on to a script or a program that it runs."""
    own: list[Flag] = []
    handed_on: list[Flag] = []
    words, flags, reader = command.words, own, command.program
    at = command.start + 1
    while at < len(words):
        if words[at] == "--":
            command.operands += range(at + 1, len(words))
            break
        if words[at] == "-m" and at + 1 < len(words) and flags is own and reader.startswith("python"):
            at += 1
            command.subcommand, flags, reader = words[at], handed_on, words[at]
        elif _FLAG.match(words[at]):
            at = _read_flag(command, at, reader, flags)
        elif _is_subcommand(command, words[at]):
            command.subcommand = words[at]
        else:
            if flags is own and _runs_next_operand(command):
                flags, reader = handed_on, words[at]
            command.operands.append(at)
        at += 1
    command.options.update(each[0].text for each in own + handed_on)
    return own, handed_on


def _is_subcommand(command: Command, word: str) -> bool:
    is_first = not (command.subcommand or command.operands)
    return is_first and command.program in programs.HAS_SUBCOMMANDS and bool(_PLAIN_WORD.fullmatch(word))


def _runs_next_operand(command: Command) -> bool:
    is_runner = programs.place_of_program(command.verb) is not None
    return is_runner or programs.is_interpreter(command.program)


def _read_flag(command: Command, at: int, program: str, flags: list[Flag]) -> int:
    """Returns the place of the last word that it took."""
    words = command.words
    if words[at].startswith("--") and "=" in words[at]:
        name, _, value = words[at].partition("=")
        flags.append([StepToken(name), StepToken(_plain_path(value), True)])
        command.values[at] = name
        return at
    names, attached = _run_together(words[at], program)
    flags += [[StepToken(name)] for name in names]
    if attached:
        flags[-1].append(StepToken(_plain_path(attached), True))
    elif at + 1 < len(words) and not _FLAG.match(words[at + 1]) and programs.takes_value(program, names[-1]):
        at += 1
        flags[-1].append(StepToken(_plain_path(words[at]), True))
        command.values[at] = names[-1]
    return at


def _run_together(flag: str, program: str) -> tuple[list[str], str]:
    """`-rf` is `-r` and `-f`, and `-n5` is `-n` with 5, where it cannot be one long name."""
    valued, letters = programs.valued_letters(program), flag[1:]
    if valued is None:
        is_pair = len(letters) == 2 and letters.isalpha() and program != "find"
        return [f"-{letter}" for letter in letters] if is_pair else [flag], ""
    switches = "".join(takewhile(lambda letter: letter.isalpha() and letter not in valued, letters))
    last, attached = letters[len(switches) : len(switches) + 1], letters[len(switches) + 1 :]
    # What follows the `-i` of `sed` is the ending for a copy.
    if last not in valued or (program == "sed" and "i" in (switches + last)[:-1]):
        return [flag], ""
    return [f"-{letter}" for letter in switches + last], attached


def _find_values(command: Command) -> None:
    """A further subcommand is no value, and nor is the name of a program that it runs."""
    operands, words = command.operands, command.words
    command.values = {at: name for at, name in command.values.items() if not name.startswith("-exec")}
    command.values |= dict.fromkeys(operands, "")
    place = 0 if programs.is_group(command.verb) else programs.place_of_program(command.verb)
    if place is not None and place < len(operands) and _PLAIN_WORD.fullmatch(words[operands[place]]):
        del command.values[operands[place]]
    is_known = programs.valued_letters(command.program) is not None or command.subcommand
    if operands and programs.is_interpreter(command.program) and not command.subcommand:
        command.first_word = operands[0]
    elif operands and not is_known and command.program not in (*programs.IN_ORDER, "find"):
        is_word = operands[0] in command.values and _PLAIN_WORD.fullmatch(words[operands[0]])
        command.first_word = operands[0] if is_word else None


def _is_in_order(command: Command) -> bool:
    has_choice = command.program == "find" and "-o" in command.options
    return command.program in programs.IN_ORDER or has_choice or not _LOGIC.isdisjoint(command.words)


def _sorted(flags: list[Flag], program: str) -> list[StepToken]:
    """By name alone, so that a flag given twice keeps its order, as filters do among themselves.

    `find` acts where its action stands.
    """
    free = list(takewhile(lambda flag: program != "find" or not _FIND_ACTS.fullmatch(flag[0].text), flags))
    free.sort(key=lambda flag: _FILTERS[0] if flag[0].text in _FILTERS else flag[0].text)
    return list(chain(*free, *flags[len(free) :]))


def _plain_path(word: str) -> str:
    return "." if word == "./" else word.removeprefix("./")
