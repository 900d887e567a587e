"""A dream that loads a widely shared lesson in part concludes just what one that loads all of it does."""

import random
from collections import Counter
from dataclasses import replace
from datetime import timedelta

import pytest

from benchmarks.dreaming.sharing import KINDS, attempts_on
from dream.decide import run_stages
from dream.filing import filing_keys
from dream.synopses.batch import batch_for, parts_in
from dream.synopses.renewing import synopses_after
from tests.dream.world import START, World, failed, item, ok

ROWS = ("sources", "trials", "uncounted")
SEEDS = (1,)


def with_rows(lesson, rows):
    in_order = {name: tuple(sorted(rows(name), key=lambda e: (e.at, e.attempt))) for name in ROWS}
    return replace(lesson, **in_order)


class InPart(World):
    """Stores only what differs, as Postgres does."""

    def __init__(self):
        super().__init__()
        self.rows_loaded, self.changed_in_part = 0, Counter()

    def lessons(self, ids):
        return self._counted(super().lessons(ids))

    def lessons_in_part(self, ids, items):
        def part(lesson):
            wanted = {*items, *lesson.synopsis.witnesses}
            return with_rows(lesson, lambda name: [e for e in getattr(lesson, name) if e.item in wanted])

        return self._counted([part(each) if each.synopsis else each for each in super().lessons(ids)])

    def _counted(self, lessons):
        self.rows_loaded += sum(len(getattr(each, name)) for each in lessons for name in ROWS)
        return lessons

    def decide(self, scope):
        batch = run_stages(batch_for(self, scope))
        return batch if batch.is_exact() else super().decide(scope)

    def keep(self, batch, changes):
        changed, parts = {each.lesson.id for each in changes}, parts_in(batch)
        self.changed_in_part.update(parts[id].lesson.kind for id in changed & parts.keys())
        renewed = synopses_after(batch, batch.lessons, changed)
        for id, each in batch.lessons.items():
            lesson = replace(
                each,
                synopsis=renewed[id] if id in renewed else getattr(self.stored.get(id), "synopsis", None),
            )
            if id in parts:
                if id in changed:
                    self.filing[id] = self.filing[id] - filing_keys(parts[id].lesson) | filing_keys(lesson)
                self.stored[id] = self._joined(lesson, parts[id].items)
            else:
                self.filing |= {id: filing_keys(lesson)} if id in changed else {}
                self.stored[id] = lesson

    def _joined(self, part, items):
        def rows(name):
            return [
                *getattr(part, name),
                *(e for e in getattr(self.stored[part.id], name) if e.item not in items),
            ]

        return with_rows(replace(part, rest={}), rows)


def procedure(dice, name, odd):
    install = dice.choice(("dnf install -y {}",) * 6 + ("sudo dnf install -y {}",)).format(name)
    if not odd:
        return [(["whoami"] * (dice.random() < 0.3) + [install], dice.random() < 0.9)]
    return dice.choice(
        [
            [([f"/usr/bin/dnf install -y '{name}'"], dice.random() < 0.3)],
            [([install], False), (["rpm -q it", install], True)],
            [([install, "touch stamp"], dice.random() < 0.7)],
            [([install], False), ([f"yum install {name}"], True)],
            [([failed(install, "Error: no mirror")], False)],
            [(["dnf install -y lib3x"], True)],
        ]
    )


def pitfall(dice, name, odd):
    missing = failed(f"python {name}.py", "bash: python: command not found")
    if not odd:
        return [([missing, ok(f"python3 {name}.py")], dice.choice((None, True)))]
    other = failed("sudo python -m venv v", "sudo: python: command not found")
    return [
        (dice.choice(([missing], [missing, ok(f"uv run {name}.py")], [other], [ok("python a.py")])), None)
    ]


def note(dice, name, odd):
    usual = ok("ls /srv", "app conf logs")
    if not odd:
        return [([usual], None)]
    return [
        (dice.choice(([ok("ls /srv", "app conf")], [usual, ok(f"touch /srv/{name}")], [usual] * 2)), None)
    ]


def workflow(dice, name, odd):
    ticket = f"T-{dice.randrange(10_000, 99_999)}"
    steps = [ok(f"grep {name} tickets.csv", f"{ticket},{name}"), ok(f"ticketctl close {ticket}")]
    return [(steps + ["touch stamp"] * (odd and dice.random() < 0.5), not odd or dice.random() < 0.5)]


def requirement(dice, name, odd):
    fix = dice.choice((f"tool{dice.randrange(10**6)}z repair --all", f"systemctl enable {name}"))
    whole = ([fix, "confctl apply"], True)
    return dice.choice(([([fix], True)], [([fix], False)], [whole])) if odd else [([fix], False), whole]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("tries", [procedure, pitfall, note, workflow, requirement])
def test_every_dream_ends_as_it_would_on_all_rows(tries, seed):
    dice, whole, in_part = random.Random(seed), World(), InPart()
    systems = dice.choice(("1", "1", "1111112"))

    def attempt(number, odd, **fields):
        name = f"lib{number}x"
        on = item(name, f"{dice.choice(('Install', 'Add')) if seed % 2 else 'Install'} the package {name}")
        on = next(
            (e.item for e in whole.recorded.values() if e.item.key == on.key), replace(on, category="c")
        )
        fields |= {"run": f"run-{whole.count // 90}", "env": {"os": dice.choice(systems)}}
        for actions, passed in tries(dice, name, odd):
            in_part.put(whole.record(on, actions, passed, verified=dice.random() < 0.9, **fields))

    count = 300
    for number in range(count):
        attempt(number, number < count - 40 and dice.random() < 0.03)
    for _ in range(14):
        said, told = ([(e.lesson.id, e.what, e.why) for e in each.dream()] for each in (whole, in_part))
        assert told == said
        assert in_part.stored == whole.stored
        assert in_part.filing == whole.filing
        old = dice.choice(dice.choice([(every := list(whole.recorded.values())), every[:6], every[-6:]]))
        event = dice.choice(("new", "new", "new", "odd", "again", "late", "verdict", "erase"))
        if event in ("new", "odd", "late"):
            count += 1
            late = {"at": START + timedelta(minutes=dice.random() * whole.count)} if event == "late" else {}
            attempt(count, event == "odd" or bool(late and dice.random() < 0.5), **late)
        elif event == "again":
            attempt(dice.randrange(count), dice.random() < 0.5)
        for world in (whole, in_part) if event in ("verdict", "erase") else ():
            if event == "erase":
                world.erase(old.item)
            else:
                world.revise(old, (True, False, None)[len(every) % 3])
    assert in_part.changed_in_part[tries.__name__]


@pytest.mark.parametrize("kind", KINDS)
def test_twice_the_items_are_no_more_rows_to_load(kind):
    loaded = []
    for items in (160, 320):
        world = InPart()
        for numbers in (range(items), [items]):
            world.rows_loaded = 0
            for each in (each for number in numbers for each in attempts_on(kind, number)):
                world.put(each)
            world.dream()
        loaded.append(world.rows_loaded)
        assert [each.task_count for each in world.present(kind)] == [items + 1]
    assert loaded[1] <= loaded[0]
