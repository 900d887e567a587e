"""A request's class is all that the backends, the routes and the checks of rights need of it."""

from contextlib import closing

import pytest

from forge_memory import AccessError, InvalidInputError, Memory
from forge_memory.core import kinds
from forge_memory.core.values import argument
from forge_memory.engine.requests import base
from forge_memory.engine.requests.base import Needs, Request


@pytest.fixture
def count_attempts():
    class CountAttempts(Request[dict[str, int]]):
        """How many attempts a user has."""

        route, needs = ("GET", "/attempts/count"), Needs("reviewer", "count")
        user: str | None = argument(kinds.OPTIONAL_NAME, None)

        def perform(self, skill) -> dict[str, int]:
            query = "SELECT count(*) FROM attempts WHERE user_id = %s"
            return {self.user: skill.database.read(query, [self.user], all_users=True)[0].count}

    yield CountAttempts
    base.REQUESTS.remove(CountAttempts)


def test_it_works_through_every_backend(count_attempts, memory, serve):
    memory.run().item("disk", user="ana").record("df")
    with serve(memory.skill, auto_dream=False) as server:
        remote = {"url": server.url, "token": server.token("reviewer")}
        for options in ({}, remote, {"on_outage": "continue"}, {"on_outage": "continue", **remote}):
            with closing(Memory(memory.skill, **options)) as client:
                assert client._call(count_attempts, user="ana") == {"ana": 1}
                with pytest.raises(InvalidInputError, match="user must be"):
                    client._call(count_attempts, user="")
        assert "/v1/skills/{skill}/attempts/count" in server.app.openapi()["paths"]

        bound = Memory(url=server.url, token=server.token("reviewer", user="bo"))
        assert bound._call(count_attempts) == {"bo": 0}
        with pytest.raises(AccessError, match="reaches no other"):
            bound._call(count_attempts, user="ana")
        with pytest.raises(AccessError, match="may not count"):
            Memory(url=server.url, token=server.token())._call(count_attempts)


@pytest.mark.parametrize("context", ["reader", "written_at", "row", "start", "handle"])
def test_a_caller_cannot_set_a_requests_context(context, shared_server, operator):
    body = {"run": "r", "item": {"id": "i"}, "actions": [], context: None}
    answer = shared_server.client().post(f"/v1/skills/{operator.skill}/attempts", json=body)
    assert answer.status_code == 422
    with pytest.raises(InvalidInputError, match="has no field"):
        operator.facts().remember("The car is red", **{context: None})


def test_a_subclass_of_the_client_can_speak_to_a_server(shared_server):
    class Ours(Memory):
        def advice(self, task):
            return self.recall(task).text

    assert (
        Ours(url=shared_server.url, token=shared_server.token(), on_outage="continue").advice("zebra") == ""
    )
