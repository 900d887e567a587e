"""The store under the real LangGraph, and against LangGraph's own store."""

import asyncio
import random
import secrets
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from typing import TypedDict

import pytest
from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

from forge_memory import InvalidInputError, Memory
from forge_memory.admin.masking import mask_stored
from forge_memory.core.masking import earlier_masks
from forge_memory.integrations import langgraph
from forge_memory.integrations.langgraph import FactStore


@pytest.fixture
def user():
    return f"user-{secrets.token_hex(4)}"


@pytest.fixture
def store(shared, user):
    return FactStore(shared, user=user)


class Turn(TypedDict):
    said: str
    recalled: list[str]


def test_a_graph_recalls_by_meaning_in_a_later_run(store, open_shared, user):
    def converse(state: Turn, *, store: BaseStore):
        found = store.search(("memories",), query=state["said"], limit=1)
        store.put(("memories",), secrets.token_hex(4), {"text": state["said"]})
        return {"recalled": [item.value["text"] for item in found]}

    builder = StateGraph(Turn).add_node(converse).add_edge(START, "converse")
    for said in ("I love pizza and pasta", "My car is a Volvo"):
        builder.compile(store=store).invoke({"said": said})
    later = builder.compile(store=FactStore(open_shared(), user=user))
    assert asyncio.run(later.ainvoke({"said": "Italian food"}))["recalled"] == ["I love pizza and pasta"]


def test_it_answers_as_langgraphs_own_store_does(store, shared, user):
    reference, choose = InMemoryStore(), random.Random(7).choice
    namespaces = [("a",), ("A",), ("a", "b"), ("a", "b", "é"), ("ab", "b")]
    # Wordings that facts read as hedges, corrections, denials or noise.
    texts = ["tea", "Tea", "maybe coffee", "I meant milk", "not tea", "no longer tea", "thanks", "", 'a\n"b"']
    values = [{}, *({"text": text, "n": n, "deep": {"list": [n, None]}} for n, text in enumerate(texts))]

    def listed(items):
        return sorted((item.namespace, item.key, str(item.value)) for item in items)

    for _ in range(100):
        namespace, key, value = choose(namespaces), choose(["k", "password"]), choose([*values, None, None])
        for each in (store, reference):
            each.delete(namespace, key) if value is None else each.put(namespace, key, value)
        assert getattr(store.get(namespace, key), "value", None) == value
        assert len(shared.facts(user).search(limit=99)) == len(reference.search((), limit=99))
    for prefix in [(), *namespaces]:
        for filter in (None, {"text": "tea"}, {"n": {"$ne": 2}}, {"deep": {"list": [3, None]}}):
            ours, theirs = (each.search(prefix, filter=filter, limit=99) for each in (store, reference))
            assert listed(ours) == listed(theirs)
    for each in (store, reference):
        for namespace in namespaces:
            each.put(namespace, "k", {})
    for options in (
        {},
        {"prefix": ("a", "*")},
        {"suffix": ("b",)},
        {"max_depth": 1},
        {"offset": 1, "limit": 2},
    ):
        assert store.list_namespaces(**options) == reference.list_namespaces(**options)


def test_filters_pages_and_unindexed_items(store):
    for n in range(4):
        store.put(("n",), str(n), {"n": n})
    store.put(("n",), "hidden", {"text": "walrus"}, index=False)
    assert [item.key for item in store.search(("n",), filter={"n": {"$gte": 1}}, offset=1, limit=5)] == [
        "2",
        "1",
    ]
    assert {item.key: item.score for item in store.search(("n",), query="walrus")}["hidden"] is None


def test_overwriting_keeps_history_and_deleting_erases_it(store, shared, user):
    facts = shared.facts(user)
    for city in ("Oslo", "Rome"):
        store.put(("profile",), "home", {"city": city})
    assert [fact.state for fact in facts.list()] == ["historical", "uncertain"]
    facts.correct(facts.list()[1].id, "Home is Milan")
    assert store.get(("profile",), "home").value == {"text": "Home is Milan"}
    store.put(("profile",), "home", {"city": "Turin"})
    assert [item.value for item in store.search(("profile",), query="Milan")] == [{"city": "Turin"}]
    store.delete(("profile",), "home")
    assert facts.list() == []


def test_writers_at_once_leave_one_item(store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: store.put(("n",), "k", {"text": f"{'maybe ' * (n % 2)}{n}"}), range(12)))
    assert [item.value for item in store.search(("n",))] == [store.get(("n",), "k").value]


def test_through_a_server(server):
    store = FactStore(Memory(url=server.url, token=server.token(user="ana")))
    for text in ("tea", "maybe coffee", "tea", "maybe milk"):
        store.put(("drinks",), "usual", {"text": text})
        assert [item.value for item in store.search(("drinks",), filter={"text": {"$ne": 0}})] == [
            {"text": text}
        ]
    store.delete(("drinks",), "usual")
    assert store.list_namespaces() == []


@pytest.mark.filterwarnings("ignore:The graph was not updated")
def test_the_namespace_can_name_the_user(shared, user):
    store = FactStore(shared, user_at=1)
    store.put(("memories", user), "k", {"text": "mine"})
    assert store.list_namespaces(prefix=("memories", user)) == [("memories", user)]
    with pytest.raises(InvalidInputError, match="names no user"):
        store.search(("memories",))
    shared.forget(user=user)
    assert store.get(("memories", user), "k") is None


def test_secrets_are_masked_and_what_would_be_damaged_is_refused(store):
    store.put(("n",), "k", {"password": "hunter22", "note": "token=abc123def"})
    for value, cause in (({"text": "x" * 20_000}, "Split it"), ({"on": date(2026, 1, 1)}, "must be JSON")):
        with pytest.raises(InvalidInputError, match=cause):
            store.put(("n",), "k", value)
    assert store.get(("n",), "k").value == {"password": "[MASKED]", "note": "token=[MASKED]"}


def test_pages_filters_and_odd_keys_beside_langgraphs_own_store(store):
    """Scores differ, so it compares which items each part of the answer holds."""
    reference = InMemoryStore(index={"dims": 2, "embed": lambda texts: [[1, len(t)] for t in texts]})
    chance, unindexed = random.Random(11), set()
    keys = [*map(str, range(24)), "token=abcdef123456", "token=abcdef654321", 'password: "x', " a", "a", "A"]
    for key in [*keys, *chance.choices(keys, k=20)]:
        index = False if keys.index(key) % 3 == 1 else None
        unindexed.update([key] * (index is False))
        text = "walrus" if index is False else chance.choice(["a walrus sleeps on ice", "tax forms", "rain"])
        n = chance.choice([5, 45, 45.5, 46, "45", "46", "100"])
        value = None if chance.random() < 0.1 else {"text": text, "n": n, "$ref": [[n]]}
        for each in (store, reference):
            each.delete(("n",), key) if value is None else each.put(("n",), key, value, index=index)
        assert getattr(store.get(("n",), key), "value", None) == value
    comparisons = [{"n": {name: n}} for name in ("$gt", "$gte", "$lt", "$lte", "$eq") for n in (45, "45")]
    for filter in (None, {"$ref": ((46,),)}, {"$ref": [[{"$gt": 9}]]}, *comparisons):
        for query in (None, "walrus"):
            theirs = reference.search(("n",), query=query, filter=filter, limit=99)
            ours = [
                item
                for offset in range(0, len(theirs) + 7, 7)
                for item in store.search(("n",), query=query, filter=filter, offset=offset, limit=7)
            ]
            assert len(ours) == len(theirs)
            assert {item.key: item.value for item in ours} == {item.key: item.value for item in theirs}
            if query:
                assert [item.key in unindexed for item in ours] == [item.key in unindexed for item in theirs]
    assert store.search(("n",), query="walrus", limit=1)[0].value["text"] == "a walrus sleeps on ice"


def test_an_item_keeps_the_time_of_its_first_put_until_it_is_deleted(store):
    seen = []
    for text in ("tea", "milk", "milk", "tea"):
        store.put(("n",), "k", {"text": text})
        seen.append(store.get(("n",), "k"))
    assert {item.created_at for item in [*seen, *store.search(("n",))]} == {seen[0].created_at}
    assert seen[0].updated_at < seen[1].updated_at < seen[3].updated_at
    store.delete(("n",), "k")
    store.put(("n",), "k", {"text": "tea"})
    assert store.get(("n",), "k").created_at > seen[3].updated_at


def test_an_item_whose_key_was_masked_is_found_replaced_and_erased(store, shared, user, monkeypatch):
    key = "token=abcdef123456"
    with monkeypatch.context() as patch:
        patch.setattr(langgraph, "mask", lambda text: text)
        store.put(("n",), key, {"text": "walrus"})
    assert store.get(("n",), key).value == {"text": "walrus"}
    store.put(("n",), key, {"text": "seal"})
    assert [item.value for item in store.search(("n",), query="walrus")] == [{"text": "seal"}]
    store.delete(("n",), key)
    assert shared.facts(user).list() == []


def test_masking_what_is_stored_leaves_each_item_at_its_last_version(memory, monkeypatch):
    store, addresses = FactStore(memory), [(("auth",), "settings"), (("notes",), "day")]
    with earlier_masks(), monkeypatch.context() as patch:
        patch.setattr(langgraph, "names_a_secret", lambda _: False)  # As the first release chose its keys.
        for address in addresses:
            for n in range(3):
                store.put(*address, {"n": n, "run": "SECRET_KEY_BASE=Zq7vN2xK9mTb4w up"})
    mask_stored(memory._skill)
    for address in addresses:
        assert store.get(*address).value == {"n": 2, "run": "SECRET_KEY_BASE=[MASKED] up"}
