"""What a shell line means, however it is spelled. It judges the product's reader, so does not use it."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

PLACEHOLDER = "<value>"
_PLUMBING = frozenset({">", ">>", "<", "|"})

# The programs that take their options in any order, with those options that take the next word.
# For the others, such as find, iptables and auditctl, the order can matter.
FREE_ORDER: dict[str, tuple[str, ...]] = {
    "aide": (),
    "authconfig": (),
    "authselect": (),
    "certbot": ("--cert-name",),
    "certutil": ("-d", "-n", "-t", "-i"),
    "dnf": (),
    "dnf5": (),
    "dracut": ("--omit-drivers",),
    "firewall-cmd": (),
    "firewall-offline-cmd": (),
    "grubby": (),
    "gsed": (),
    "ipa-getcert": ("-f",),
    "journalctl": ("-n",),
    "mount": ("-o",),
    "rpm": (),
    "sed": (),
    "snapper": ("--type", "--description"),
    "sscg": ("--cert-file",),
    "systemctl": (),
    "tripwire": (),
}

_WORD = rf"""(?:{PLACEHOLDER}|'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\;&|<>])+"""
_TOKEN = re.compile(rf"{_WORD}|&&|>>|[;\n|<>]")
_PROGRAM_FOLDER = re.compile(r"^(/usr)?/s?bin/")


@dataclass(frozen=True)
class Command:
    """Two are equal when they do the same."""

    # Unquoted, the program first, and free options sorted after the operands.
    words: tuple[str, ...]
    # As it was written, less sudo, the program's folder and any `bash -c`.
    text: str = field(compare=False)

    @property
    def program(self) -> str:
        return self.words[0]

    def uses(self, tool: str) -> bool:
        """A tool is a program, or a program and a subcommand."""
        return tool in (self.program, " ".join(self.words[:2]))

    def under(self, program: str) -> "Command":
        return command(program + self.text.removeprefix(self.program))


@dataclass(frozen=True, kw_only=True)
class Call:
    """A command, and how its line starts it."""

    command: Command
    invoked_as: str
    sudo: bool
    # It comes after `&&`.
    conditional: bool
    in_subshell: bool = False


def tokens(text: str) -> list[str]:
    """Words, still quoted, and operators."""
    return _TOKEN.findall(text)


def unquoted(token: str) -> str:
    return "".join(shlex.split(token))


@lru_cache(maxsize=50_000)
def calls(script: str) -> tuple[Call, ...]:
    found: list[Call] = []
    words: list[str] = []
    conditional = False
    for token in (*tokens(script), ";"):
        if token not in ("&&", ";", "\n"):
            words.append(token)
        elif words:
            found += _calls_of(words, conditional)
            words, conditional = [], token == "&&"
    return tuple(found)


def commands(*scripts: str) -> list[Command]:
    return [call.command for script in scripts for call in calls(script)]


def command(text: str) -> Command:
    (only,) = commands(text)
    return only


def arguments(words: Sequence[str]) -> tuple[list[str], list[list[str]], list[str]]:
    """A command's program and operands, its options that can move, and what follows a redirection or pipe."""
    end = next((at for at, word in enumerate(words) if word in _PLUMBING), len(words))
    if words[0] not in FREE_ORDER:
        return list(words[:end]), [], list(words[end:])
    operands: list[str] = []
    options: list[list[str]] = []
    rest = iter(words[:end])
    for word in rest:
        if word in FREE_ORDER[words[0]]:
            options.append([word, next(rest, "")])
        elif word.startswith("-"):
            options.append([word])
        else:
            operands.append(word)
    return operands, options, list(words[end:])


def _calls_of(written: list[str], conditional: bool) -> Iterator[Call]:
    sudo = len(written) > 1 and _program(written[0]) == "sudo"
    first, *rest = written[sudo:]
    program = _program(first)
    if program in ("bash", "sh") and len(rest) == 2 and rest[0] == "-c":
        for at, call in enumerate(calls(unquoted(rest[1]))):
            yield replace(call, in_subshell=True, conditional=call.conditional if at else conditional)
        return
    operands, options, plumbing = arguments([program, *map(unquoted, rest)])
    words = (*operands, *(word for option in sorted(options) for word in option), *plumbing)
    yield Call(
        command=Command(words, " ".join([shlex.quote(program), *rest])),
        invoked_as=unquoted(first),
        sudo=sudo,
        conditional=conditional,
    )


def _program(token: str) -> str:
    return _PROGRAM_FOLDER.sub("", unquoted(token))
