"""Whatever the limits accept goes through every part, in characters of four bytes that do not compress."""

import random
import re
from datetime import UTC, datetime

import pytest

from forge_memory import Memory
from forge_memory.core import inputs, kinds
from forge_memory.core.reading import lines
from forge_memory.facts import intake
from forge_memory.postgres import history
from forge_memory.postgres.skills import drop_skill
from tests.graph.conftest import Group
from tests.postgres.helpers import command, sql

pytestmark = pytest.mark.filterwarnings("error:.* is left out of the graph")
_WIDE = re.compile("[\U00020000-\U0002a6df]")


@pytest.fixture
def wide():
    """Letters, so that they also make words for the searches."""
    chance = random.Random(1)
    return lambda length=inputs.LONGEST_ID: "".join(
        map(chr, chance.choices(range(0x20000, 0x2A6E0), k=length))
    )


def verified(skill, *flags):
    return command("verify", "--skill", skill, "--json", *flags)


def copied_and_restored(memory, postgres_url, folder):
    copy = f"{memory.skill}_copy"
    command("export", folder / "export.jsonl", "--skill", memory.skill)
    try:
        command("import", folder / "export.jsonl", "--skill", copy)
        verified(copy, "--no-graph")
        assert list(Memory(copy).attempts()) == list(memory.attempts())
    finally:
        drop_skill(postgres_url, copy, missing_ok=True)
    command("backup", folder, "--skill", memory.skill, "--no-check")
    command("restore", folder, "--replace")


def test_attempts_and_lessons(graph_memory, postgres_url, wide, tmp_path):
    memory, user, category = graph_memory, wide(), wide()
    environment = {wide(): wide(inputs.LONGEST_TITLE)} | {
        wide(9): wide(9) for _ in range(inputs.MOST_KEYS - 1)
    }
    title, error, step = (
        wide(inputs.LONGEST_TITLE),
        wide(inputs.LONGEST_STEP_OUTPUT),
        wide(inputs.LONGEST_ACTION),
    )
    nested = 10**inputs.MOST_DIGITS - 1
    for _ in range(inputs.DEEPEST_NESTING - 1):
        nested = [nested]
    broken = {"command": wide(), "ok": False, "output": error}
    call = {"tool": wide(), "args": {wide(): wide(inputs.LONGEST_ACTION), "deep": nested}, "ok": True}
    run = memory.run(environment, id=wide(), target=wide(), labels=environment)
    shared = wide()
    for id, owner in ((shared, None), (wide(), user)):
        item = run.item(id, title, description=wide(inputs.LONGEST_TEXT), category=category, user=owner)
        failed = item.record([broken], output=wide(inputs.LONGEST_TEXT), id=wide())
        failed.verdict(passed=False, id=wide())
        failed.reflect(wide(inputs.LONGEST_TEXT), id=wide())
        passed = item.record([broken, step, call], passed=True, id=wide())
        passed.reflect(f"Always {wide(200)} first.", id=wide())
        item.recall(wide(kinds.LONGEST_QUERY), error=error)
    taught = memory.teach(wide(inputs.LONGEST_TEXT), [step], environment=environment, id=wide())
    assert memory.dream().changes
    for lesson in item.recall(max_tokens=10**7).lessons or pytest.fail("nothing was recalled"):
        memory.why(lesson.id)
    many_words = " ".join(wide(64) for _ in range(61))
    dotted = " ".join(f"n{number}" + ".x.1" * 15 for number in range(61))
    for query in (title, taught.text[: kinds.LONGEST_QUERY], many_words, dotted):
        memory.search(query)
    assert taught.id in [each.id for each in memory.search(taught.text[:60])]
    memory.publish(taught.id)
    memory.retire(taught.id, wide(inputs.LONGEST_TEXT), id=wide())
    memory.dream()
    verified(memory.skill)
    copied_and_restored(memory, postgres_url, tmp_path)
    verified(memory.skill)

    assert shared in Group(memory).text()
    for subject in ({"attempt": passed.id}, {"user": user}, {"item": shared}, {"lesson": taught.id}):
        assert memory.forget(**subject).graph_updated
    verified(memory.skill)
    assert not _WIDE.search(Group(memory).text())


def test_facts(graph_memory, postgres_url, wide, tmp_path):
    memory, user, key, ids = graph_memory, wide(), wide(), [wide() for _ in range(4)]
    facts = memory.facts(user, agent=wide())
    labels = {name: [wide() for _ in range(intake.MOST_LABELS)] for name in ("tags", "entities")}
    names = {name: wide() for name in ("source", "kind", "session")}
    text, value = wide(inputs.LONGEST_TEXT), wide(inputs.LONGEST_TITLE)
    for _ in range(2):  # The second is a retry.
        assert facts.remember(text, id=ids[0], key=key, value=value, **labels, **names).id == ids[0]
    facts.remember("The gate opens at nine", id=ids[1])
    facts.link(ids[0], wide(), ids[1])
    facts.confirm(ids[0])
    memory.facts(user, gate=True).remember("The van is blue", id=ids[2])
    facts.approve(ids[2])
    assert facts.correct(ids[2], "The van is green", id=ids[3]).id == ids[3]
    assert [each.id for each in Memory(memory.skill).facts(user).search(text[:4000], key=key)] == [ids[0]]
    assert facts.why(ids[0]).fact.text == text
    memory.dream()
    in_graph = "MATCH (fact:Fact {group_id: $skill}) RETURN fact.id"
    assert {*Group(memory).column(in_graph)} == {*ids[:2]}
    verified(memory.skill)
    copied_and_restored(memory, postgres_url, tmp_path)

    assert facts.forget(ids[0]).graph_updated
    command("restore", tmp_path, "--replace")
    assert ids[0] not in [each.id for each in facts.list()]
    verified(memory.skill)
    assert memory.forget(user=user).graph_updated
    assert not _WIDE.search(Group(memory).text())


def test_a_long_id_that_an_earlier_release_stored_as_it_is(memory, postgres_url):
    user, id = "𠀀" * inputs.LONGEST_ID, "𠀁" * inputs.LONGEST_ID
    facts = memory.facts(user)
    facts.remember("The van is blue", id=id)
    for table in ("fact_log", "facts"):
        sql(postgres_url, f"UPDATE {memory.skill}.{table} SET id = body->>'id'")
    facts.confirm(id)
    assert [each.id for each in facts.list()] == [id]
    verified(memory.skill, "--no-graph")
    facts.forget(id)
    assert sql(postgres_url, f"SELECT count(*) FROM {memory.skill}.fact_log WHERE op = 'state'") == [0]


def test_the_first_and_the_last_moment(graph_memory, postgres_url, tmp_path):
    memory, ends = graph_memory, [datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)]
    for at in ends:
        item = memory.run().item("disk", "Free the disk")
        item.record([{"command": "rm -r /tmp/a", "ok": False, "output": "rm: busy"}], passed=False, at=at)
        item.record([f"prune {at.year}"], passed=True, at=at)
        memory.dream()
        assert item.recall().lessons
        memory.search("disk", valid_at=at, known_at=at)
    memory.facts().remember("The van is blue", entities=["van"], valid_from=ends[0], valid_until=ends[1])
    memory.dream()
    copied_and_restored(memory, postgres_url, tmp_path)
    verified(memory.skill)


def test_a_huge_attempt_is_stored_whole_and_teaches_its_ends(memory, monkeypatch):
    monkeypatch.setattr(history, "MOST_LEARNED", 40)
    steps = [f"deploy{number} --all" for number in range(9)]
    item = memory.run().item("ship", "Ship it")
    item.record(steps, passed=True)
    memory.dream(graph=False)
    (lesson,) = item.recall().lessons
    assert (lesson.procedure, lesson.incomplete) == ([steps[0], "[CUT]", steps[-1]], ["[CUT]"])
    assert next(memory.attempts()).actions == steps


@pytest.mark.filterwarnings("ignore:The graph was not updated")
def test_an_export_may_have_a_longer_line_than_other_files(memory, postgres_url, tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "LONGEST_RECORD", 50_000)
    memory.run().item("disk").record(["x" * inputs.LONGEST_ACTION] * 4)
    copied_and_restored(memory, postgres_url, tmp_path)
