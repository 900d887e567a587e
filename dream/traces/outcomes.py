"""How each operation of an action went. The action has one status and one output for all of them."""

from collections.abc import Sequence
from typing import NamedTuple

from dream.actions.effects import names_itself
from dream.actions.operation import Operation
from dream.model import Action
from dream.text.words import words
from dream.traces.signatures import (
    complaint_of,
    error_in,
    is_refusal,
    missing_part,
    speaker_of,
    tells_of_failure,
)

_COMPARED = 200
_SHOWS_NOTHING = ("cd", "echo", "printf", "pwd")


class Outcome(NamedTuple):
    ok: bool | None = None
    error: str = ""
    missing: str | None = None
    skipped: bool = False


def outcomes(operations: Sequence[Operation], action: Action) -> list[Outcome]:
    if not operations or (action.ok is None and not action.output):
        return [Outcome() for _ in operations]
    error = error_in(action.output) if action.ok is False else _hidden_error(operations, action)
    if error is None:
        return [Outcome(ok=True) for _ in operations]
    at, is_sure = _culprit(operations, error)
    found = [Outcome(ok=True if is_sure else None) for _ in range(at)]
    found.append(Outcome(ok=False, error=error, missing=missing_part(error, operations[at])))
    for operation in operations[at + 1 :]:
        # A chain goes on past a failure whose status was hidden.
        stopped = found[-1].skipped or (found[-1].ok is False and not operations[at].hides_status)
        found.append(Outcome(skipped=stopped and operation.joint != "\n"))
    return found


def _hidden_error(operations: Sequence[Operation], action: Action) -> str | None:
    """What the output owns up to, where the status does not."""
    first, output = operations[0], action.output
    if first.is_call:
        is_bare = action.ok is None and not first.browses
        return error_in(output) if is_refusal(output, first.text, in_any_words=is_bare) else None
    # The status is that of the last command of the last statement, and says nothing of the others.
    has_several = any(each.joint == "\n" for each in operations[1:])
    if action.ok and not (has_several or any(each.hides_status for each in operations)):
        return None
    if complaint := complaint_of(output, {line[0] for each in operations for line in each.commands}):
        return complaint
    shows_text = any(each.browses and each.program not in _SHOWS_NOTHING for each in operations)
    if shows_text or not tells_of_failure(output):
        return None
    error = error_in(output)
    return None if any(each.browses and error in each.text for each in operations) else error


def _culprit(operations: Sequence[Operation], error: str) -> tuple[int, bool]:
    """The one that the error points to, or else the last that can have caused it. And whether it is sure."""
    if len(operations) == 1:
        return 0, True
    said, speaker = set(words(error)), speaker_of(error)

    def suspicion(operation: Operation) -> tuple[bool, bool, bool, int]:
        names = {line[0].rpartition("/")[2] for line in operation.commands}
        names.update(file.rpartition("/")[2] for file in operation.writes)
        shared = said.intersection(words(" ".join(operation.arguments)[:_COMPARED]))
        return (
            missing_part(error, operation) is not None or speaker in names,
            not (error and names_itself(operation.program)),
            said.issuperset(words(operation.program)),
            len(shared),
        )

    ranked = [suspicion(each) for each in operations]
    at = max(range(len(ranked)), key=lambda at: (ranked[at], at))
    return at, ranked.count(ranked[at]) == 1
