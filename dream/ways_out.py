"""What got an attempt past a step's error: what changed before a step of the same purpose worked."""

from collections.abc import Sequence
from dataclasses import dataclass

from dream.actions.arguments import is_interpreter
from dream.actions.edits import is_by_line_number
from dream.model import digest
from dream.names import names_of
from dream.signatures import is_own_mistake, signature
from dream.steps import Step, Trace
from dream.words import vocabulary, words

_REACH = 8
"""How many later steps may be the way out. Browsing does not count."""
_MOST_STEPS = 4
_LONGEST_STEP = 400
_TIDIES = vocabulary("rm rmdir mv cp mkdir touch chmod chown cd git")


@dataclass(frozen=True, slots=True)
class WayOut:
    steps: tuple[Step, ...] = ()
    key: str = ""
    """The same for two that begin with the same change."""


def way_out(trace: Trace, at: int) -> WayOut:
    failed = trace.steps[at]
    if failed.operation.browses and not failed.missing:
        return WayOut()
    ahead = (step for step in trace.steps[at + 1 : at + 8 * _REACH] if not step.skipped)
    later = [step for step in ahead if failed.operation.browses or not step.operation.browses][:_REACH]
    return _same_again(trace, failed, later) or _instead(trace, failed, later) or WayOut()


def _same_again(trace: Trace, failed: Step, later: Sequence[Step]) -> WayOut | None:
    """The same operation worked, as it stood or with a change."""
    start = 0
    for at, step in enumerate(later):
        is_rerun = step.exact == failed.exact and step.operation.modifiers == failed.operation.modifiers
        if is_rerun and step.failed and signature(step.error) == signature(failed.error):
            start = at + 1
        elif is_rerun:
            changes = _changes(trace, later[start:at])
            said = set(words(failed.error)) - set(words(failed.text))
            lead = max(changes, key=lambda each: not said.isdisjoint(words(each.text)), default=None)
            return WayOut((*changes, step), digest("first", _verb(trace, lead, failed))) if lead else WayOut()
        elif _is_variant(step, failed) and _worked(step):
            return _with_variant(trace, failed, later[start:at], step)
    return None


def _instead(trace: Trace, failed: Step, later: Sequence[Step]) -> WayOut | None:
    """Another program or subcommand did the job."""
    old = failed.operation
    for at, step in enumerate(later):
        new = step.operation
        is_chore = new.program in _TIDIES or new.writes or new.subcommand == "install"
        if not _worked(step) or (is_chore and not _operands(step) == _operands(failed) != set()):
            continue
        same_object = not _operands(step).isdisjoint(_operands(failed))
        if failed.missing is None:
            fits = (
                same_object and step.acts and not (old.read_only or is_interpreter(old.program) or is_chore)
            )
        elif failed.missing == old.program:
            same_words = old.arguments == new.arguments and old.subcommand == new.subcommand
            kin = new.program.startswith(old.program) or new.subcommand == old.program
            runs_tests = all("test" in each.verb or "test" in each.text.split()[0] for each in (old, new))
            fits = same_object or kin or runs_tests or (same_words and bool(old.arguments or old.subcommand))
        else:
            fits = same_object or (new.program == old.program and new.read_only == old.read_only)
        if fits:
            return _with_variant(trace, failed, later[:at], step)
    return None


def _is_variant(step: Step, failed: Step) -> bool:
    old, new = failed.operation, step.operation
    if new.program != old.program or new.read_only != old.read_only or new.writes != old.writes:
        return False
    is_call = new.text.startswith(f"{new.program}(")
    alike = is_call or not _operands(failed) or not _operands(step).isdisjoint(_operands(failed))
    return new.subcommand == old.subcommand and (alike or step.shape == failed.shape)


def _with_variant(trace: Trace, failed: Step, between: Sequence[Step], variant: Step) -> WayOut | None:
    if not _travels(trace, variant):
        return WayOut()
    old, new = failed.operation, variant.operation
    added = set(words(new.text)) - set(words(old.text))
    # The look that showed what to put right is what helps on a task with other names.
    shown = (s for s in between if s.operation.read_only and not s.failed)
    telling = [s for s in shown if not added.isdisjoint(words(trace.attempt.actions[s.action].output))][-1:]
    said = set(words(failed.error))
    helping = [each for each in _changes(trace, between) if said.issuperset(words(each.operation.program))]
    change = sorted(new.options - old.options) if new.program == old.program else []
    key = digest("instead", _verb(trace, variant, failed), change, "sudo" in new.modifiers)
    return WayOut((*(each for each in between if each in telling or each in helping), variant), key)


def _changes(trace: Trace, between: Sequence[Step]) -> list[Step]:
    return [step for step in between if step.acts and _travels(trace, step)][:_MOST_STEPS]


def _travels(trace: Trace, step: Step) -> bool:
    """An edit made on the way through a long search belongs to that task."""
    is_own_edit = is_by_line_number(step.text) or (trace.explored and step.operation.writes)
    return len(step.text) <= _LONGEST_STEP and not is_own_edit


def _worked(step: Step) -> bool:
    """A test that runs and fails has got past whatever kept it from running."""
    return not step.failed or (bool(step.error) and is_own_mistake(step.error))


def _operands(step: Step) -> set[str]:
    return {each for each in step.operation.arguments if len(each) > 1} - {
        step.operation.subcommand * (len(step.operation.arguments) > 1)
    }


def _verb(trace: Trace, step: Step, failed: Step) -> str:
    operation = step.operation
    is_carried = operation.subcommand == failed.operation.subcommand and operation.subcommand
    return (
        operation.program
        if is_carried or operation.subcommand in names_of(trace.attempt.item)
        else operation.verb
    )
