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
        self.dirty.add(attempt.item.key)
        return attempt

    def revise(self, attempt, passed):
        self.put(replace(attempt, passed=passed))
        if passed is None:
            del self.all_attempts[attempt.id]

    def dream(self):
        decision = decide(self, sorted(self.dirty))
        self.dirty = set()
        self.keys |= decision.item_keys
        self.ticks |= {key: [t for t in decision.ticks if t.item == key] for key in decision.item_keys}
        self.stored |= {change.lesson.id: change.lesson for change in decision.changes}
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
        return [tick for ticks in self.ticks.values() for tick in ticks]

    def items_with(self, keys):
        return [(key, owner) for owner, held in self.keys.items() for key in held & set(keys)]

    def lessons_with(self, keys, crowd=None):
        filed = {id: filing_keys(lesson) & set(keys) for id, lesson in self.stored.items()}
        crowded = {key for key in keys if crowd and sum(key in held for held in filed.values()) > crowd}
        return self.lessons([id for id, held in filed.items() if held - crowded])

    def lessons(self, ids):
        return [self.stored[id] for id in sorted(ids) if id in self.stored]

    def notes(self, lessons):
        return []

    def holds(self):
        return {}
