"""The server dreams by itself."""

import threading

import pytest

from forge_memory import Memory
from forge_memory.client.memory import BaseMemory
from forge_memory.postgres.skills import drop_skill
from forge_memory.server.dreamer import Dreamer

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")


def test_runs_end_without_waiting_for_the_dream_and_share_the_next(serve, operator, monkeypatch):
    started, go_on, dreams, dream = threading.Event(), threading.Event(), [], Memory.dream

    def held_up(memory):
        dreams.append(dream(memory))
        started.set()
        assert go_on.wait(60)
        return dreams[-1]

    monkeypatch.setattr(BaseMemory, "dream", held_up)
    with serve(operator.skill) as server, Memory(url=server.url, token=server.token()) as remote:
        for number in range(4):
            with remote.run() as run:
                run.item(number).record(f"fix{number}", True)
            assert started.wait(60)
        assert len(dreams) == 1
        go_on.set()
        assert server.service.dreamer.wait(60)
    assert [each.attempts for each in dreams] == [1, 3]


def test_a_failed_dream_is_logged_and_the_next_still_runs(new_skill, postgres_url, caplog):
    dreamer, gone = Dreamer(), new_skill()
    drop_skill(postgres_url, gone.skill)
    dreamer.request(gone)
    assert dreamer.wait(60)
    assert f"dream.failed skill={gone.skill} error=NotFoundError" in caplog.text
    again = Memory(gone.skill)
    again.run().item("a").record("fix", True)
    dreamer.request(again)
    assert dreamer.wait(60)
    assert again.dream().attempts == 0


def test_a_delayed_request_dreams_too(operator, monkeypatch):
    dreamt, dream = threading.Event(), Memory.dream
    monkeypatch.setattr(BaseMemory, "dream", lambda memory: (dream(memory), dreamt.set())[0])
    operator.run().item("late").record("fix late", True)
    Dreamer(delay=0).request_later(operator)
    assert dreamt.wait(60)
    assert dream(operator).attempts == 0
