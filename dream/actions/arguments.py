"""Put one command's words in an order that does not depend on how they were typed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from dream.actions.operation import Token
from dream.words import vocabulary

# Each wrapper, with its short flags that take a value.
_WRAPPERS = {"sudo": "ugpC", "doas": "u", "env": "uC", "nice": "n", "timeout": "sk"} | dict.fromkeys(
    ("time", "command", "nohup", "exec"), ""
)
# The same for common programs. Their other short flags take none, and can be run together.
_VALUED = {
    "awk": "Ffv", "curl": "AbdeEFHmoTuwxX", "cut": "bcdf", "docker": "efpuvw", "git": "bCcm", "grep": "ABCefm",
    "head": "cn", "install": "gmot", "journalctl": "nptuS", "kubectl": "cflno", "make": "Cfj", "mkdir": "m",
    "mount": "ot", "pip": "ceirt", "pip3": "ceirt", "pytest": "ckmnpW", "sed": "ef", "sort": "kot",
    "ssh": "FilLop", "tail": "cn", "tar": "CfTX", "useradd": "cdefgGsu", "usermod": "cdefgGlsu", "wget": "oOP",
} | dict.fromkeys(
    vocabulary(
        """apt apt-get cat chattr chgrp chmod chown cp df dnf du ln ls mv rm rmdir rpm rsync setsebool sysctl
        systemctl tee touch userdel wc yum"""
    ),
    "",
)  # fmt: skip
_SWITCH = re.compile(
    r"-[yqvfr]|--(no-?\w.*|all|force|yes|now|quiet|verbose|dry-run|recursive|permanent|reload|user|upgrade"
    r"|global|cached|hard|json|debug|help|version|system|security|failed|in-place)"
)
_HAS_SUBCOMMANDS = vocabulary(
    """apk apt apt-get aws az brew bundle cargo composer conda django-admin dnf docker dotnet gcloud gem gh git
    go gradle helm hostnamectl ip kubectl make mvn nmcli npm openssl pip pip3 pnpm podman poetry semanage snap
    systemctl terraform timedatectl ufw uv yarn yum zypper"""
)
_ORDER_MATTERS = vocabulary("echo printf test [ ffmpeg gcc g++ cc clang convert java ssh xargs set eval")
_FIND_STOPS_SORTING = re.compile(r"-(o|or|not|exec.*|ok.*|delete|print.*|prune|ls|quit)|[!(),]")
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl|php|(ba|z|da)?sh")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_FLAG = re.compile(r"--?[A-Za-z]")
_PLAIN_WORD = re.compile(r"[a-z][a-z-]*")


@dataclass(slots=True)
class Command:
    program: str = ""
    start: int = 0
    """The program's place among the words."""
    subcommand: str = ""
    tokens: list[Token] = field(default_factory=list)
    options: set[str] = field(default_factory=set)
    modifiers: list[str] = field(default_factory=list)
    values: dict[int, str] = field(default_factory=dict)
    """The place of each word that is or holds a value, with the flag or variable that it belongs to."""
    operands: list[int] = field(default_factory=list)
    first_word: int | None = None
    """An operand that may be a subcommand, for all that is known of the program."""


def parse_command(words: Sequence[str]) -> Command:
    command = Command()
    settings = _unwrap(words, command)
    if command.start >= len(words):
        command.tokens = [token for each in settings for token in each]
        return command
    folder, _, name = words[command.start].rpartition("/")
    is_installed = folder.rpartition("/")[2] in ("bin", "sbin")
    command.program = name if is_installed else words[command.start].removeprefix("./")
    command.modifiers += [folder.removeprefix("./")] * is_installed
    flags = _split(words, command)
    _find_subcommand(words, command)
    command.values |= dict.fromkeys(command.operands, "")
    operands = [Token(_plain_path(words[at]), True) for at in command.operands]
    named = [Token(word) for word in (command.program, command.subcommand) if word]
    if command.program in _ORDER_MATTERS:
        rest = [Token(word, not _FLAG.match(word)) for word in words[command.start + 1 :]]
    else:
        rest = [*(token for each in _sorted(flags, command.program, words) for token in each), *operands]
    command.tokens = [*(token for each in sorted(settings) for token in each), *named, *rest]
    return command


def _unwrap(words: Sequence[str], command: Command) -> list[list[Token]]:
    """Pass over variables and wrappers. Returns those that make it another command."""
    settings, at = [], 0
    while at < len(words):
        wrapper = words[at].rpartition("/")[2]
        if _ASSIGNMENT.match(words[at]):
            name, _, value = words[at].partition("=")
            settings.append([Token(f"{name}="), Token(value, True)])
            command.options.add(name)
            command.values[at] = name
        elif wrapper in _WRAPPERS and at + 1 < len(words) and words[at + 1] not in ("-v", "-V", "-l"):
            command.modifiers.append(wrapper)
            while at + 2 < len(words) and words[at + 1].startswith("-"):
                at += 1
                if len(words[at]) == 2 and words[at][1] in _WRAPPERS[wrapper]:
                    at += 1
                    settings.append([Token(f"{wrapper} {words[at - 1]}"), Token(words[at], True)])
                    command.values[at] = ""
            at += wrapper == "timeout"
        else:
            break
        at += 1
    command.start = at
    return settings


def _split(words: Sequence[str], command: Command) -> list[list[Token]]:
    """Each flag with its value. The other words become the command's operands."""
    flags: list[list[Token]] = []
    at, ended = command.start + 1, False
    while at < len(words):
        word = words[at]
        if ended or not _FLAG.match(word) or " " in word.partition("=")[0]:
            if word == "--" and not ended:
                ended = True
            else:
                command.operands.append(at)
        elif word.startswith("--") and "=" in word:
            name, _, value = word.partition("=")
            flags.append([Token(name), Token(value, True)])
            command.values[at] = name
        else:
            *others, last = _letters(word, command.program)
            flags += [*([Token(name)] for name in others), [Token(last)]]
            if at + 1 < len(words) and not _FLAG.match(words[at + 1]) and _takes_value(last, command):
                at += 1
                if last == "-m" and _INTERPRETER.fullmatch(command.program):
                    command.subcommand = words[at]
                else:
                    flags[-1].append(Token(_plain_path(words[at]), True))
                    command.values[at] = last
        at += 1
    command.options.update(each[0].text for each in flags)
    return flags


def _letters(flag: str, program: str) -> list[str]:
    """`-rf` is `-r` and `-f`, where it cannot be one long name or a flag with its value."""
    letters = flag[1:]
    is_cluster = letters.isalpha() and (
        not set(letters[:-1]) & set(_VALUED[program]) if program in _VALUED else len(letters) == 2
    )
    return [f"-{letter}" for letter in letters] if is_cluster and program != "find" else [flag]


def _takes_value(flag: str, command: Command) -> bool:
    """Where it is not known, it does: at worst two spellings then stay apart."""
    if command.program in _VALUED and len(flag) == 2:
        return flag[1] in _VALUED[command.program]
    return not _SWITCH.fullmatch(flag) and _VALUED.get(command.program) != ""


def _find_subcommand(words: Sequence[str], command: Command) -> None:
    if command.subcommand or not command.operands or not _PLAIN_WORD.fullmatch(words[command.operands[0]]):
        return
    if command.program in _HAS_SUBCOMMANDS:
        command.subcommand = words[command.operands.pop(0)]
    elif command.program not in _VALUED and command.program not in _ORDER_MATTERS | {"find"}:
        command.first_word = command.operands[0]


def _sorted(flags: list[list[Token]], program: str, words: Sequence[str]) -> list[list[Token]]:
    """By name alone, so that a flag given twice keeps its order. `find` acts where its action stands."""
    free = len(flags)
    if program == "find":
        free = next(
            (at for at, each in enumerate(flags) if _FIND_STOPS_SORTING.fullmatch(each[0].text)), free
        )
        free *= not {"!", "(", "-o", "-or"}.intersection(words)
    return [*sorted(flags[:free], key=lambda each: each[0].text), *flags[free:]]


def _plain_path(word: str) -> str:
    return word.removeprefix("./") or "."


def is_interpreter(program: str) -> bool:
    return bool(_INTERPRETER.fullmatch(program))
