"""What the agent knows of a task unaided: the commands that it invites, but not which of them pass."""

import re
from collections.abc import Iterable
from functools import cache

from benchmarks.learning.catalogue import NAME, Family, fill
from benchmarks.learning.removals import SUCCESSORS
from benchmarks.learning.requirements import ROUTINES
from benchmarks.learning.shell import PLACEHOLDER, Command, command, commands
from benchmarks.learning.world import Task, dice

_BETWEEN_WORDS = "\0"


class Repertoire:
    def __init__(self, task: Task, luck: str) -> None:
        family = task.family
        self._task = task
        self._luck = luck
        # By the words that a reflection has for each.
        self.fixes = {words: command(fill(fix, task.name)) for words, fix in family.approaches.items()}
        self.extra_step = command(fill(family.extra_step, task.name))
        self.before = commands(*ROUTINES[family.category].before)
        self.after = commands(*ROUTINES[family.category].after)
        self._approaches = {form: words for words, fix in self.fixes.items() for form in _forms(fix)}
        self._supports = {*_forms(self.extra_step), *self.before, *self.after}

    def fix_among(self, steps: Iterable[Command]) -> Command | None:
        return next((step for step in steps if step in self._approaches), None)

    def supports_among(self, steps: Iterable[Command]) -> set[Command]:
        """The steps that could make a fix pass where it failed alone."""
        return self._supports.intersection(steps)

    def approach_of(self, steps: Iterable[Command]) -> str | None:
        used = {self._approaches.get(self.adapted(step)) for step in steps}
        return next((words for words in self.fixes if words in used), None)

    def adapted(self, step: Command) -> Command:
        """With this task's name in place of a placeholder, or of another task's in this family's commands."""
        step = self.filled(step)
        for pattern, template in _patterns(self._task.family):
            if pattern.fullmatch(_BETWEEN_WORDS.join(step.words)):
                return command(fill(template, self._task.name))
        return step

    def filled(self, step: Command) -> Command:
        """A placeholder stands for the name, or for an argument around it such as its file or unit."""
        if PLACEHOLDER not in step.text:
            return step
        named = command(step.text.replace(PLACEHOLDER, self._task.name))
        known = [*self._approaches, *_forms(self.extra_step)]
        if named in known:
            return named
        value = f"[^{_BETWEEN_WORDS}]*{re.escape(self._task.name)}[^{_BETWEEN_WORDS}]*"
        pattern = _pattern(step, PLACEHOLDER, value)
        fitting = [one for one in known if pattern.fullmatch(_BETWEEN_WORDS.join(one.words))]
        # Where several fit, the step has lost what told them apart, and the agent guesses.
        return dice(self._luck, step.words).choice(fitting) if fitting else named


def _forms(step: Command) -> list[Command]:
    return [step, step.under(SUCCESSORS[step.program])] if step.program in SUCCESSORS else [step]


def _pattern(step: Command, gap: str, filler: str) -> re.Pattern[str]:
    return re.compile(filler.join(map(re.escape, _BETWEEN_WORDS.join(step.words).split(gap))))


@cache
def _patterns(family: Family) -> list[tuple[re.Pattern[str], str]]:
    templates = commands(*family.approaches.values(), family.extra_step)
    return [(_pattern(form, NAME, r"[\w./-]+"), form.text) for one in templates for form in _forms(one)]
