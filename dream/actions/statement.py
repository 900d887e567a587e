"""One shell statement, or one link of a chain, as an operation."""

from collections.abc import Iterator, Mapping, Sequence

from tree_sitter import Node

from dream.actions.arguments import Command, parse_command
from dream.actions.edits import edit_of
from dream.actions.effects import browses, only_reads
from dream.actions.operation import Operation, StepToken, Value
from dream.actions.syntax import Script, parts_of, span_of, walk
from dream.model import PLACEHOLDER
from dream.patterns import regex

_SETS_STATE = ("declaration_command", "unset_command", "function_definition")
_WORDS = ("word", "string", "raw_string", "concatenation", "number", "ansi_c_string", "heredoc_body")
_LAYOUT = (";", "comment", "\n", "heredoc_start", "heredoc_end")
_PAGERS = ("head", "tail", "cat", "less", "more")
_ALWAYS_SUCCEEDS = ("true", ":", "echo", "printf")
_PLAIN_PROGRAM = regex(r"[a-z][a-z-]{0,19}[0-9]?")
_PLAIN_FLAG = regex(r"-[A-Za-z]|--[a-z]+(?:-[a-z]+){0,3}")


def operation_of(script: Script, pieces: Sequence[Node]) -> Operation:
    nodes = list(walk(pieces))
    by_node = {
        node.id: parse_command([script.word(part) for part in parts_of(node)])
        for node in nodes
        if node.type == "command"
    }
    commands = [each for each in by_node.values() if each.program]
    first = commands[0] if commands else Command()
    redirects = [found for node in nodes if node.type == "file_redirect" and (found := script.written(node))]
    fed = "\n".join(script.text_of(node) for node in nodes if node.type == "heredoc_body")
    edited, effect = edit_of(commands, redirects, fed)
    writes = tuple(dict.fromkeys([*(file for _, file in redirects), *edited]))
    acting = [each for each in commands if each.program != "cd"] or commands
    read_only = not (writes or _sets_state(nodes)) and all(only_reads(each.line, fed) for each in acting)
    tokens, values = _canonical(script, pieces, by_node)
    expanded = [StepToken(f"expands {count}")] if (count := script.expansions(nodes)) else []
    return Operation(
        text=script.text[pieces[0].start_byte : pieces[-1].end_byte],
        tokens=(*tokens, *expanded),
        program=first.program,
        path=first.path,
        subcommand=first.subcommand or _likely_subcommand(first),
        options=frozenset(first.options),
        modifiers=tuple(each for command in commands for each in command.modifiers),
        commands=tuple(each.line for each in commands),
        outline="; ".join(_outline(each.line) for each in commands) or PLACEHOLDER,
        effect=(*effect, *expanded) if effect else (),
        values=tuple(values),
        writes=writes,
        read_only=read_only,
        browses=read_only and browses(acting[0].program if acting else ""),
        hides_status=_hides_status(pieces, nodes, commands),
    )


def _sets_state(nodes: Sequence[Node]) -> bool:
    prefixes = {part.id for node in nodes if node.type == "command" for part in node.children}
    return any(
        node.type in _SETS_STATE or (node.type == "variable_assignment" and node.id not in prefixes)
        for node in nodes
    )


def _hides_status(pieces: Sequence[Node], nodes: Sequence[Node], commands: Sequence[Command]) -> bool:
    if not commands:
        return False
    kinds = {node.type for node in nodes}
    # After `||`, a second way of doing it has a status that counts.
    is_ignored = "||" in kinds and commands[-1].program in _ALWAYS_SUCCEEDS
    return is_ignored or pieces[0].type != "command" or not kinds.isdisjoint(("|", "|&"))


def _canonical(
    script: Script, pieces: Sequence[Node], commands: Mapping[int, Command]
) -> tuple[list[StepToken], list[Value]]:
    tokens: list[StepToken] = []
    values: list[Value] = []
    stack = list(reversed(pieces))
    while _ends_in_pager(stack, commands):
        del stack[:2]
    while stack:
        node = stack.pop()
        if node.type == "command":
            tokens += commands[node.id].tokens
            values += _values(script, node, commands[node.id])
            stack += [child for child in node.children if child.type.endswith("_redirect")]
        elif node.type in _WORDS:
            tokens.append(StepToken(script.word(node).removeprefix("./"), True))
            values.append(Value(*span_of(node)))
        elif node.type == "variable_name":
            # A script's own variable is often named after what it holds.
            tokens += [StepToken("$"), StepToken(script.text_of(node), True)]
            values.append(Value(*span_of(node), "variable"))
        elif node.type == "file_redirect" and script.only_reroutes(node):
            continue
        elif node.children:
            stack += reversed(node.children)
        elif node.type not in _LAYOUT:
            tokens.append(StepToken(f"syntax {script.text_of(node)}"))
    return tokens, values


def _ends_in_pager(last_first: Sequence[Node], commands: Mapping[int, Command]) -> bool:
    """How much of the output was shown makes no other operation."""
    if len(last_first) < 3 or last_first[1].type not in ("|", "|&"):
        return False
    return last_first[0].id in commands and commands[last_first[0].id].program in _PAGERS


def _values(script: Script, node: Node, command: Command) -> Iterator[Value]:
    parts = parts_of(node)
    for at, name in sorted(command.values.items()):
        start, end = span_of(parts[at])
        if name and script.text.startswith(f"{name}=", start):
            start += len(name) + 1
            if end - start > 1 and script.text[start] == script.text[end - 1] in "'\"":
                start, end = start + 1, end - 1
        yield Value(start, end, "first word" if at == command.first_word else "word", name)


def _likely_subcommand(command: Command) -> str:
    """Good enough to tell two uses of a program apart, though not to say what may be a slot."""
    return "" if command.first_word is None else command.words[command.first_word].rpartition("/")[2]


def _outline(line: Sequence[str]) -> str:
    if not _PLAIN_PROGRAM.fullmatch(line[0]):
        return PLACEHOLDER
    shaped = [line[0]]
    for argument in line[1:]:
        flag, equals, _ = argument.partition("=")
        piece = flag + (f"={PLACEHOLDER}" if equals else "") if _PLAIN_FLAG.fullmatch(flag) else PLACEHOLDER
        if piece != shaped[-1]:
            shaped.append(piece)
    return " ".join(shaped)
