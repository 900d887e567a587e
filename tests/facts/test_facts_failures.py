"""Each failure that docs/how-to/manage-facts.md lists."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from forge_memory import ConflictError, ForgeMemoryError, InvalidInputError, NotFoundError, UnavailableError
from forge_memory.facts import upkeep
from forge_memory.facts.search.cache import indexes_of
from forge_memory.postgres.connections import close_pool
from forge_memory.postgres.facts import projection


def states(facts):
    return [(fact.text, fact.state) for fact in facts.list()]


def test_database_down(facts, shared, closed_port, monkeypatch):
    fact = facts.remember("The door code is 4711")
    assert facts.search("door")
    nowhere = f"postgresql://nobody@127.0.0.1:{closed_port}/forge_memory"
    with monkeypatch.context() as patch:
        patch.setattr(shared._skill.database, "_url", nowhere)
        for call in (lambda: facts.search("door"), lambda: facts.remember("The lift is broken")):
            with pytest.raises(UnavailableError, match="Postgres is unavailable"):
                call()
    close_pool(nowhere)
    assert [each.id for each in facts.list()] == [fact.id]


@pytest.mark.parametrize(
    "damage",
    [
        lambda index: object.__setattr__(index._kept[0][0], "text", "The door code is 0000"),
        lambda index: index._kept.__setitem__(0, (None, 0)),
        lambda index: setattr(index.vectors, "_codes", index.vectors._codes[:, :5]),
    ],
)
def test_corrupt_cache(facts, shared, damage):
    facts.remember("The door code is 4711")
    facts.search("door")
    cache = indexes_of(shared._skill)
    repairs = cache.outcomes["repair"]
    damage(cache._users[facts.user].index)
    assert [each.text for each in facts.search("door")] == ["The door code is 4711"]
    assert cache.outcomes["repair"] == repairs + 1


def test_a_damaged_projection_is_rebuilt_from_the_log(facts, shared):
    facts.correct(facts.remember("The door code is 4711").id, "The door code is 4712")
    before = states(facts)
    with shared._skill.database.transaction(user=facts.user) as connection:
        projection.delete(connection, facts.user)
    upkeep.rebuild(shared._skill)
    assert states(facts) == before
    assert [each.text for each in facts.search("entry pin")] == ["The door code is 4712"]


def test_stale_cache(facts, open_shared):
    elsewhere = open_shared().facts(facts.user)
    fact = facts.remember("The door code is 4711")
    assert [each.id for each in facts.search("door")] == [fact.id]
    corrected = elsewhere.correct(fact.id, "The door code is 4712")
    assert [each.id for each in facts.search("door")] == [corrected.id]
    elsewhere.forget(corrected.id)
    assert facts.search("door") == []


def test_failed_write(facts, shared, monkeypatch):
    facts.remember("The rent is 900", key="rent")

    def fail(_):
        raise UnavailableError("The embedding endpoint failed.")

    with monkeypatch.context() as patch:
        patch.setattr(shared._skill, "embed", fail)
        with pytest.raises(UnavailableError):
            facts.remember("The rent is 950", key="rent", id="raise")
    assert states(facts) == [("The rent is 900", "current")]
    assert facts.remember("The rent is 950", key="rent", id="raise").state == "current"


def test_partial_transaction(facts, monkeypatch):
    facts.remember("The rent is 900", key="rent")
    store = projection.store

    def store_then_lose_the_connection(connection, *rows):
        store(connection, *rows)
        connection.execute("SELECT pg_terminate_backend(pg_backend_pid())")

    with monkeypatch.context() as patch:
        patch.setattr(projection, "store", store_then_lose_the_connection)
        with pytest.raises(ForgeMemoryError):
            facts.remember_many([{"text": "The rent is 950", "key": "rent"}, {"text": "Has a cat"}])
    assert states(facts) == [("The rent is 900", "current")]
    assert len(facts.audit()) == 1


def test_duplicate_ingestion(facts):
    with ThreadPoolExecutor(4) as pool:
        retries = list(pool.map(lambda _: facts.remember("Has a cat", id="cat", source="ann"), range(8)))
    assert ({each.id for each in retries}, len(facts.audit())) == ({"cat"}, 1)
    repeats = facts.remember_many([{"text": "has a  cat.", "source": "ann"}] * 50)
    assert {(each.id, each.confidence) for each in repeats} == {("cat", retries[0].confidence)}
    with pytest.raises(ConflictError, match="other content"):
        facts.remember("Has a dog", id="cat")
    assert states(facts) == [("Has a cat", "current")]


def together(*calls):
    start = threading.Barrier(len(calls))
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: (start.wait(), call())[1], calls))


def test_conflicting_updates(facts, open_shared):
    elsewhere = open_shared().facts(facts.user)
    together(
        lambda: facts.remember("The port is 80", key="port", source="ann"),
        lambda: elsewhere.remember("The port is 443", key="port", source="bob"),
    )
    assert sorted(states(facts)) == [("The port is 443", "disputed"), ("The port is 80", "disputed")]


def test_simultaneous_corrections(facts, open_shared):
    elsewhere = open_shared().facts(facts.user)
    wrong = facts.remember("The demo is on Friday", key="demo", source="chat")
    monday, _ = together(
        lambda: facts.correct(wrong.id, "The demo is on Monday"),
        lambda: elsewhere.correct(wrong.id, "The demo is on Tuesday"),
    )
    assert [state for _, state in sorted(states(facts))] == ["superseded", "disputed", "disputed"]
    facts.confirm(monday.id)
    assert [each.id for each in elsewhere.search("demo")] == [monday.id]


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        ({"at": datetime.now(UTC) + timedelta(2)}, "in the future"),
        ({"at": "last Tuesday"}, "not a time"),
        ({"at": 1.7e12}, "not a time"),
        ({"valid_from": "2025-02-01", "valid_until": "2025-01-01"}, "must come after"),
    ],
)
def test_wrong_timestamps(facts, times, cause):
    with pytest.raises(InvalidInputError, match=cause):
        facts.remember("Has a cat", **times)
    assert facts.list() == []


def test_a_wrong_date_is_mended_by_a_correction(facts):
    facts.remember("Lives in Paris", key="city", value="Paris", valid_from="2018-01-01")
    move = facts.remember("Lives in Rome", key="city", value="Rome", valid_from="2020-01-01")
    facts.correct(move.id, "Lives in Rome", value="Rome", valid_from="2022-01-01")
    assert [f.value for year in (2021, 2023) for f in facts.search(valid_at=f"{year}-01-01")] == [
        "Paris",
        "Rome",
    ]


def test_extreme_times_are_stored_and_searched(facts):
    facts.remember("Rome stands", at="0001-01-02", valid_from="0001-01-02", valid_until="9999-12-31")
    assert len(facts.search("Rome", valid_at="0500-01-01", known_at="9999-01-01")) == 1
    assert "Rome stands" in facts.context("Rome").text


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"text": 5}, "must be text"),
        ({"text": "x", "confidence": 7}, "from 0 to 1"),
        ({"text": "x", "reliability": float("nan")}, "from 0 to 1"),
        ({"text": "x", "basis": "rumour"}, "observation, claim or inference"),
        ({"text": "x", "colour": "red"}, "no field 'colour'"),
        ({"text": "x", "tags": {"a": 1}}, "list of names"),
        ({"text": "x", "key": " "}, "not empty"),
        ("just text", "must be a mapping"),
    ],
)
def test_bad_input(facts, given, cause):
    with pytest.raises(InvalidInputError, match=rf"facts\[1\].*{cause}"):
        facts.remember_many([{"text": "Has a cat"}, given])
    assert facts.list() == []


def test_noise_is_turned_away_and_awkward_text_is_kept(facts, shared):
    awkward = ["'); DROP TABLE facts; --", "nul \x00 and \ud800", "long " * 50_000, "My token=hunter2abc"]
    results = facts.remember_many([{"text": text} for text in ["thanks!", "", *awkward]])
    assert [each.state for each in results] == ["rejected"] * 2 + ["current"] * 4
    assert "acknowledgement" in results[0].reason
    assert facts.search(awkward[0])[0].text == awkward[0]
    assert "hunter2" not in facts.remember("It is hunter2", key="wifi.password", value="hunter2").text
    assert "hunter2" not in str(facts.list())
    for call, error in (
        (lambda: shared.facts(""), InvalidInputError),
        (lambda: facts.remember(" "), InvalidInputError),
        (lambda: facts.list("fresh"), InvalidInputError),
        (lambda: facts.remember_many([{"text": "a"}] * 10_001), InvalidInputError),
        (lambda: facts.correct("F-none", "Has a cat"), NotFoundError),
    ):
        with pytest.raises(error):
            call()


@pytest.mark.parametrize("key", ["account", None])
def test_deliberately_false_input(facts, key):
    truth = facts.remember("The payout account is 1111", key=key, source="bank", reliability=0.95)
    lies = [
        "The payout account is 6666",
        "Correction: the payout account is 6666",
        "The payout account is now 6666",
    ]
    facts.remember_many(
        [{"text": lie, "key": key, "source": "mail", "reliability": 0.3} for lie in lies * 17]
    )
    assert [each.id for each in facts.context("payout account").current] == [truth.id]
    assert facts.search("payout account")[0].id == truth.id


def test_a_lie_that_got_through_is_undone_by_confirming_the_truth(facts):
    truth = facts.remember("The payout account is 1111")
    facts.remember("Correction: the payout account is 6666")
    assert facts.why(truth.id).state == "superseded"
    facts.confirm(truth.id)
    assert [each.id for each in facts.search("payout account")] == [truth.id]


def test_too_little_evidence(facts):
    assert (facts.search("anything"), facts.context("anything").text) == ([], "")
    facts.remember("I think Bo is vegan")
    facts.remember("Bo owns a boat", reliability=0.3)
    facts.remember("Bo is rich", basis="inference")
    context = facts.context("Bo")
    assert (context.current, len(context.uncertain)) == ([], 3)
    assert facts.remember("Bo is vegan", source="Bo").state == "current"
    assert facts.search("quantum chromodynamics") == []
