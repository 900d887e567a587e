"""Upkeep, retention, erasure and sharing."""

import secrets
from dataclasses import replace

import pytest
from click.testing import CliRunner

from forge_memory import InvalidInputError, Memory, NotFoundError
from forge_memory.cli.main import cli
from forge_memory.facts import upkeep
from forge_memory.postgres.connections import connect
from forge_memory.postgres.skills import create_skill, drop_skill, skill_url
from tests.postgres.helpers import downgrade_skill

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")


def everything_stored(memory):
    with memory._skill.database.transaction(all_users=True) as connection:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = %s", [memory.skill])
        return str(
            [
                connection.execute(f'SELECT t::text FROM "{name}" t').fetchall()
                for (name,) in tables.fetchall()
            ]
        )


def embedded(memory, facts):
    with memory._skill.database.transaction(user=facts.user) as connection:
        return {id for (id,) in connection.execute("SELECT id FROM facts WHERE embedding IS NOT NULL")}


def test_a_dream_archives_what_is_over_and_keeps_chains_whole(facts, shared, ago):
    facts.remember_many(
        [
            {"id": "job1", "text": "Works at Acme", "key": "job", "at": ago(5000)},
            {"id": "job2", "text": "Works at Globex", "key": "job", "at": ago(50)},
            {"id": "fee1", "text": "The fee is 5", "key": "fee", "at": ago(3000)},
            {"id": "fee2", "text": "The fee is 6", "key": "fee", "at": ago(2000)},
            {"id": "pass", "text": "Has a ski pass", "at": ago(90), "valid_until": ago(1)},
            {"id": "name", "text": "Her name is Ada", "at": ago(5000)},
            {"id": "vital", "text": "The toll costs 3", "at": ago(3000), "importance": 0.9},
        ]
    )
    shared.dream(dry_run=True)
    assert (facts.list("archived"), upkeep.tend(shared._skill, dry_run=True).archived) == ([], 3)
    shared.dream()
    assert [each.id for each in facts.list("archived")] == ["fee1", "fee2", "pass"]
    assert upkeep.tend(shared._skill).archived == 0
    assert embedded(shared, facts) == {"job2", "name", "vital"}
    assert [each.id for each in facts.search("skiing ticket", valid_at=ago(30), limit=1)] == ["pass"]
    assert "fee2" in [each.id for each in facts.context("fee").historical]


def test_a_superseded_fact_loses_its_vector_and_is_still_found_by_meaning(facts, shared):
    dog = facts.remember("Has a golden retriever", key="pet")
    cat = facts.correct(dog.id, "Has a tabby cat")
    assert embedded(shared, facts) == {cat.id}
    assert facts.search("puppy dog", history=True)[0].id == dog.id


def test_retention_erases_only_what_a_rule_names(memory, ago):
    facts = memory.facts("u1")
    for city, days in (("Paris", 900), ("Oslo", 500), ("Rome", 10)):
        facts.remember(f"Lives in {city}", id=city, key="city", at=ago(days))
    upkeep.set_retention(memory._skill, "historical", 365, "price")
    assert upkeep.tend(memory._skill).erased == 0
    upkeep.set_retention(memory._skill, "historical", 365)
    memory.dream()
    assert [(each.id, each.state) for each in facts.list()] == [("Oslo", "historical"), ("Rome", "current")]
    assert "Paris" not in everything_stored(memory)
    assert (facts.why("Paris").state, facts.audit()[0].action) == ("forgotten", "retention")


def test_forgetting_a_fact_leaves_no_trace_and_revives_nothing(facts, shared):
    secret = facts.remember("The zanzibar trip is on Friday")
    facts.remember("the zanzibar trip is on Friday.", source="mail")
    fragment = facts.remember("Sorry, I meant Thursday")
    assert facts.forget(secret.id, dry_run=True).removed == {"facts": 1, "fact_entries": 2}
    assert "zanzibar" in everything_stored(shared)
    facts.forget(secret.id)
    assert "zanzibar" not in everything_stored(shared)
    assert [each.id for each in facts.list()] == [fragment.id]
    assert (facts.why(secret.id).state, facts.forget(secret.id).removed["facts"]) == ("forgotten", 0)

    old = facts.remember("Lives in Paris", key="city")
    facts.forget(facts.remember("Lives in Rome", key="city").id)
    assert facts.why(old.id).state == "historical"


def test_forgetting_a_user_takes_their_facts_in_the_same_receipt(shared, open_shared):
    gone, stays, elsewhere = shared.facts("quillon"), shared.facts("stays"), open_shared().facts("quillon")
    fact = gone.remember("Collects xylophones", entities=["Xylo"])
    gone.forget(gone.remember("Has a cat").id)
    stays.remember("Has a dog")
    with shared.run() as run:
        run.item("task", user="quillon").record(["ls"], passed=True)
    assert elsewhere.search("xylophones")
    assert shared.forget(user="quillon", dry_run=True).removed["facts"] == len(gone.list()) == 1
    removed = shared.forget(user="quillon").removed
    assert (removed["facts"], removed["attempts"]) == (1, 1)
    assert not any(word in everything_stored(shared).lower() for word in ("quillon", "xylo"))
    assert (elsewhere.search("xylophones"), gone.why(fact.id).state, len(stays.list())) == (
        [],
        "forgotten",
        1,
    )


@pytest.fixture
def reader(memory, postgres_url, monkeypatch):
    """Another skill, with only its own credential."""
    name = f"test_{secrets.token_hex(6)}"
    create_skill(postgres_url, name)
    with monkeypatch.context() as patch:
        patch.setenv("FORGE_MEMORY_POSTGRES_URL", skill_url(postgres_url, name))
        opened = Memory(name)
    yield opened
    drop_skill(postgres_url, name)


def test_only_what_is_published_crosses_and_only_when_asked_for(memory, reader):
    def offered(query=""):
        return [each.id for each in reader.published(query, skills=[memory.skill])]

    lesson = memory.teach("Rebuild the package database", ["rpm --rebuilddb"])
    fact = memory.facts().remember("The mirror is in Hull")
    private = memory.facts("u1").remember("Lives in Hull")
    with memory.run() as run:
        attempt = run.item("task").record(["ls"], passed=True)
    assert offered() == []
    for id in (private.id, attempt.id):
        with pytest.raises(NotFoundError, match="never published"):
            memory.publish(id)
    memory.publish(lesson.id)
    memory.publish(fact.id)
    assert (offered(), offered("rebuilddb")) == ([fact.id, lesson.id], [lesson.id])
    assert reader.recall("Rebuild the package database").lessons == reader.facts().search("mirror") == []
    assert reader.facts().audit()[0].action == "read published"
    with pytest.raises(NotFoundError):
        reader.withdraw(fact.id)

    memory.withdraw(fact.id)
    assert offered() == [lesson.id]
    memory.publish(fact.id)
    corrected = memory.facts().correct(fact.id, "The mirror is in York")
    memory.retire(lesson.id)
    assert offered() == []
    with pytest.raises(InvalidInputError, match="superseded"):
        memory.publish(fact.id)
    memory.publish(corrected.id)
    memory.facts().forget(corrected.id)
    memory.forget(lesson=lesson.id)
    assert not any(word in everything_stored(memory) for word in ("York", "rebuilddb"))


def test_the_migration_goes_down_and_up(memory, postgres_url):
    memory.facts("u1").remember("Has a cat")
    downgrade_skill(postgres_url, memory.skill, "0001")
    with connect(postgres_url) as connection:
        left = "SELECT tablename FROM pg_tables WHERE schemaname = %s AND tablename ~ '^(fact|publi)'"
        assert connection.execute(left, [memory.skill]).fetchall() == []
    assert Memory(memory.skill).facts("u1").remember("Has a dog").state == "current"


def test_an_export_restores_facts_with_their_history(memory, postgres_url, tmp_path):
    def run(*arguments):
        assert CliRunner().invoke(cli, arguments, catch_exceptions=False).exit_code == 0

    def seen(opened):
        facts = opened.facts("u1")
        found = [*facts.list(), *facts.search("feline", history=True)]
        offered = opened.published(skills=[opened.skill])
        return (
            [replace(each, decay=0, score=0) for each in found],
            facts.audit(),
            facts.why("gone").state,
            [each.text for each in offered],
            upkeep.retention_rules(opened._skill),
        )

    facts = memory.facts("u1")
    facts.correct(facts.remember("Has a dog", key="pet", tags=["家"]).id, "Has a cat")
    facts.forget(facts.remember("Has a boat", id="gone").id)
    memory.facts("u1", gate=True).remember("Has a horse")
    memory.publish(memory.facts().remember("The mirror is in Hull").id)
    upkeep.set_retention(memory._skill, "rejected", 30)
    copy, path = f"test_{secrets.token_hex(6)}", str(tmp_path / "skill.jsonl")
    try:
        run("export", path, "--skill", memory.skill)
        run("import", path, "--skill", copy)
        assert seen(Memory(copy)) == seen(memory)
        assert Memory(copy).facts("u1").remember("Has a fox", key="pet").supersedes
    finally:
        drop_skill(postgres_url, copy, missing_ok=True)
