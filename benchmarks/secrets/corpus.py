"""Fill each spelling with made-up secrets, and wrap it as logs and tools do."""

import json
import random
import shlex
import string
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

_LETTERS_AND_DIGITS = string.ascii_letters + string.digits
_WORDS = ("Summer", "tiger", "Falcon", "hunter", "Zebra", "monkey")
_PIECE = 6
"""A secret counts as missed if this many of its characters in a row are left."""


class Sample(NamedTuple):
    kind: str
    spelling: str
    action: Any
    secret: str

    def is_missed_in(self, stored: str) -> bool:
        return any(self.secret[at : at + _PIECE] in stored for at in range(len(self.secret) - _PIECE + 1))


def _drawn(alphabet: str, size: int) -> Callable[[random.Random], str]:
    return lambda chance: "".join(chance.choices(alphabet, k=size))


def _with_signs(chance: random.Random) -> str:
    return (
        "".join(_drawn(_LETTERS_AND_DIGITS, 4)(chance) + chance.choice("!#$%&*+,;^") for _ in range(3)) + "z"
    )


_PLAIN: tuple[Callable[[random.Random], str], ...] = (
    _drawn(_LETTERS_AND_DIGITS, 12),
    _drawn(_LETTERS_AND_DIGITS, 32),
    _drawn("0123456789abcdef", 40),
    _drawn(string.ascii_letters, 20),
    lambda chance: f"{_drawn(_LETTERS_AND_DIGITS, 20)(chance)}-_{_drawn(_LETTERS_AND_DIGITS, 20)(chance)}",
    lambda chance: f"{chance.choice(_WORDS)}{chance.randrange(10, 10_000)}",
)
_WRAPPINGS: tuple[Callable[[str], Any], ...] = (
    lambda text: text,
    lambda text: {"command": "cat log", "output": f"step 1 ok\n{text}\nstep 2 ok\n"},
    lambda text: {"tool": "write", "args": {"path": "a", "content": text}},
    lambda text: {"command": "cat a.json", "output": json.dumps({"line": text, "n": 1})},
    lambda text: {"command": "cat a.json", "output": json.dumps({"body": json.dumps({"line": text})})},
    lambda text: f"bash -c {shlex.quote(text)}",
)


def samples(part: str, seed: int) -> Iterator[Sample]:
    """Each spelling with each sort of secret, in each wrapping."""
    chance = random.Random(seed)
    kinds = tomllib.loads(Path(__file__).with_name(f"{part}.toml").read_text(encoding="utf-8"))
    for kind, spellings in kinds.items():
        for spelling in spellings:
            for make in (*_PLAIN, _with_signs) if "@!" in spelling else _PLAIN:
                for wrap in (_as_arguments, _as_printed) if kind == "arguments" else _WRAPPINGS:
                    secret = make(chance)
                    text = spelling.replace("@!", "@@").replace("@@", secret)
                    yield Sample(kind, spelling, wrap(text), secret)


def _as_arguments(text: str) -> Any:
    return {"tool": "call", "args": json.loads(text)}


def _as_printed(text: str) -> Any:
    return {"command": "cat call.json", "output": text}
