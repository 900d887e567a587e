"""Read a shell script, with a real parser."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from dream.actions.arguments import Command, is_interpreter, parse_command
from dream.actions.edits import edit_of
from dream.actions.effects import browses, only_reads
from dream.actions.operation import Operation, Token, Value
from dream.model import CUT, PLACEHOLDER

MOST_PIPES = 2_000
"""The parser's memory grows with the square of a pipeline's length."""

_BASH = Language(tree_sitter_bash.language())
_DEEPEST_SHELL = 3
_SHELLS = {"bash", "sh", "zsh", "dash"}
_SETS_STATE = {"declaration_command", "unset_command", "function_definition"}
_SIMPLE = {"command", "pipeline", "redirected_statement", "variable_assignment", "declaration_command"}
_WORDS = {"word", "string", "raw_string", "concatenation", "number", "ansi_c_string", "heredoc_body"}
_LAYOUT = {";", "comment", "\n", "heredoc_start", "heredoc_end"}
_PAGERS = {"head", "tail", "cat", "less", "more"}
_GUARDS = {"test", "[", "which", "type", "false", "pgrep", "getent", "cmp"}
_NOWHERE = ("/dev/null", "/dev/stderr", "/dev/stdout")
_PLAIN_PROGRAM = re.compile(r"[a-z][a-z-]{0,19}[0-9]?")
_PLAIN_FLAG = re.compile(r"-[A-Za-z]|--[a-z]+(?:-[a-z]+){0,3}")
# A placeholder would parse as two redirections. This is as long, and is a word.
_STAND_IN = "_value_"


def read_shell(script: str, depth: int = 0) -> tuple[Operation, ...] | None:
    """One operation for each statement, and for each link of a chain of `&&`."""
    if script.count("|") > MOST_PIPES or CUT in script:
        return None
    root = parse(script.replace(PLACEHOLDER, _STAND_IN))
    if root.has_error:
        return None
    reading = _Script(script, depth)
    statements = [node for node in root.named_children if node.type != "comment"]
    found = [each for node in statements for each in reading.statement(node)]
    if "$?" in script or any(node.type not in _SIMPLE | {"list"} for node in statements):
        found = [replace(each, bound=True) for each in found]
    return tuple(found)


def parse(script: str) -> Node:
    source = b"" if script.count("|") > MOST_PIPES else script.encode(errors="replace")
    return Parser(_BASH).parse(source).root_node


def walk(root: Node) -> Iterator[Node]:
    stack = [root]
    while stack:
        node = stack.pop()
        yield node
        if node.type != "heredoc_body":
            stack.extend(reversed(node.children))


def words_of(command: Node) -> list[str]:
    """Its variables, program and arguments, without quotes."""
    return [_word(part) for part in _parts(command)]


class _Script:
    def __init__(self, script: str, depth: int) -> None:
        self._script, self._source, self._depth = script, script.encode(errors="replace"), depth

    def statement(self, node: Node) -> list[Operation]:
        background = node.next_sibling is not None and node.next_sibling.type == "&"
        links = [[node]] if background else _links(node)
        found: list[Operation] = []
        for at, nodes in enumerate(links):
            operation = self._operation(nodes)
            is_guard = operation.program in _GUARDS or not operation.options.isdisjoint(("-q", "--quiet"))
            operation = replace(
                operation,
                joint=" && " if at else "\n",
                bound=at < len(links) - 1 and (is_guard or nodes[0].type not in _SIMPLE),
            )
            if background:
                return [
                    replace(operation, text=f"{operation.text} &", tokens=(*operation.tokens, Token("&")))
                ]
            found += self._inside(nodes, operation) or [operation]
        # A change of folder matters on its own, but not as the prefix of a look around.
        if len(found) > 1 and all(each.read_only or each.program == "cd" for each in found):
            found = [replace(e, read_only=True, browses=e.browses or e.program == "cd") for e in found]
        return [replace(e, bound=True) if e.program == "cd" and len(found) > 1 else e for e in found]

    def _inside(self, nodes: list[Node], outer: Operation) -> Sequence[Operation]:
        """What `bash -c` runs."""
        if len(nodes) > 1 or nodes[0].type != "command" or outer.program not in _SHELLS:
            return ()
        last = _parts(nodes[0])[-1]
        is_plain = "-c" in outer.options and len(outer.arguments) == 1 and self._depth < _DEEPEST_SHELL
        if not is_plain or (inner := read_shell(script := _word(last, marks=False), self._depth + 1)) is None:
            return ()
        start, end = self._span(last)
        # With escapes in it, places in the script are not places in the text.
        in_place = self._script[start:end].replace(PLACEHOLDER, _STAND_IN) == script
        return [
            replace(
                each,
                text=outer.text,
                inner=each.inner or each.text,
                joint=outer.joint,
                bound=True,
                modifiers=(*outer.modifiers, *each.modifiers),
                values=tuple(replace(v, start=v.start + start, end=v.end + start) for v in each.values)
                * in_place,
            )
            for each in inner
        ]

    def _operation(self, nodes: list[Node]) -> Operation:
        parts = [part for node in nodes for part in walk(node)]
        lines = {part.id: words_of(part) for part in parts if part.type == "command"}
        commands = {id: parse_command(words) for id, words in lines.items()}
        runs = [(each, lines[id]) for id, each in commands.items()]
        redirects = [found for part in parts if part.type == "file_redirect" and (found := _written(part))]
        fed = "\n".join(_text(part) for part in parts if part.type == "heredoc_body")
        edited, effect = edit_of(runs, redirects, fed)
        writes = tuple(dict.fromkeys([*(file for _, file in redirects), *edited]))
        sets_state = any(part.type in _SETS_STATE or _assigns(part) for part in parts)
        bare = [[each.program, *words[each.start + 1 :]] for each, words in runs if each.program]
        acting = [words for words in bare if words[0] != "cd"] or bare
        read_only = not (writes or sets_state) and all(only_reads(words, fed) for words in acting)
        first, first_words = runs[0] if runs else (Command(), [])
        tokens, values = self._canonical(nodes, commands, read_only or not writes)
        return Operation(
            text=self._script[self._offset(nodes[0].start_byte) : self._offset(nodes[-1].end_byte)],
            tokens=tuple(tokens),
            program=first.program,
            subcommand=first.subcommand or _likely_subcommand(first, first_words),
            options=frozenset(first.options),
            modifiers=tuple(each for command in commands.values() for each in command.modifiers),
            outline="; ".join(map(_outline, bare)) or PLACEHOLDER,
            effect=effect,
            values=tuple(values),
            writes=writes,
            read_only=read_only,
            browses=read_only and bool(bare) and browses(first_words[first.start :] or bare[0]),
            hides_status=any(part.type in ("|", "|&", "||") for part in parts),
        )

    def _canonical(
        self, nodes: list[Node], commands: dict[int, Command], shows_output: bool
    ) -> tuple[list[Token], list[Value]]:
        tokens: list[Token] = []
        values: list[Value] = []
        stack = nodes[::-1]
        while stack:
            node = stack.pop()
            if node.type == "command":
                command = commands[node.id]
                is_pager = command.program in _PAGERS and node.end_byte == nodes[-1].end_byte
                if shows_output and is_pager and tokens[-1:] == [Token("|")]:
                    tokens.pop()
                    continue
                tokens += command.tokens
                values += self._values(node, command)
                stack += [child for child in node.children if child.type.endswith("_redirect")]
            elif node.type in _WORDS:
                tokens.append(Token(_word(node).removeprefix("./"), True))
                values.append(Value(*self._span(node)))
            elif node.type == "variable_name":
                # A script's own variable is often named after what it holds.
                tokens += [Token("$"), Token(_text(node), True)]
                values.append(Value(*self._span(node), "variable"))
            elif node.type == "file_redirect" and _is_cosmetic(node):
                continue
            elif node.children:
                stack += reversed(node.children)
            elif node.type not in _LAYOUT:
                tokens.append(Token(_text(node)))
        return tokens, values

    def _values(self, node: Node, command: Command) -> Iterator[Value]:
        parts = _parts(node)
        for at, name in sorted(command.values.items()):
            start, end = self._span(parts[at])
            if name and self._script.startswith(f"{name}=", start):
                start += len(name) + 1
            yield Value(start, end, "first word" if at == command.first_word else "word", name)

    def _span(self, node: Node) -> tuple[int, int]:
        quoted = node.type in ("string", "raw_string")
        return self._offset(node.start_byte + quoted), self._offset(node.end_byte - quoted)

    def _offset(self, byte: int) -> int:
        is_ascii = len(self._source) == len(self._script)
        return byte if is_ascii else len(self._source[:byte].decode(errors="ignore"))


def _links(statement: Node) -> list[list[Node]]:
    """The parser hangs a redirection on the whole chain, though it belongs to the last link."""
    links: list[list[Node]] = []
    node = statement
    while True:
        body = node.child_by_field_name("body") if node.type == "redirected_statement" else None
        chain, redirects = (body, node.children[1:]) if body and body.type == "list" else (node, [])
        if chain.type != "list" or chain.child_count != 3 or chain.children[1].type != "&&":
            break
        links.append([chain.children[2], *redirects])
        node = chain.children[0]
    has_choice = (body or node).type == "list"
    return [[statement]] if has_choice else [[node], *reversed(links)]


def _parts(command: Node) -> list[Node]:
    variables = [child for child in command.children if child.type == "variable_assignment"]
    names = [name.children[0] if name.children else name for name in command.children_by_field_name("name")]
    return [*variables, *names, *command.children_by_field_name("argument")]


def _word(node: Node, *, marks: bool = True) -> str:
    """Without quotes. With `marks`, what quoting changes the meaning of is still told apart."""
    text = _text(node)
    if node.type in ("concatenation", "variable_assignment"):
        return "".join(_word(child, marks=marks) for child in node.children)
    if node.type == "raw_string":
        return re.sub(r"\$(?=[\w{(])", r"\\$", text[1:-1]) if marks else text[1:-1]
    if node.type == "string":
        return re.sub(r'\\(["\\`])' if marks else r'\\(["\\`$])', r"\1", text[1:-1])
    if node.type == "word":
        return re.sub(r"\\(.)|([*?])", lambda found: found[1] or found[2] * (1 + marks), text)
    return text


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _assigns(node: Node) -> bool:
    return node.type == "variable_assignment" and (node.parent is None or node.parent.type != "command")


def _written(redirect: Node) -> tuple[str, str] | None:
    """The operator and the file."""
    operator = next((child.type for child in redirect.children if not child.is_named), "")
    destination = redirect.child_by_field_name("destination")
    if ">" not in operator or destination is None or (operator == ">&" and destination.type == "number"):
        return None
    file = _word(destination)
    return None if file in _NOWHERE else (operator, file.removeprefix("./"))


def _is_cosmetic(redirect: Node) -> bool:
    is_output = any(">" in child.type for child in redirect.children if not child.is_named)
    return is_output and not _written(redirect) and len(redirect.children_by_field_name("destination")) < 2


def _likely_subcommand(command: Command, words: list[str]) -> str:
    """Good enough to tell two uses of a program apart, though not to say what may be a slot."""
    if is_interpreter(command.program) and command.operands:
        return words[command.operands[0]].rpartition("/")[2]
    return "" if command.first_word is None else words[command.first_word]


def _outline(command: list[str]) -> str:
    if not _PLAIN_PROGRAM.fullmatch(command[0]):
        return PLACEHOLDER
    shaped = [command[0]]
    for argument in command[1:]:
        flag, equals, _ = argument.partition("=")
        piece = flag + (f"={PLACEHOLDER}" if equals else "") if _PLAIN_FLAG.fullmatch(flag) else PLACEHOLDER
        if piece != shaped[-1]:
            shaped.append(piece)
    return " ".join(shaped)
