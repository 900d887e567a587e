"""What got an attempt past a step's error: what changed before a step of the same purpose worked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from dream.actions.edits import is_by_line_number
from dream.actions.effects import runs_tests
from dream.actions.programs import is_interpreter
from dream.model import digest
from dream.patterns import regex
from dream.text.names import names_of
from dream.text.words import term_set, vocabulary, words
from dream.traces.signatures import is_own_mistake, signature
from dream.traces.steps import Step, Trace

_REACH = 8
"""How many later steps may be the way out. Browsing does not count."""
_MOST_STEPS = 4
_LONGEST_STEP = 400
_TIDIES = vocabulary("rm rmdir mv cp mkdir touch chmod chown cd git")
_ONLY_FINDS = vocabulary("ls find stat file wc du glob")
_MAKES = ("mkdir", "touch")
_MISSES = regex(r"no module|no such file|not found|cannot find|not installed", re.IGNORECASE)
_UNDOES = ("git checkout", "git restore", "git reset")
_SETS_UP = regex(r"(?:export|source|unset|\.) |(?:\S+ ){1,4}(?:install|activate|sync|ci)\b|\S+ add ")
_PASSES_BY_ITSELF = regex(
    r"too many requests|rate.?limit|try again (?:later|in)|temporar|timed out|service unavailable",
    re.IGNORECASE,
)
_BAD_VALUE = regex(
    r"invalid|not (?:a )?valid|unknown|no such|no module|not found|must be|exist|no attribute", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class WayOut:
    steps: tuple[Step, ...] = ()
    key: str = ""
    """The same for two that begin with the same change."""


def way_out(trace: Trace, at: int) -> WayOut:
    failed = trace.steps[at]
    is_look = failed.operation.browses
    ahead = (step for step in trace.steps[at + 1 : at + 8 * _REACH] if not step.skipped)
    if is_look and not (failed.missing or "ermission denied" in failed.error):
        step = next((e for e in islice(ahead, _REACH) if read_another_way(e, failed)), None)
        is_a_read = step is not None and not step.operation.writes
        return WayOut((step,), digest("instead", step.operation.program)) if step and is_a_read else WayOut()
    later = [step for step in ahead if is_look or not _is_idle(step, failed)][:_REACH]
    found = (search(trace, failed, later) for search in (_same_again, _instead, _supplied))
    return next(filter(None, found), WayOut())


def read_another_way(step: Step, failed: Step) -> bool:
    """Whether it got at a file that a look could not show, as when it is binary or huge."""
    old, new = failed.operation, step.operation
    if not old.browses or step.failed or _MISSES.search(failed.error) or "exist" in failed.error:
        return False
    is_another_way = new.program != old.program or new.options != old.options
    files = (each.rpartition("/")[2] for each in old.arguments)
    names_it = any("." in each.strip(".") and each in step.text for each in files)
    return is_another_way and names_it and new.program.lower() not in _ONLY_FINDS


def _is_idle(step: Step, failed: Step) -> bool:
    """A look at a file changes nothing, unless a tool insists on it."""
    return step.operation.browses and not (failed.operation.is_call and step.operation.is_call)


def _same_again(trace: Trace, failed: Step, later: Sequence[Step]) -> WayOut | None:
    """The same operation worked, as it stood or with a change."""
    start = 0
    for at, step in enumerate(later):
        is_rerun = step.exact == failed.exact and step.operation.modifiers == failed.operation.modifiers
        if is_rerun and step.failed and signature(step.error) == signature(failed.error):
            # What came before it did not help, unless it was the first half of the way.
            start = start if any(_bears(each, failed) for each in later[start:at]) else at + 1
        elif is_rerun:
            return _with_rerun(trace, failed, later[start:at], step)
        elif _is_variant(step, failed) and _worked(step):
            return _with_variant(trace, failed, later[start:at], step)
    return None


def _with_rerun(trace: Trace, failed: Step, between: Sequence[Step], rerun: Step) -> WayOut:
    changes = _changes(trace, between)
    # Amid other work, or where another error came next, only what bears on this one can be its cure.
    # So too where the trouble may have passed by itself.
    is_amid_work = trace.explored or any(s.acts and s not in changes for s in between)
    if is_amid_work or not _worked(rerun) or _PASSES_BY_ITSELF.search(failed.error):
        changes = [each for each in changes if _bears(each, failed) or _sets_up(each)]
    if not any(step.acts for step in between) and _worked(rerun):
        changes = [s for s in between if s.operation.is_call and not s.failed and _bears(s, failed)][-1:]
    if not changes or not _travels(trace, rerun):
        return WayOut()
    changes = changes[:_MOST_STEPS]
    lead = max(changes, key=lambda each: _bears(each, failed))
    return WayOut((*changes, rerun), digest("first", _verb(trace, lead, failed)))


def _instead(trace: Trace, failed: Step, later: Sequence[Step]) -> WayOut | None:
    """Another program or subcommand did the job."""
    for at, step in enumerate(later):
        if _worked(step) and _does_the_job(step, failed):
            return _with_variant(trace, failed, later[:at], step)
    return None


def _supplied(trace: Trace, failed: Step, later: Sequence[Step]) -> WayOut | None:
    """What the error misses was installed or made, and the program then worked on something else."""
    for at, step in enumerate(later):
        if step.operation.program == failed.operation.program and step.ok:
            changes = _changes(trace, later[:at])
            making = [
                s for s in changes if _bears(s, failed) and (_sets_up(s) or s.operation.program in _MAKES)
            ]
            if making and _MISSES.search(failed.error):
                return WayOut(tuple(making[:_MOST_STEPS]), digest("first", _verb(trace, making[0], failed)))
    return None


def _does_the_job(step: Step, failed: Step) -> bool:
    old, new = failed.operation, step.operation
    if _runs_tests(failed) and _runs_tests(step):
        return bool(failed.missing) or ("No module" in failed.error and runner_of(step) != runner_of(failed))
    same_object = not _operands(step).isdisjoint(_operands(failed))
    if (new.browses and not old.browses) or (new.is_call and new.read_only and not old.read_only):
        return False
    if _is_chore(step) and not (_is_chore(failed) and same_object):
        return False
    if failed.missing is None:
        if old.read_only or is_interpreter(old.program) or new.verb == old.verb or _is_chore(step):
            return False
        # Most calls that follow are about the same record, so the error has to point to this one.
        return step.acts and same_object and (not new.is_call or _bears(step, failed))
    if failed.missing in (old.program, old.path):
        shared = {*old.arguments, old.subcommand} & {*new.arguments, new.subcommand}
        return any(len(word) > 1 for word in shared) or _is_related(old.program, new.verb)
    return same_object or (new.program == old.program and new.read_only == old.read_only)


def _is_chore(step: Step) -> bool:
    return step.operation.program in _TIDIES or bool(step.operation.writes) or _sets_up(step)


def _is_related(program: str, verb: str) -> bool:
    """As `python3` is to `python`, `python -m pip` to `pip`, and `docker compose` to `docker-compose`."""
    name = program.rstrip("0123456789.")
    return name in (verb.replace(" ", "-"), *(word.rstrip("0123456789.") for word in verb.split()))


def _is_variant(step: Step, failed: Step) -> bool:
    old, new = failed.operation, step.operation
    if (new.verb, new.read_only, new.writes) != (old.verb, old.read_only, old.writes):
        return False
    dropped = _operands(failed) - _operands(step)
    if new.is_call or not dropped:
        return True
    # With other operands it is another job, unless the error was about them.
    is_named = any(each.rpartition("/")[2] in failed.error for each in dropped)
    is_alike = step.shape == failed.shape or dropped != _operands(failed)
    return is_alike and (is_named or new.options != old.options or bool(_BAD_VALUE.search(failed.error)))


def _with_variant(trace: Trace, failed: Step, between: Sequence[Step], variant: Step) -> WayOut:
    if not _travels(trace, variant):
        return WayOut()
    old, new = failed.operation, variant.operation
    added = set(words(new.text)) - set(words(old.text))
    # The look that showed what to put right is what helps on a task with other names.
    shown = (s for s in between if s.operation.read_only and not s.failed)
    revealing = [s for s in shown if not added.isdisjoint(words(trace.attempt.actions[s.action].output))][-1:]
    helping = [each for each in _changes(trace, between) if _prepares(each, failed, added)][:_MOST_STEPS]
    change = sorted(new.options - old.options) if new.program == old.program else []
    key = digest("instead", _verb(trace, variant, failed), change, "sudo" in new.modifiers)
    return WayOut((*(each for each in between if each in revealing or each in helping), variant), key)


def _prepares(step: Step, failed: Step, added: set[str]) -> bool:
    """Whether the error asked for it, or it installed what the error or the new step names."""
    said = set(words(failed.error))
    installs = _sets_up(step) and not (said | added).isdisjoint(words(" ".join(_operands(step))))
    return installs or said.issuperset(words(step.operation.program) or [""])


def _changes(trace: Trace, between: Sequence[Step]) -> list[Step]:
    acting = {step.exact: step for step in between if step.acts and _travels(trace, step)}
    return [step for step in acting.values() if not (trace.explored and _is_task_specific(trace, step))]


def _bears(step: Step, failed: Step) -> bool:
    """Whether it names something that the error names, beyond the step that failed."""
    said = term_set(failed.error) - term_set(failed.text[:_LONGEST_STEP]) | term_set(failed.missing or "")
    return not said.isdisjoint(term_set(step.text[:_LONGEST_STEP]))


def _sets_up(step: Step) -> bool:
    return step.operation.program != "git" and bool(_SETS_UP.match(step.operation.inner or step.text))


def _travels(trace: Trace, step: Step) -> bool:
    """An edit made on the way through a long search belongs to that task."""
    is_own_edit = is_by_line_number(step.text) or (trace.explored and step.operation.writes)
    return len(step.text) <= _LONGEST_STEP and not is_own_edit


def _is_task_specific(trace: Trace, step: Step) -> bool:
    """It runs a script that the attempt wrote, or takes back an edit. No other task has either."""
    written = {file.rpartition("/")[2] for each in trace.steps for file in each.operation.writes}
    return runner_of(step) in written or step.operation.verb in _UNDOES


def runner_of(step: Step) -> str:
    operation = step.operation
    is_script = is_interpreter(operation.program) and operation.subcommand
    return (operation.subcommand if is_script else operation.program).rpartition("/")[2]


def _runs_tests(step: Step) -> bool:
    return any(map(runs_tests, step.operation.commands[:1]))


def _worked(step: Step) -> bool:
    """A test that runs and fails has got past whatever kept it from running."""
    return not step.failed or (bool(step.error) and is_own_mistake(step.error))


def _operands(step: Step) -> set[str]:
    arguments = step.operation.arguments
    return {
        each
        for each in arguments
        if len(each) > 1 and (each != step.operation.subcommand or len(arguments) == 1)
    }


def _verb(trace: Trace, step: Step, failed: Step) -> str:
    """Without a subcommand that is only the task's, or the failed step's."""
    operation = step.operation
    is_carried = operation.subcommand == failed.operation.subcommand
    is_own = operation.subcommand in names_of(trace.attempt.item)
    return operation.program if is_carried or is_own else operation.verb
