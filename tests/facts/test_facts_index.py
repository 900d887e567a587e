"""The index in process, and the packed rows that it is loaded from."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forge_memory.facts import upkeep
from forge_memory.facts.reading import on_view
from forge_memory.facts.search import cache, postings, ranking
from forge_memory.facts.search.cache import indexes_of
from forge_memory.facts.search.packing import quantized
from forge_memory.facts.search.vectors import VectorTable

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def ranked(facts, query, **options):
    return [(fact.id, fact.score) for fact in facts.search(query, **options)]


def sql(memory, facts, statement):
    with memory._skill.database.transaction(user=facts.user) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@quick
@given(st.lists(st.tuples(st.integers(0, 9), st.sets(st.integers(0, 5))), max_size=30))
def test_postings_agree_with_a_dictionary_through_merges_and_removals(steps):
    held, model = postings.Postings(), {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(postings, "_MOST_UNSORTED", 5)
        for slot, keys in steps:
            held.remove(np.array([slot]))
            held.add(np.array([*keys], "u8"), np.full(len(keys), slot), np.full(len(keys), slot + 1, "u1"))
            model[slot] = keys
    for key in range(6):
        expected = [(slot, slot + 1) for slot in sorted(model) if key in model[slot]]
        assert sorted(zip(*held.find(key), strict=True)) == expected


@pytest.mark.parametrize("share", [1, 0.3, 0.001, 0])
@pytest.mark.parametrize("distinct", [3, 10**9])
def test_the_best_of_many_are_the_very_best(share, distinct):
    chance = np.random.default_rng(0)
    scores, among = chance.integers(0, distinct, 40_000).astype("f4"), chance.random(40_000) < share
    places = ranking.best(scores, among, 500)
    assert among[places].all()
    assert sorted(scores[places]) == sorted(scores[among])[-500:]


def test_guesses_keep_the_nearest_among_alike_vectors_and_follow_later_writes():
    chance = np.random.default_rng(0)
    vectors = chance.standard_normal((4_000, 24)) @ chance.standard_normal((24, 384))
    vectors = (vectors + 10 * chance.standard_normal(384)).astype("f4")
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    table = VectorTable()
    for slots in (np.arange(3_700), np.arange(3_700, 4_000)):
        table.put(slots, *zip(*map(quantized, vectors[slots]), strict=True))
        table.guesses(vectors[0])
    for query in vectors[-5:]:
        cosines = vectors @ query
        assert np.abs(table.cosines(np.arange(4_000), query) - cosines).max() < 0.003
        assert {*np.argsort(-cosines)[:10]} <= {*np.argsort(-table.guesses(query))[:400]}


def test_an_index_that_followed_each_write_answers_as_one_loaded_afresh(facts, open_shared):
    follower = open_shared().facts(facts.user)
    for text, fields in [
        ("I think the boiler is in the attic", {"key": "boiler", "value": "attic"}),
        ("The plumber comes on Friday", {}),
        ("The boiler stands in the attic", {"key": "boiler", "value": "attic", "tags": ["heating"]}),
        ("Sorry, I meant Monday", {}),
        ("The radiators need bleeding", {"tags": ["heating"]}),
    ]:
        facts.remember(text, session="call", **fields)
        facts.search("boiler"), follower.search("boiler")
    fresh = open_shared().facts(facts.user)
    for query, options in [("I think", {}), ("boiler", {"tag": "Heating"}), ("plumber", {"history": True})]:
        assert (
            ranked(facts, query, **options)
            == ranked(follower, query, **options)
            == ranked(fresh, query, **options)
        )
    assert len(fresh.search(tag="heating")) == 2


def test_a_reply_is_found_through_what_it_replies_to(facts, shared):
    turns = ["Ana: Tell me which instrument you play", "Bo: The one in the hall", "Bo: I play cards"]
    turns += [f"Bo: The {thing} was late" for thing in ("bus", "post", "soup", "train", "baker", "ferry")]
    plain, scores = shared.facts(f"{facts.user}-plain"), []
    for handle in (facts, plain):
        sessions = ["lesson"] * 2 + ["other"] * 7 if handle is facts else [None] * 9
        handle.remember_many({"text": t, "id": t, "session": s} for t, s in zip(turns, sessions, strict=True))
        found = dict(ranked(handle, "Which instrument does Bo play?"))
        scores.append(found[turns[1]] - found[turns[-1]])
    assert scores[0] > scores[1] + 0.5


def test_rows_that_were_never_packed_are_searched_and_then_packed(facts, shared, open_shared, monkeypatch):
    facts.remember_many([{"text": "The door code is 4711"}, {"text": "Has a golden retriever"}])
    expected = ranked(facts, "puppy")
    sql(shared, facts, "UPDATE facts SET packed = NULL, due = DEFAULT")
    assert ranked(open_shared().facts(facts.user), "puppy") == expected != []
    with monkeypatch.context() as patch:
        patch.setattr(shared._skill, "embed", lambda texts: pytest.fail("It embedded.") if texts else [])
        upkeep.repack(shared._skill)
    assert sql(shared, facts, "SELECT id FROM facts WHERE packed IS NULL OR due = 0") == []
    assert ranked(open_shared().facts(facts.user), "puppy") == expected


def test_a_writer_that_knows_nothing_of_packing_leaves_no_stale_bytes(facts, shared, open_shared):
    facts.remember("The door code is 4711")
    sql(shared, facts, "UPDATE facts SET body = replace(body::text, 'door', 'gate')::json")
    assert sql(shared, facts, "SELECT packed, due FROM facts") == [(None, 0)]
    index = on_view(open_shared()._skill, facts.user, lambda view: view.index)
    assert ranking.by_words(index, "door")[0] == 0 < ranking.by_words(index, "gate")[0]


def test_the_cache_keeps_to_its_bytes_and_dropped_users_load_again(open_shared, monkeypatch):
    memory = open_shared()
    held, handles = indexes_of(memory._skill), [memory.facts(f"tenant-{number}") for number in range(4)]
    for each in handles:
        each.remember(f"The locker belongs to {each.user}")
    monkeypatch.setattr(cache, "MOST_BYTES", held._size // 2 + 100)
    for each in handles * 2:
        assert [fact.text for fact in each.search("locker")] == [f"The locker belongs to {each.user}"]
    assert list(held._users) == ["tenant-2", "tenant-3"]
    assert held._size == sum(each.index.size for each in held._users.values())
