"""The real cross-encoder, behind FORGE_MEMORY_RERANK."""

import secrets
from datetime import UTC, datetime

import pytest

from forge_memory import InvalidInputError, Memory, UnavailableError
from forge_memory.core.settings import Settings
from forge_memory.stack.models.downloads import RERANKER

QUESTION = "How long does the nightly backup take?"
ANSWER = "The nightly backup finishes in about forty minutes."
ECHO = "Dana asked how long the nightly backup would take."


@pytest.fixture(scope="module")
def reranking(open_shared):
    try:
        RERANKER.fetch(Settings.from_environment().home)
    except UnavailableError as error:
        pytest.skip(f"needs {RERANKER.repository}: {error}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FORGE_MEMORY_RERANK", "1")
        return open_shared()


@pytest.fixture
def both(shared, reranking):
    user = secrets.token_hex(4)
    return shared.facts(user), reranking.facts(user)


def texts(found):
    return [fact.text for fact in found]


def test_an_answer_overtakes_an_echo_of_the_question_in_search_context_and_the_past(both):
    plain, reranked = both
    plain.remember_many({"text": text} for text in (ECHO, ANSWER, "The office plants are watered weekly."))
    then = datetime.now(UTC)
    plain.remember(ANSWER, source="the log")
    assert texts(plain.search(QUESTION, limit=1, known_at=then)) == [ECHO]
    assert texts(reranked.search(QUESTION, limit=1, known_at=then)) == [ANSWER]
    assert texts(reranked.search(QUESTION)) == [ANSWER, ECHO]
    assert texts(reranked.context(QUESTION).current)[0] == ANSWER


def test_evidence_still_orders_rivals_and_a_dispute_stays_whole(both):
    plain, reranked = both
    plain.remember(ANSWER, key="backup.time", value="40", source="wiki", confidence=0.8)
    plain.remember("Backups: 2 h.", key="backup.time", value="120", source="chat", confidence=0.85)
    assert texts(reranked.search(QUESTION)) == texts(plain.search(QUESTION)) == ["Backups: 2 h.", ANSWER]
    assert len(reranked.context(QUESTION).disputed) == 2


def test_it_only_reorders_whatever_the_limit_or_the_query(both):
    plain, reranked = both
    assert reranked.search(QUESTION) == []
    plain.remember_many({"text": f"The backup of host {n} goes to tape {n * 7}."} for n in range(30))
    for query in (QUESTION, "", "backup " * 2000):
        found = reranked.search(query, limit=40)
        assert sorted(texts(found)) == sorted(texts(plain.search(query, limit=40))) and len(found) == 30
    assert reranked.search(QUESTION, limit=0) == []


def test_a_setting_that_is_no_switch_is_refused(monkeypatch):
    monkeypatch.setenv("FORGE_MEMORY_RERANK", "bge-large")
    with pytest.raises(InvalidInputError, match="FORGE_MEMORY_RERANK must be 1 or 0"):
        Memory("unused")
