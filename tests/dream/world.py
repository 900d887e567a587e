"""An archive in memory, for testing the reasoning without a database."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from dream.decide import decide, filing_keys
from dream.model import GONE, Action, Attempt, Item, Reflection, environment_of, item_key

START = datetime(2026, 1, 1, tzinfo=UTC)


def item(id, title="", category=None, user=None):
    return Item(key=item_key(id, user), id=id, title=title, category=category, user=user)


class World:
    def __init__(self):
        self.all_attempts, self.stored, self.keys, self.ticks, self.dirty = {}, {}, {}, {}, set()
        self.added, self.attempt_keys, self.kept, self.filing = set(), {}, {}, {}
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
                actions=tuple(Action(command=a) if isinstance(a, str) else Action(**a) for a in actions),
                output=output,
                reflections=(Reflection(id=f"r-{id}", text=reflection),) if reflection else (),
            )
        )

    def put(self, attempt):
        self.all_attempts[attempt.id] = attempt
        if attempt.id in self.ticks:
            self.dirty.add(attempt.item.key)
        else:
            self.added.add(attempt.id)
        return attempt

    def revise(self, attempt, passed):
        self.put(replace(attempt, passed=passed))
        if passed is None:
            del self.all_attempts[attempt.id]

    def dream(self):
        decision = decide(self, sorted(self.dirty), added=sorted(self.added))
        self.dirty, self.added = set(), set()
        self.keys |= decision.item_keys
        self.ticks = {id: tick for id, tick in self.ticks.items() if tick.item not in decision.rewritten}
        self.ticks |= {tick.attempt: tick for tick in decision.ticks}
        self.attempt_keys |= decision.attempt_keys
        self.kept |= decision.workings
        self.stored |= {change.lesson.id: change.lesson for change in decision.changes}
        self.filing |= {change.lesson.id: filing_keys(change.lesson) for change in decision.changes}
        return decision.changes

    def present(self, kind=None):
        self.dream()
        found = [
            each for each in self.stored.values() if each.state not in GONE and kind in (None, each.kind)
        ]
        return sorted(found, key=lambda each: (each.since, each.id))

    def with_step(self, text):
        (found,) = [each for each in self.present() if any(text in step for step in each.procedure)]
        return found

    # The Archive protocol.

    def attempts(self, items):
        return [each for each in self.all_attempts.values() if each.item.key in items]

    def timeline(self):
        return self.ticks.values()

    def attempts_by_id(self, ids):
        return [self.all_attempts[id] for id in ids if id in self.all_attempts]

    def recent_ticks(self, targets, count):
        in_order = sorted(self.ticks.values(), key=lambda tick: (tick.at, tick.attempt))
        return [tick for target in targets for tick in [t for t in in_order if t.target == target][-count:]]

    def errors_in(self, attempts):
        return {error for id in attempts for error in self.ticks[id].errors}

    def last_ticks(self, items, but):
        in_order = sorted(self.ticks.values(), key=lambda tick: (tick.at, tick.attempt))
        return {
            tick.item: tick for tick in in_order if tick.item in items and tick.attempt not in but
        }.values()

    def attempts_with(self, keys, items):
        on_items = (id for id, tick in self.ticks.items() if tick.item in items)
        return [id for id in on_items if set(keys) <= set(self.attempt_keys[id])]

    def items(self, keys):
        solved = {tick.item for tick in self.ticks.values() if tick.passed}
        known = {each.item for each in self.all_attempts.values()}
        return [(each, each.key in solved) for each in known if each.key in keys]

    def keys_of(self, items):
        return [(key, owner) for owner in items for key in self.keys.get(owner, ())]

    def workings(self, ids):
        return {id: self.kept[id] for id in ids if self.kept.get(id)}

    def items_with(self, keys):
        return [(key, owner) for owner, held in self.keys.items() for key in held & set(keys)]

    def lessons_with(self, keys):
        return self.lessons([id for id, held in self.filing.items() if not held.isdisjoint(keys)])

    def filed(self, keys, most):
        return {key: [id for id, held in self.filing.items() if key in held][:most] for key in keys}

    def lessons(self, ids):
        return [self.stored[id] for id in sorted(ids) if id in self.stored]

    def notes(self, lessons):
        return []

    def holds(self):
        return {}
