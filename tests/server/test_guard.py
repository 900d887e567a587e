"""Host, Origin, size and rate."""

import pytest

from forge_memory import InvalidInputError, Memory, UnavailableError
from forge_memory.client.backends import wire
from forge_memory.server.config import origin_of

EXTENSION = "chrome-extension://abcdefghijklmnopabcdefghijklmnop"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "memory.example"}, 403),
        ({"Host": "localhost.memory.example"}, 403),
        ({"Origin": "https://memory.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": EXTENSION}, 200),
    ],
)
def test_host_and_origin(shared_server, headers, status):
    assert shared_server.client().get("/v1/me", headers=headers).status_code == status


def test_an_extension_gets_in_with_a_token_and_never_with_the_cookie(shared_server):
    browser = shared_server.anonymous()
    browser.get(shared_server.link())
    asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    preflight = browser.options("/v1/me", headers={"Origin": EXTENSION, **asked})
    assert preflight.headers["access-control-allow-origin"] == EXTENSION
    assert browser.get("/v1/me", headers={"Origin": shared_server.url}).status_code == 200
    assert browser.get("/v1/me", headers={"Origin": EXTENSION}).status_code == 403
    assert (
        browser.get("/v1/me", headers={"Origin": EXTENSION, "Authorization": "Bearer x"}).status_code == 401
    )


def test_behind_a_tls_proxy(serve, operator):
    with serve(operator.skill, public_url="https://Memory.Example:443/") as server:
        origin = {"Origin": "https://memory.example"}
        for host in ("memory.example", "127.0.0.1"):
            assert server.client().get("/v1/me", headers={"Host": host, **origin}).status_code == 200
        assert "Secure" in server.anonymous().get(server.link()).headers["set-cookie"]


@pytest.mark.parametrize("url", ["memory.example", "https://memory.example/path", "http://a:b", "ftp://a"])
def test_a_public_url_is_an_origin(url):
    with pytest.raises(InvalidInputError, match="with no path"):
        origin_of(url)


def test_a_number_too_large_for_a_float_is_bad_input(shared_server):
    answer = shared_server.client().post(f"/v1/skills/{shared_server.skill}/runs", json={"holdout": 10**400})
    assert (answer.status_code, answer.json()["error"]) == (422, "invalid_input")


def test_a_body_is_capped_whether_or_not_it_states_its_length(serve, operator):
    body = b'{"query": "%s"}' % (b"x" * 2**20)
    json = {"Content-Type": "application/json"}
    with serve(operator.skill, max_body_mb=1) as server:
        path = f"/v1/skills/{server.skill}/recall"
        for content in (body, iter([body[:9], body[9:]])):
            answer = server.client().post(path, content=content, headers=json)
            assert (answer.status_code, "1 MB" in answer.json()["message"]) == (413, True)
        assert server.client().post("/mcp", content=iter([body]), headers=json).status_code == 413
        assert server.anonymous().post("/sign-in", data={"token": "x" * 20_000}).status_code == 401
        # The client sends only the ends of a long output, which are all that would be kept.
        with Memory(url=server.url, token=server.token()) as remote:
            attempt = remote.run().item("long").record("make", False, output="start " + "x " * 2**21 + "end")
        (stored,) = operator.attempts(item="long")
        assert (stored.id, stored.output[:5], stored.output[-3:]) == (attempt.id, "start", "end")
        assert "[CUT]" in stored.output


def test_the_rate_is_capped_for_each_token_and_for_strangers(serve, operator):
    with serve(operator.skill, requests_per_minute=3, anonymous_requests_per_minute=2) as server:
        busy, stranger = server.client(), server.anonymous()
        assert [stranger.get("/v1/me").status_code for _ in range(3)] == [401, 401, 429]
        answers = [busy.get("/v1/me") for _ in range(4)]
        assert [each.status_code for each in answers] == [200, 200, 200, 429]
        assert 1 <= int(answers[-1].headers["retry-after"]) <= 60
        assert server.client().get("/v1/me").status_code == 200


def test_the_client_waits_as_it_is_told_and_then_gives_up(serve, operator, monkeypatch):
    waits = []
    with serve(operator.skill, requests_per_minute=1) as server:
        remote = Memory(operator.skill, url=server.url, token=server.token())
        monkeypatch.setattr(wire, "sleep", waits.append)
        with pytest.raises(UnavailableError, match="Try again in"):
            remote.report()
    assert len(waits) == 2


@pytest.mark.parametrize(
    "content", [b"", b"{", b"[]", b'{"nope": 1}', b"\xff", b"[" * 100_000, b'{"\\ud800": 1}'], ids=range(7)
)
def test_a_malformed_body_gets_an_error_of_the_usual_shape(shared_server, content):
    path = f"/v1/skills/{shared_server.skill}/recall"
    answer = shared_server.client().post(path, content=content, headers={"Content-Type": "application/json"})
    assert (answer.status_code in (400, 422), answer.json()["error"]) == (True, "invalid_input")
    assert answer.headers["x-content-type-options"] == "nosniff"
