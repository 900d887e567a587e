import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from forge_memory.postgres import episodes
from tests.client.helpers import attempt


@pytest.mark.filterwarnings("ignore:The graph was not updated")
def test_an_item_forgotten_while_it_is_recorded_fails_neither_call(memory, monkeypatch):
    attempt(memory, "disk", ["df -h"])
    add_attempt, forgetting = episodes.add_attempt, []

    def is_waiting():
        return memory._skill.database.read(
            "SELECT pid FROM pg_locks WHERE NOT granted AND relation = 'items'::regclass"
        )

    def forget_first(connection, row, **more):
        forgetting.append(pool.submit(memory.forget, item="disk"))
        while not (forgetting[0].done() or is_waiting()):
            time.sleep(0.01)
        return add_attempt(connection, row, **more)

    with ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(episodes, "add_attempt", forget_first)
        attempt(memory, "disk", ["du -sh /var"])
    forgetting[0].result()
    assert list(memory.attempts()) == []
