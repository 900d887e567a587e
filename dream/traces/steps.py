"""An attempt as steps: its operations, each with its keys and with how it went."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from dream.actions.operation import Operation, StepToken, with_values
from dream.actions.reader import operations_of
from dream.actions.sql import query_in
from dream.memos import memoized
from dream.model import PLACEHOLDER, Action, Attempt, digest
from dream.patterns import regex
from dream.text.names import ID_LIKE, names_of, slotted
from dream.traces.outcomes import outcomes
from dream.traces.retries import replaces
from dream.traces.scratch import lasting

LONG_EXPLORATION = 12
"""An attempt with more actions than this found its way as it went, and is no recipe for another task."""

_HOLDS_AN_ID = regex(r"(?=.*\d.*\d|.*@)[\w@.:+#/-]{3,120}")


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Step:
    operation: Operation
    action: int
    exact: str
    """The same for every spelling, on every task."""
    template: str
    """With a slot wherever a value came from the task."""
    effect: str
    shape: str
    """With a slot for every value."""
    role: str
    """The same whichever task and record it is run for."""
    ok: bool | None = None
    error: str = ""
    missing: str | None = None
    """The program, subcommand or option that its error says is not there."""
    skipped: bool = False
    """An earlier link of its chain failed."""

    @property
    def text(self) -> str:
        return self.operation.text

    @property
    def failed(self) -> bool:
        return self.ok is False

    @property
    def acts(self) -> bool:
        return not (self.operation.read_only or self.failed or self.skipped)

    @property
    def keys(self) -> tuple[str, ...]:
        return self.exact, self.template, self.effect, self.shape, self.role

    @property
    def without_ids(self) -> str:
        """The same whichever record it is run on. A call's values are all data, so it has its shape."""
        return self.shape if self.operation.is_call else _without_ids(self.operation.tokens)

    @property
    def parts(self) -> list[str]:
        """What must be there for it to work, each as `missing` would name it."""
        operation = self.operation
        options = (f"{operation.program} {each}" for each in sorted(operation.options))
        return [operation.program, operation.path or operation.program, operation.verb, *options]


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Trace:
    attempt: Attempt
    steps: tuple[Step, ...]
    core: tuple[Step, ...]
    """The steps that make it the approach that it is."""
    keys: frozenset[str]

    @property
    def explored(self) -> bool:
        return len(self.attempt.actions) > LONG_EXPLORATION

    def following(self, pattern: Sequence[str]) -> list[Step] | None:
        """The steps that run through the pattern in order, whatever lies between.

        In a pass, a step that failed was not what passed.
        """
        if not self.keys.issuperset(pattern):
            return None
        remaining = (
            step for step in self.steps if not (self.attempt.passed and (step.failed or step.skipped))
        )
        found = []
        for key in pattern:
            step = next((s for s in remaining if key in s.keys), None)
            if step is None:
                return None
            found.append(step)
        return found


def trace(attempt: Attempt) -> Trace:
    steps = steps_of(attempt.actions, names_of(attempt.item))
    core = core_of(steps)
    if len(attempt.actions) > LONG_EXPLORATION:
        stays = lasting([step.operation for step in core])
        # Of a step that was run again and again, the last run is the one that counted.
        last = {step.exact: step for step, kept in zip(core, stays, strict=True) if kept}
        core = tuple(step for step in core if last.get(step.exact) is step) or core
    keys = frozenset(key for s in steps for key in (*s.keys, s.without_ids))
    return Trace(attempt=attempt, steps=steps, core=core, keys=keys | stakes(attempt, core))


def stakes(attempt: Attempt, core: Sequence[Step]) -> set[str]:
    """The keys that say of a failed attempt that these steps were all it did."""
    if attempt.passed is not False or not any(step.acts for step in core):
        return set()
    return {only_key([step.template for step in core]), only_key([step.effect for step in core])}


def only_key(keys: Iterable[str]) -> str:
    return digest("only", sorted(set(keys)))


def steps_of(actions: Iterable[Action], names: frozenset[str] = frozenset()) -> tuple[Step, ...]:
    found: list[Step] = []
    for index, action in enumerate(actions):
        operations = operations_of(action)
        for operation, outcome in zip(operations, outcomes(operations, action), strict=True):
            exact, template, effect, shape = _keys(operation.tokens, operation.effect, names)
            found.append(
                Step(
                    operation=operation,
                    action=index,
                    exact=exact,
                    template=template,
                    effect=effect,
                    shape=shape,
                    role=_role(operation, names, template, shape),
                    **outcome._asdict(),
                )
            )
    return tuple(found)


@memoized(8192)
def steps_in(procedure: tuple[str, ...]) -> tuple[Step, ...]:
    """Of text that was served or taught."""
    return steps_of(Action(command=entry) for entry in procedure)


def only_queries(procedure: tuple[str, ...]) -> bool:
    """Whether all that it does is ask a database."""
    operations = [step.operation for step in steps_in(procedure)]
    return bool(operations) and all(each.read_only and query_in(each) for each in operations)


def core_of(steps: Sequence[Step]) -> tuple[Step, ...]:
    """The steps that act. Where none does, looking was the job, and each program's last look did it."""
    core = [step for step in steps if step.acts]
    core = [one for one, then in pairwise(core) if not replaces(then.operation, one.operation)] + core[-1:]
    if not core:
        ran = [step for step in steps if not (step.failed or step.skipped)]
        last = {step.operation.program: step for step in ran if not step.operation.browses}
        core = [step for step in ran if step in last.values()][-3:] or ran[-1:]
    return tuple(step for at, step in enumerate(core) if at == 0 or step.exact != core[at - 1].exact)


def spelling_of(steps: Iterable[Step]) -> str:
    """Empty for the plainest: no `sudo`, no folder before a program."""
    modifiers = sorted({each for step in steps for each in step.operation.modifiers})
    return digest(modifiers) if modifiers else ""


@memoized(20_000)
def part_key(part: str) -> str:
    return digest("part", part)


def _role(operation: Operation, names: frozenset[str], template: str, shape: str) -> str:
    if not operation.commands:
        return shape  # The values of a call or a query are all data.
    if not any(map(_HOLDS_AN_ID.fullmatch, operation.arguments)):
        return template
    values = with_values(operation.tokens, lambda v: "" if _HOLDS_AN_ID.fullmatch(v) else slotted(v, names))
    return digest("role", values)


@memoized(20_000)
def _without_ids(tokens: tuple[StepToken, ...]) -> str:
    return digest(with_values(tokens, lambda value: PLACEHOLDER if ID_LIKE.fullmatch(value) else value))


@memoized(20_000)
def _keys(
    tokens: tuple[StepToken, ...], effect: tuple[StepToken, ...], names: frozenset[str]
) -> tuple[str, str, str, str]:
    written = [token.text for token in tokens]
    slots = with_values(tokens, lambda value: slotted(value, names)) if names else written
    exact = digest(written)
    template = exact if slots == written else digest(slots)
    does = digest("effect", with_values(effect, lambda value: slotted(value, names))) if effect else template
    return exact, template, does, digest("shape", with_values(tokens, lambda _: ""))
