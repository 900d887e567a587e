"""A shell script as the parser sees it."""

import re
from collections.abc import Iterator, Sequence

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from dream.model import PLACEHOLDER
from dream.patterns import regex

_BASH = Language(tree_sitter_bash.language())
_NOT_ASCII = regex(r"[^\x00-\x7f]")
_LONG_WORD = regex(r"(?<!\S)\S{300,}")
_JOINING = ("list", "pipeline", "redirected_statement")
_NOWHERE = ("/dev/null", "/dev/stderr", "/dev/stdout")
_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution", "arithmetic_expansion")
_GLOB = regex(r"(?<!\\)\*|^~")


class Script:
    def __init__(self, text: str) -> None:
        self.text = text
        # Stand-ins of the same length, so that the parser's offsets are the text's. A placeholder would
        # parse as two redirections.
        plain = text if text.isascii() else _NOT_ASCII.sub("x", text)
        plain = plain.replace(PLACEHOLDER, "x" * len(PLACEHOLDER))
        # The parser's time grows with the square of the number of these signs in one word.
        if "@" in plain or "?" in plain:
            plain = _LONG_WORD.sub(lambda word: re.sub("[@?]", "x", word[0]), plain)
        self.root = Parser(_BASH).parse(plain.encode()).root_node

    def text_of(self, node: Node) -> str:
        return self.text[node.start_byte : node.end_byte]

    def word(self, node: Node) -> str:
        """As the program gets it, but for what the shell expands."""
        text = self.text_of(node)
        if node.type in ("concatenation", "variable_assignment"):
            return "".join(map(self.word, node.children))
        if node.type == "raw_string":
            return text[1:-1]
        if "\\" not in text:
            return text[1:-1] if node.type == "string" else text
        if node.type == "string":
            return re.sub(r'\\(["\\`$])', r"\1", text[1:-1])
        return re.sub(r"\\(.)", r"\1", text) if node.type == "word" else text

    def expansions(self, nodes: Sequence[Node]) -> int:
        """How many of these the shell expands. Quotes that stop it make another command."""
        patterns = (self.text_of(node) for node in nodes if node.type == "word")
        # No file's name begins like a flag, so `--include=*.py` is left as it is.
        globs = sum(bool(_GLOB.search(each)) and not each.startswith("-") for each in patterns)
        return globs + sum(node.type in _EXPANSIONS for node in nodes)

    def written(self, redirect: Node) -> tuple[str, str] | None:
        """The operator and the file, if it writes one."""
        operator, destination = _operator(redirect), redirect.child_by_field_name("destination")
        if ">" not in operator or destination is None or (operator == ">&" and destination.type == "number"):
            return None
        file = self.word(destination)
        return None if file in _NOWHERE else (operator, file.removeprefix("./"))

    def only_reroutes(self, redirect: Node) -> bool:
        """Such as `2>&1`. The parser takes any argument after it for a further destination."""
        is_last = len(redirect.children_by_field_name("destination")) < 2
        return ">" in _operator(redirect) and is_last and not self.written(redirect)


def links_of(statement: Node) -> list[list[Node]]:
    """The commands, pipes and redirections of each link of a chain of `&&`. With `||` it is all one.

    The parser's own nesting is no guide: it hangs a redirection, and a pipe after it, on the whole chain.
    """
    pieces, stack = [], [statement]
    while stack:
        node = stack.pop()
        if node.type in _JOINING:
            stack += reversed(node.children)
        elif node.type != "comment":
            pieces.append(node)
    if any(piece.type == "||" for piece in pieces):
        return [pieces]
    links: list[list[Node]] = [[]]
    for piece in pieces:
        if piece.type == "&&":
            links.append([])
        else:
            links[-1].append(piece)
    return links


def walk(roots: Sequence[Node]) -> Iterator[Node]:
    stack = list(reversed(roots))
    while stack:
        node = stack.pop()
        yield node
        stack += reversed(node.children)


def parts_of(command: Node) -> list[Node]:
    """Its variables, program and arguments."""
    variables = [child for child in command.children if child.type == "variable_assignment"]
    names = [name.children[0] if name.children else name for name in command.children_by_field_name("name")]
    return [*variables, *names, *command.children_by_field_name("argument")]


def span_of(node: Node) -> tuple[int, int]:
    """Without its quotes."""
    if node.type in ("string", "raw_string"):
        return node.start_byte + 1, node.end_byte - 1
    return node.start_byte, node.end_byte


def _operator(redirect: Node) -> str:
    return next((child.type for child in redirect.children if not child.is_named), "")
