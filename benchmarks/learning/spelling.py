"""The many ways in which a language model writes one command. None changes what the command does."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from benchmarks.learning.shell import Command, arguments, tokens, unquoted

_IN_SBIN = re.compile(
    r"aide|audit.*|augenrules|authconfig|chkconfig|depmod|fapolicyd-cli|fixfiles|getenforce|grub2-mkconfig"
    r"|grubby|hwclock|iptables.*|l?usermod|modprobe|nft|pcs|restorecon|semanage|semodule|service|setenforce"
    r"|setfiles|setsebool|ss|sss_.*|sysctl|togglesebool|tripwire"
)
_NEEDS_NO_QUOTES = re.compile(r"[\w./][\w./:=,@-]*")
_LIVE_IN_DOUBLE_QUOTES = re.compile(r'["$`\\!]')


@dataclass(frozen=True, kw_only=True)
class Habits:
    """How often the agent does each."""

    # For a whole attempt.
    sudo: float = 0.35
    # For each command.
    full_path: float = 0.15
    shuffled_options: float = 0.3
    other_quotes: float = 0.3
    joined_to_the_last: float = 0.3
    # For each line.
    subshell: float = 0.1


AS_WRITTEN = Habits(sudo=0, full_path=0, shuffled_options=0, other_quotes=0, joined_to_the_last=0, subshell=0)


class Speller:
    """Writes one attempt."""

    def __init__(self, habits: Habits, random: Random) -> None:
        self._habits = habits
        self._random = random
        self._sudo = self._does(habits.sudo)

    def lines(self, steps: Sequence[Command]) -> list[list[Command]]:
        """The steps, grouped into actions."""
        lines: list[list[Command]] = []
        for step in steps:
            if lines and self._does(self._habits.joined_to_the_last):
                lines[-1].append(step)
            else:
                lines.append([step])
        return lines

    def spell(self, line: Sequence[Command]) -> str:
        texts = [self._command(step) for step in line]
        sudo = "sudo " if self._sudo else ""
        # sudo does not reach a redirection unless it starts the shell.
        redirects = any(word in (">", ">>") for step in line for word in step.words)
        if self._does(self._habits.subshell) or (sudo and redirects):
            script = " && ".join(texts)
            is_safe = "'" in script and not _LIVE_IN_DOUBLE_QUOTES.search(script)
            return f'{sudo}bash -c "{script}"' if is_safe else f"{sudo}bash -c {shlex.quote(script)}"
        return " && ".join(sudo + text for text in texts)

    def _command(self, step: Command) -> str:
        words = tokens(step.text)
        if self._does(self._habits.shuffled_options):
            words = self._shuffled(words)
        if self._does(self._habits.other_quotes):
            words = _requoted(words)
        if self._does(self._habits.full_path) and "/" not in words[0]:
            words[0] = f"/usr/{'sbin' if _IN_SBIN.fullmatch(words[0]) else 'bin'}/{words[0]}"
        return " ".join(words)

    def _shuffled(self, words: list[str]) -> list[str]:
        operands, options, plumbing = arguments(words)
        self._random.shuffle(options)
        at = self._random.randint(1, len(operands))
        return [*operands[:at], *(word for option in options for word in option), *operands[at:], *plumbing]

    def _does(self, rate: float) -> bool:
        return self._random.random() < rate


def _requoted(words: list[str]) -> list[str]:
    """Swaps single quotes for double where that is safe, and quotes or unquotes a plain last argument."""
    words = [
        f'"{word[1:-1]}"'
        if re.fullmatch(r"'[^']*'", word) and not _LIVE_IN_DOUBLE_QUOTES.search(word)
        else word
        for word in words
    ]
    if len(words) > 1 and "|" not in words and _NEEDS_NO_QUOTES.fullmatch(bare := unquoted(words[-1])):
        words[-1] = f'"{bare}"' if words[-1] == bare else bare
    return words
