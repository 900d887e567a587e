"""Turning a skill's notes off and on."""

import pytest

from forge_memory import InvalidInputError, Memory, SkillOptions
from tests.client.helpers import attempt, dump, procedures, recall
from tests.client.test_notes import BOOK, SHOP, STAFF, answers, learn
from tests.postgres.helpers import command


def test_notes_stop_at_once_and_go_with_the_next_dream(memory, postgres_url):
    attempt(memory, "disk", ["vacuum"])
    learn(memory, BOOK)
    (note,) = recall(memory, "new", "Count the books", env=SHOP).notes
    assert memory.options() == SkillOptions(notes=True)
    with Memory(memory.skill) as other:
        assert other.options(notes=False) == memory.options() == SkillOptions(notes=False)
    assert answers(memory) == []

    assert [(each.lesson, each.what) for each in memory.dream().changes] == [(note.id, "withdrawn")]
    assert memory.why(note.id).reason == "the skill keeps no notes"
    learn(memory, STAFF)
    rows = dump(postgres_url, memory.skill)
    assert rows["accesses"] == [] and "wage" not in str(rows["lessons"])
    assert note.id not in str(rows["sources"] + rows["trials"])
    assert procedures(recall(memory, "disk")) == [["vacuum"]]
    command("verify", "--skill", memory.skill, "--no-graph")

    memory.options(notes=True)
    memory.dream()
    assert recall(memory, "new", env=SHOP).notes == [note]
    assert answers(memory, "Who has the highest wage?") == ["name, wage"]


def test_a_note_that_was_turned_off_can_still_be_erased(memory, postgres_url):
    ids = [attempt(memory, name, [BOOK], None, env=SHOP).id for name in "ab"]
    memory.dream()
    memory.options(notes=False)
    memory.dream()
    for id in ids:
        memory.forget(attempt=id)
    assert "ListPrice" not in str(dump(postgres_url, memory.skill))


def test_setting_what_is_already_so_asks_for_no_dream(memory):
    learn(memory, BOOK)
    memory.options(notes=True)
    assert memory.dream().id == "D-0"
    with pytest.raises(InvalidInputError, match="notes must be"):
        memory.options(notes="off")


def test_a_note_outlasts_a_format_that_has_no_evidence_for_it(memory):
    learn(memory, BOOK)
    command("upgrade", "--skill", memory.skill, "--to", "0006")
    with Memory(memory.skill) as upgraded:
        learn(upgraded, BOOK, titles=["Look again"])
        assert [each.tasks for each in recall(upgraded, "new", "Count the books", env=SHOP).notes] == [3]
