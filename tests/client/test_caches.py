import functools
import gc

import pytest

from tests.client.helpers import attempt, recall

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")

MARKER = "zanzibarquux"


def memos_that_hold_the_marker():
    """Of every memo in the process, wherever its module lies."""
    kind = type(functools.cache(len))
    memos = (each for each in gc.get_objects() if type(each) is kind)
    return sorted(
        memo.__qualname__
        for memo in memos
        if getattr(memo, "__module__", "").startswith(("dream", "forge_memory"))
        and any(MARKER in repr(held) for held in gc.get_referents(memo) if isinstance(held, tuple | str))
    )


def test_forgetting_an_item_clears_every_memo_of_its_text(memory):
    attempt(memory, f"start {MARKER}", [f"systemctl start {MARKER}"])
    memory.dream()
    recall(memory, f"start {MARKER}")
    assert len(memos_that_hold_the_marker()) > 5
    memory.forget(item=f"start {MARKER}")
    assert memos_that_hold_the_marker() == []


@pytest.mark.parametrize("by", ["fact", "user"])
def test_forgetting_a_fact_clears_every_memo_of_its_text(memory, by):
    facts = memory.facts("ana")
    fact = facts.remember(f"Ana lives in {MARKER}")
    facts.search(MARKER)
    assert memos_that_hold_the_marker()
    facts.forget(fact.id) if by == "fact" else memory.forget(user="ana")
    assert memos_that_hold_the_marker() == []
