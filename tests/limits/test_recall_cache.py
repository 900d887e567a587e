import multiprocessing

import pytest

from forge_memory.core import recall_cache
from forge_memory.core.lru import SharedLru


def test_a_full_cache_drops_only_what_was_used_longest_ago(monkeypatch):
    monkeypatch.setattr(recall_cache, "_entries", SharedLru(2))
    cache, reads = recall_cache.Versioned(), []

    def read(ids):
        reads.extend(sorted(ids))
        return {id: id.upper() for id in ids}

    for id in "abacab":
        assert cache.get({id: 1}, read) == [id.upper()]
    assert reads == list("abcb")
    assert cache.get(dict.fromkeys("abc", 2), read) == list("ABC")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_does_not_wait_for_a_lock_that_its_parent_held():
    cache = recall_cache.Versioned()
    child = multiprocessing.get_context("fork").Process(target=cache.get, args=({"a": 1}, dict.fromkeys))
    with recall_cache._entries._held[0]:
        child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0
