"""One budget for all the parts of a packet."""

import random

import pytest

from dream.actions.calls import compact
from forge_memory import ChangedFile, DeadEnd, Lesson, Note, Packet, Pitfall
from forge_memory.core.tokens import count_tokens
from forge_memory.recall.budget import within_budget


def packet(**parts):
    return Packet(**{"id": "P", "text": "", "tokens": 0, "lessons": [], "dead_ends": []} | parts)


def note(id, words):
    return Note(id=id, read=f"cat {id}", answer="word " * words, tasks=2)


def test_short_lines_of_like_worth_beat_a_long_one():
    notes = [note("long", 60), note("a", 15), note("b", 15), note("c", 15)]
    served = within_budget(packet(notes=notes), 110, {"long": 0.3, "a": 0.2, "b": 0.2, "c": 0.2})
    assert [each.id for each in served.notes] == ["a", "b", "c"]


def test_small_parts_do_not_crowd_out_a_sure_fix():
    fix = Lesson(id="fix", text="It worked", procedure=["step " * 100], confidence=0.9)
    notes = [note(f"n{number}", 1) for number in range(8)]
    served = within_budget(packet(lessons=[fix], notes=notes), 190, {each.id: 0.09 for each in notes})
    assert served.lessons == [fix] and 0 < len(served.notes) < 8


@pytest.mark.parametrize("seed", range(40))
def test_no_packet_is_over_its_budget(seed):
    dice = random.Random(seed)

    def text():
        return " ".join(dice.choices(["a", "````", "漢字", "long_word_1234"], k=dice.randint(1, 30)))

    ids = "abc"
    whole = packet(
        lessons=[Lesson(id=id, text=text(), procedure=[text()], confidence=dice.random()) for id in ids],
        pitfalls=[
            Pitfall(id=id, error=text(), action="x", way_out=[text()], tasks=2, confidence=1) for id in ids
        ],
        notes=[note(id, dice.randint(1, 40)) for id in ids],
        files=[ChangedFile(path=id, tasks=1, lessons=[]) for id in ids],
        dead_ends=[DeadEnd(action=text(), failures=1)],
    )
    budget = dice.randint(0, 500)
    served = within_budget(whole, budget, {id: dice.random() for id in ids})
    assert served.tokens == count_tokens(served.text) <= budget
    assert served.text or budget < 40


@pytest.mark.parametrize(
    ("step", "written"),
    [
        (
            'mail.send({"cc": ["a"], "text": "Hi \\"Zoë\\"\\n"})',
            'mail.send(cc=["a"], text="Hi \\"Zoë\\"\\n")',
        ),
        ('get({"a=1, b": 2})', 'get({"a=1, b": 2})'),
        ("add([1, 2])", "add([1, 2])"),
        ('db({"query": "SELECT \\"a\\" FROM t"})', 'db: SELECT "a" FROM t'),
        ("ping()", "ping()"),
        ("print(x)", "print(x)"),
    ],
)
def test_calls_are_written_compactly_where_that_loses_nothing(step, written):
    assert compact(step) == written
