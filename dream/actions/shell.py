"""Read a shell script: one operation for each statement, and for each link of a chain of `&&`."""

from dataclasses import replace
from itertools import pairwise

from tree_sitter import Node

from dream.actions.operation import Operation, StepToken
from dream.actions.programs import SHELLS
from dream.actions.statement import operation_of
from dream.actions.syntax import Script, links_of, parts_of, span_of
from dream.model import CUT

MOST_PIPES = 2_000
"""The parser's memory grows with the square of a pipeline's length."""

_DEEPEST_SHELL = 3
_SIMPLE = ("command", "variable_assignment", "declaration_command")
_GUARDS = ("test", "[", "which", "type", "command", "false", "pgrep", "getent", "cmp")


def read_shell(text: str, depth: int = 0) -> tuple[Operation, ...] | None:
    if text.count("|") > MOST_PIPES or CUT in text:
        return None
    script = Script(text)
    if script.root.has_error:
        return None
    found: list[Operation] = []
    is_interwoven = "$?" in text
    for node, after in pairwise([*script.root.children, script.root]):
        if not node.is_named or node.type == "comment":
            continue
        links = links_of(node)
        is_interwoven |= len(links) == 1 and links[0][0].type not in _SIMPLE
        found += [_in_background(script, node)] if after.type == "&" else _chain(script, links, depth)
    return tuple(replace(each, bound=True) for each in found) if is_interwoven else tuple(found)


def _in_background(script: Script, statement: Node) -> Operation:
    found = operation_of(script, [statement])
    return replace(found, text=f"{found.text} &", tokens=(*found.tokens, StepToken("&")), hides_status=True)


def _chain(script: Script, links: list[list[Node]], depth: int) -> list[Operation]:
    found: list[Operation] = []
    for link in links:
        operation = operation_of(script, link)
        if found:
            operation = replace(operation, joint=" && ")
        if _is_setup(operation) or (link is not links[-1] and _guards(link, operation)):
            operation = replace(operation, bound=True)
        found += _inside_shell(script, link, operation, depth) or [operation]
    if len(found) == 1:
        return found
    # A change of folder matters on its own, but not as the prefix of a look around.
    only_looks = all(each.read_only or each.program == "cd" for each in found)
    return [
        replace(each, bound=True, read_only=only_looks, browses=only_looks) if each.program == "cd" else each
        for each in found
    ]


def _is_setup(operation: Operation) -> bool:
    """`set -e` is no part of an approach, but the script is another without it."""
    return operation.program == "set" and operation.read_only


def _guards(link: list[Node], operation: Operation) -> bool:
    """Whether it is there to decide if the rest of its chain runs."""
    is_silent = not operation.options.isdisjoint(("-q", "--quiet"))
    return is_silent or operation.program in _GUARDS or link[0].type not in _SIMPLE


def _inside_shell(script: Script, link: list[Node], outer: Operation, depth: int) -> list[Operation]:
    """What `bash -c` runs."""
    command, *rest = link
    is_alone = command.type == "command" and all(map(script.only_reroutes, rest))
    if not (is_alone and outer.program in SHELLS and "-c" in outer.options and depth < _DEEPEST_SHELL):
        return []
    quoted = parts_of(command)[-1]
    inner = script.word(quoted)
    # Another value, such as a user to run it as, is part of what it is.
    if [each for each in outer.arguments if each != "pipefail"] != [inner.removeprefix("./")]:
        return []
    start, end = span_of(quoted)
    # With escapes in it, places in the inner script are not places in the text.
    in_place = script.text[start:end] == inner
    return [
        replace(
            each,
            text=outer.text,
            inner=each.inner or each.text,
            joint=each.joint if at else outer.joint,
            bound=True,
            modifiers=(*outer.modifiers, *each.modifiers),
            values=tuple(value.moved(start) for value in each.values if in_place),
        )
        for at, each in enumerate(read_shell(inner, depth + 1) or ())
    ]
