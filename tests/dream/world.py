"""An archive in memory, for testing the reasoning without a database."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from dream.archive import Archive, AttemptHeader, PassedAttempt
from dream.batch import Batch, DreamScope
from dream.decide import changes_of, run_stages
from dream.filing import filing_keys
from dream.lessons.examples import examples_on
from dream.model import GONE, Action, Attempt, Item, Reflection, environment_of, item_key
from dream.rows import attempt_keys

START = datetime(2026, 1, 1, tzinfo=UTC)


def item(id, title="", category=None, user=None, description=""):
    return Item(
        key=item_key(id, user), id=id, title=title, description=description, category=category, user=user
    )


def action(given):
    """A command, or the fields of an action."""
    return Action(command=given) if isinstance(given, str) else Action(**given)


def ok(command, output=""):
    return {"command": command, "ok": True, "output": output}


def failed(command, output=""):
    return {"command": command, "ok": False, "output": output}


def call(tool, output="", **args):
    """Most harnesses record no status for a tool call."""
    return {"tool": tool, "args": args, "output": output}


def examples(lesson):
    """For each of its items, in the order in which they taught it."""
    return [example for key in lesson.sources_on for example in examples_on(lesson, key)]


class World(Archive):
    def __init__(self):
        self.recorded, self.void = {}, set()
        self.pending_attempts, self.pending_items, self.pending_lessons = set(), set(), set()
        self.stored, self.filing, self.summaries, self.summary_keys, self.step_runs = {}, {}, {}, {}, []
        self.accessed = []
        self.count = 0

    def record(self, on, actions, passed, *, run=None, reflection=None, output="", env=None, **fields):
        self.count += 1
        id = f"a{self.count:04}"
        return self.put(
            Attempt(
                **{"at": START + timedelta(minutes=self.count)} | fields,
                id=id,
                item=item(on) if isinstance(on, str) else on,
                run=run or f"run-{self.count}",
                environment=environment_of(env or {}),
                passed=passed,
                actions=tuple(map(action, actions)),
                output=output,
                reflections=(Reflection(id=f"r-{id}", text=reflection),) if reflection else (),
            )
        )

    def put(self, attempt):
        self.recorded[attempt.id] = attempt
        self.void.discard(attempt.id)
        self.pending_attempts.add(attempt.id)
        return attempt

    def revise(self, attempt, passed):
        """A later verdict. None makes the attempt void."""
        self.put(replace(attempt, passed=passed))
        if passed is None:
            self.void.add(attempt.id)

    def erase(self, erased):
        """Its attempts stop counting, and a dream takes them out of every lesson before they go."""
        attempts = {id for id, each in self.recorded.items() if each.item.key == erased.key}
        self.void |= attempts
        self.pending_items.add(erased.key)
        self.dream()
        self.recorded = {id: each for id, each in self.recorded.items() if id not in attempts}

    def read_again(self):
        """The next dream derives everything anew, as after an upgrade."""
        self.pending_items |= {each.item.key for each in self.recorded.values()}
        self.pending_lessons |= self.stored.keys()

    def counting(self):
        return list(self.attempts(self.recorded))

    def dream(self):
        scope = DreamScope(
            attempts={id: self.recorded[id].item.key for id in sorted(self.pending_attempts)},
            items=sorted(self.pending_items),
            lessons=sorted(self.pending_lessons),
        )
        self.pending_attempts, self.pending_items, self.pending_lessons = set(), set(), set()
        if not scope:
            return []
        batch = self.decide(scope)
        changes = changes_of(batch)
        self.keep(batch, changes)
        self.summaries = {id: summary for id, summary in self.summaries.items() if id not in batch.replaced}
        self.summaries |= {summary.attempt: summary for summary in batch.summaries}
        self.summary_keys |= {t.attempt: set(attempt_keys(batch.traces[t.attempt])) for t in batch.summaries}
        self.step_runs = [run for run in self.step_runs if run.attempt not in batch.replaced] + batch.runs
        self.accessed = [e for e in self.accessed if e.attempt not in batch.replaced] + batch.accesses
        return changes

    def decide(self, scope):
        return run_stages(Batch(self, scope))

    def keep(self, batch, changes):
        self.stored |= batch.lessons
        self.filing |= {change.lesson.id: filing_keys(change.lesson) for change in changes}

    def present(self, kind=None):
        self.dream()
        found = [
            each for each in self.stored.values() if each.state not in GONE and kind in (None, each.kind)
        ]
        return sorted(found, key=lambda each: (each.since, each.id))

    def with_step(self, text):
        (found,) = [each for each in self.present() if any(text in step for step in each.procedure)]
        return found

    # The archive.

    def headings(self, items):
        in_order = sorted(self.recorded.values(), key=lambda each: each.order)
        return [
            AttemptHeader(e.id, e.item.key, e.run, e.id in self.summaries)
            for e in in_order
            if e.item.key in items
        ]

    def attempts(self, ids):
        return [self.recorded[id] for id in ids if id in self.recorded and id not in self.void]

    def items(self, keys):
        return {each.item.key: each.item for each in self.recorded.values() if each.item.key in keys}.values()

    def timeline(self):
        return self.summaries.values()

    def recent_summaries(self, targets, count):
        in_order = self._summaries_in_order()
        return [
            summary for target in targets for summary in [t for t in in_order if t.target == target][-count:]
        ]

    def errors_in(self, attempts):
        return {error for id in attempts if id in self.summaries for error in self.summaries[id].errors}

    def holding(self, key_sets):
        return [id for id in self.summaries if any(map(self.summary_keys[id].issuperset, key_sets))]

    def recent_passes(self, windows, count, but):
        passes = [
            PassedAttempt(
                t.attempt, t.at, t.item, attempt.environment, t.category, self.summary_keys[t.attempt]
            )
            for t in self._summaries_in_order()
            if t.passed and t.attempt not in but and (attempt := self.recorded[t.attempt]).item.user is None
        ]
        lines = [list(filter(window.shows, passes)) for window in windows]
        return {each.attempt: each for line in lines for each in line[-count:]}.values()

    def runs(self, programs, but):
        return [run for run in self.step_runs if run.program in programs and run.attempt not in but]

    def accesses(self, keys, but, *, writes):
        return [
            e
            for e in self.accessed
            if e.key in keys and e.attempt not in but and (e.answer is None) == writes
        ]

    def accessed_by(self, attempts):
        return {each.key for each in self.accessed if each.attempt in attempts}

    def lessons(self, ids):
        return [self.stored[id] for id in sorted(ids) if id in self.stored]

    def filed(self, keys, most=None):
        found = {}
        for id in sorted(self.filing):
            for key in self.filing[id].intersection(keys):
                found.setdefault(key, []).append(id)
        return {key: ids[:most] for key, ids in found.items()}

    def resting_on(self, attempts):
        return [id for id, lesson in self.stored.items() if not lesson.attempts.isdisjoint(attempts)]

    def requirements(self):
        return [id for id, e in self.stored.items() if e.kind == "requirement" and e.sources]

    def _summaries_in_order(self):
        return sorted(self.summaries.values(), key=lambda summary: (summary.at, summary.attempt))
