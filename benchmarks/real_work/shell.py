"""Just enough shell to score with. It shares no code with the product, whose mistakes it must catch."""

import re
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<gap>[ \t\r]+|\\\n)
    | (?P<comment>\#[^\n]*)
    | (?P<end>&&|\|\||[;\n])
    | (?P<heredoc><<-?[ ]*['"]?(?P<marker>[A-Za-z_]\w*)['"]?)
    | (?P<word>(?:<value>|'[^']*'|"(?:\\.|[^"\\])*"|\\[^\n]|(?!\d[<>](?!value>))[^\s;&|<>()'"\\])+)
    | (?P<operator>\d?[<>]+(?:&\d)?|.)""",
    re.VERBOSE | re.DOTALL,
)
_KEYWORDS = frozenset({"do", "then", "else"})
_WRAPPERS = frozenset({"sudo", "env", "time", "nohup", "xargs"})
_ASSIGNMENT = re.compile(r"\w+=")


class Token(NamedTuple):
    kind: str
    """word, body (of a here-document), or syntax: comment, heredoc and operator."""
    text: str


Statement = tuple[Token, ...]


def statements(script: str) -> list[Statement]:
    """Split at `&&`, `||`, `;` and line ends. A pipeline is one statement, and so is a here-document."""
    found: list[list[Token]] = [[]]
    waiting: list[tuple[list[Token], str]] = []
    position = 0
    while match := _TOKEN.match(script, position):
        position, kind, text = match.end(), str(match.lastgroup), match.group()
        if kind == "comment":
            found += [[Token(kind, text.rstrip())], []]
        elif kind == "end":
            found.append([])
        elif kind != "gap" and (found[-1] or text not in _KEYWORDS):
            found[-1].append(Token(kind, text))
        if kind == "heredoc":
            waiting.append((found[-1], match["marker"]))
        while text == "\n" and waiting:
            statement, marker = waiting.pop(0)
            end = re.compile(rf"^\t*{marker}$", re.MULTILINE).search(script, position)
            statement.append(Token("body", script[position : end.start() if end else None].rstrip()))
            position = end.end() if end else len(script)
    return [tuple(statement) for statement in found if statement]


def stages(statement: Statement) -> list[Statement]:
    """The commands of a pipeline."""
    found: list[list[Token]] = [[]]
    for token in statement:
        if token == ("operator", "|"):
            found.append([])
        else:
            found[-1].append(token)
    return [tuple(stage) for stage in found if stage]


def program_position(stage: Statement) -> int | None:
    for position, (kind, text) in enumerate(stage):
        if kind == "word" and text not in _WRAPPERS and text[0] != "-" and not _ASSIGNMENT.match(text):
            return position
    return None


def programs(script: str) -> list[str]:
    """The program that each statement starts with, without its folder. `cd` only leads up to one."""
    names = [
        statement[position].text.rsplit("/", 1)[-1]
        for statement in statements(script)
        if (position := program_position(statement)) is not None
    ]
    return [name for name in names if name != "cd"]
