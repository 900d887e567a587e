"""Split a shell script into whole statements, with a real parser."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from dream.effects import only_reads
from dream.model import CUT, PLACEHOLDER

MOST_PIPES = 2_000
"""The parser's memory grows with the square of a pipeline's length."""

_BASH = Language(tree_sitter_bash.language())
_QUOTES = {"'", '"'}
_SETS_STATE = {"declaration_command", "unset_command", "function_definition"}
_PLAIN_PROGRAM = re.compile(r"[a-z][a-z-]{0,19}[0-9]?")
_PLAIN_FLAG = re.compile(r"-[A-Za-z]|--[a-z]+(?:-[a-z]+){0,3}")


@dataclass(frozen=True, slots=True, kw_only=True)
class Statement:
    text: str
    normal: str
    """The text without comments, quotes and layout."""
    shape: str
    """Programs and flags, with a placeholder for every value."""
    read_only: bool
    writes: tuple[str, ...] = ()
    """The files that it redirects output to."""


@functools.lru_cache(maxsize=8192)
def statements(script: str) -> tuple[Statement, ...]:
    """What does not parse (prose, another language, a cut script) stays in one piece."""
    too_long = script.count("|") > MOST_PIPES
    source = b"" if too_long else script.encode()
    root = Parser(_BASH).parse(source).root_node
    nodes = [node for node in root.named_children if node.type != "comment"]
    if too_long or root.has_error or CUT in script:
        return (Statement(text=script, normal=" ".join(script.split()), shape=PLACEHOLDER, read_only=False),)
    return tuple(_statement(node, source) for node in nodes)


def _statement(node: Node, source: bytes) -> Statement:
    parts = list(_walk(node))
    commands = [_arguments(part) for part in parts if part.type == "command"]
    writes = tuple(file for part in parts if part.type == "file_redirect" and (file := _written(part)))
    fed = "\n".join(_text(part) for part in parts if part.type == "heredoc_body")
    # A change of folder matters on its own, but not as the prefix of a look around.
    acting = [command for command in commands if command[:1] != ["cd"]] or commands
    sets_state = any(part.type in _SETS_STATE or _assigns(part) for part in parts)
    background = node.next_sibling is not None and node.next_sibling.type == "&"
    return Statement(
        text=source[node.start_byte : node.end_byte].decode(errors="replace") + (" &" if background else ""),
        normal=_normal(parts, source) + (" &" if background else ""),
        shape="; ".join(map(_shape, commands)) or PLACEHOLDER,
        read_only=not (writes or sets_state) and all(only_reads(command, fed) for command in acting),
        writes=writes,
    )


def _walk(root: Node) -> Iterator[Node]:
    stack = [root]
    while stack:
        node = stack.pop()
        yield node
        if node.type != "heredoc_body":
            stack.extend(reversed(node.children))


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _assigns(node: Node) -> bool:
    return node.type == "variable_assignment" and (node.parent is None or node.parent.type != "command")


def _arguments(command: Node) -> list[str]:
    parts = [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]
    return [_text(part).strip("'\"") for part in parts]


def _written(redirect: Node) -> str | None:
    operator = next((child.type for child in redirect.children if not child.is_named), "")
    destination = redirect.child_by_field_name("destination")
    if ">" not in operator or destination is None or (operator == ">&" and destination.type == "number"):
        return None
    file = _text(destination).strip("'\"")
    return None if file in ("/dev/null", "/dev/stderr", "/dev/stdout") else file


def _normal(parts: list[Node], source: bytes) -> str:
    pieces: list[str] = []
    end = parts[0].start_byte
    for part in parts:
        if part.child_count and part.type != "heredoc_body":
            continue
        gap = source[end : part.start_byte].decode(errors="replace").replace("\\\n", " ")
        end = max(end, part.end_byte)
        if part.type in ("comment", ";"):
            pieces.append(f"{gap} ")
        elif part.type in _QUOTES:
            pieces.append(gap)
        elif part.type == "raw_string":
            # Single quotes stay where they stop an expansion.
            pieces.append(gap + (_text(part) if "$" in _text(part) else _text(part)[1:-1]))
        elif part.type in ("|", "&&", "||", ">", ">>"):
            pieces.append(f"{gap} {part.type} ")
        else:
            pieces.append(gap + _text(part))
    return " ".join("".join(pieces).split())


def _shape(command: list[str]) -> str:
    if not command or not _PLAIN_PROGRAM.fullmatch(command[0]):
        return PLACEHOLDER
    shaped = [command[0]]
    for argument in command[1:]:
        flag, equals, _ = argument.partition("=")
        piece = flag + (f"={PLACEHOLDER}" if equals else "") if _PLAIN_FLAG.fullmatch(flag) else PLACEHOLDER
        if piece != shaped[-1]:
            shaped.append(piece)
    return " ".join(shaped)
