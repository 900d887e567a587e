"""What released versions stored opens whole. `sample.py` makes the samples."""

import psycopg
import pytest

from forge_memory import Memory
from forge_memory.postgres import schema, skills
from tests.client.helpers import attempt, procedures, recall
from tests.compatibility import sample
from tests.postgres import catalogue
from tests.postgres.helpers import command, sql

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")

# A migration may make these again in another way.
INDEXES = {"ticks", "item_keys", "item_terms", "lesson_keys"}


def as_far_as(known, given):
    """`given`, without the fields that have been added since `known`."""
    if isinstance(known, dict) and isinstance(given, dict):
        return {key: as_far_as(known[key], given[key]) for key in known if key in given}
    if isinstance(known, list) and isinstance(given, list) and len(known) == len(given):
        return list(map(as_far_as, known, given))
    return pytest.approx(given) if isinstance(given, float) else given


def rows(url, skill):
    tables = set(sql(url, f"SELECT tablename FROM pg_tables WHERE schemaname = '{skill}'")) - INDEXES
    with psycopg.connect(url) as connection:
        read = "SELECT to_jsonb(t) FROM {}.{} t ORDER BY to_jsonb(t)::text"
        return {table: connection.execute(read.format(skill, table)).fetchall() for table in tables}


def answers_and_goes_on(memory, stored):
    command("verify", "--skill", memory.skill, "--no-graph")
    with memory._skill.database.transaction(all_users=True) as connection:
        ((successor, reason),) = connection.execute("SELECT successor, successor_reason FROM supersessions")
    (replaced,) = memory.why(successor).replaced
    assert replaced.reason == reason
    given = sample.answers(memory, stored.answers["why"])
    for question, answer in stored.answers.items():
        assert as_far_as(answer, given[question]) == answer, question
    made = [change.lesson for change in memory.dream().changes if change.what == "created"]
    assert [memory.why(id).procedure for id in made] == [["systemctl enable --now chronyd"]]
    assert memory.dream().changes == []
    command("verify", "--skill", memory.skill, "--no-graph")
    assert sample.plain(sample.recalled(memory)) == stored.answers["recalled"]
    assert {id: memory.why(id).state for id in stored.answers["why"]} == {
        id: each["state"] for id, each in stored.answers["why"].items()
    }
    attempt(memory, "later", ["fix"])
    assert procedures(recall(memory, "later"))[0] == ["fix"]
    assert memory.facts("ann").remember("Ann lives in Bergen", key="home", valid_from="2026-01-01").id
    assert memory.forget(user="ann").removed["attempts"] == 1


def test_a_stored_skill_upgrades_and_answers_as_it_did(stored, skill, postgres_url):
    stored.load(skill)
    (row,) = command("upgrade", "--skill", skill, "--json")["skills"]
    assert row["from"] == stored.revision
    answers_and_goes_on(Memory(skill), stored)


def test_a_stored_export_imports_and_answers_as_it_did(stored, skill):
    command("import", stored.export, "--skill", skill)
    answers_and_goes_on(Memory(skill), stored)


def test_an_upgraded_skill_is_shaped_like_a_fresh_one_and_goes_back_unchanged(stored, skill, empty_database):
    # Opening a skill marks its outlines as checked, and other tests open every skill of their database.
    postgres_url = stored.url = empty_database
    skills.create_skill(postgres_url, skill)
    fresh = catalogue.of_skill(postgres_url, skill)
    stored.load(skill)
    shape, content = catalogue.of_skill(postgres_url, skill), rows(postgres_url, skill)
    assert [table for table in content if not content[table]] == []
    for revision in [each for each in schema.revisions() if each >= stored.revision]:
        command("upgrade", "--skill", skill, "--to", revision)
    assert catalogue.of_skill(postgres_url, skill) == fresh
    command("upgrade", "--skill", skill, "--to", stored.revision)
    assert catalogue.of_skill(postgres_url, skill) == shape
    assert rows(postgres_url, skill) == content
    assert sample.plain(sample.recalled(Memory(skill))) == stored.answers["recalled"]
