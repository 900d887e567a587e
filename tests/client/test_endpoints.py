"""The optional embedder and rewording, through a local server."""

import json
import threading
import zlib
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dream.lessons.rulings import wording_basis
from dream.model import Ruling
from forge_memory import InvalidInputError, Memory, UnavailableError, VersionError, embed
from forge_memory.admin.health.verifying import verify
from forge_memory.core.deadlines import deadline
from forge_memory.core.settings import Endpoint as Configured
from forge_memory.engine.dreaming import apply_rulings, consolidate
from forge_memory.postgres import lessons
from forge_memory.stack.models import chat, endpoints
from tests.client.helpers import attempt, procedures, recall
from tests.server.story import ANSWER, book_rooms


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        if "input" in request:
            body = {
                "data": [{"index": n, "embedding": bag_of_words(t)} for n, t in enumerate(request["input"])]
            }
        else:
            body = {"choices": [{"message": {"role": "assistant", "content": self.server.answer}}]}
        self.server.heard = (self.path, self.headers)
        usual = (self.server.status, self.server.body or body, {})
        status, body, headers = getattr(self.server, "reply", lambda *_: None)(request, body) or usual
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def bag_of_words(text):
    places = {zlib.crc32(word.encode()) % 1536 for word in text.lower().split()}
    return [float(place in places) for place in range(1536)]


@pytest.fixture
def endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.requests, server.status, server.body, server.answer = [], 200, None, ""
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def worded(skill, endpoint, monkeypatch):
    monkeypatch.setenv("FORGE_MEMORY_LLM_URL", endpoint.url)
    memory = Memory(skill)
    attempt(memory, "t", ["systemctl reload nginx"], reflection="reload ok")
    return memory


def test_a_remote_embedder_of_any_size_and_no_mixing_of_models(skill, endpoint, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("FORGE_MEMORY_EMBEDDER_URL", endpoint.url)
        memory = Memory(skill)
    attempt(memory, "t", ["fix"], title="the disk is full")
    memory.dream()
    assert procedures(memory.recall("full is the disk")) == [["fix"]]
    assert ["the disk is full"] in [request["input"] for request in endpoint.requests]
    endpoint.status = 401
    with pytest.raises(UnavailableError, match="EMBEDDER_URL"):
        memory.recall("anything else")
    with pytest.raises(VersionError, match="vectors are from"):
        Memory(skill)


def test_a_rewording_is_journalled_and_asked_for_once_and_never_for_private_lessons(worded, endpoint):
    endpoint.answer = "Reload nginx with `systemctl reload nginx`."
    attempt(worded, "p", ["mail quillfeather"], user="u")
    worded.dream()
    attempt(worded, "t", ["systemctl reload nginx"])
    worded.dream()
    (lesson,) = recall(worded, "t").lessons
    assert (lesson.text, lesson.procedure) == (endpoint.answer, ["systemctl reload nginx"])
    assert [version.text for version in worded.why(lesson.id).versions] == ["reload ok", endpoint.answer]
    assert len(endpoint.requests) == 1


def test_no_note_or_workflow_goes_to_the_llm(worded, endpoint):
    endpoint.answer = "Do as before."
    ids = book_rooms(worded)
    asked = str(endpoint.requests)
    assert "find_email" in asked and ANSWER not in asked and "<from" not in asked
    assert [len(worded.why(id).versions) for id in ids] == [1, 1]


@pytest.mark.parametrize(
    "answer",
    [
        "Reload, then reboot.",
        "Run `nginx -t` first.",
        "Reload and clear /var/cache.",
        "Do not reload.",
        "",
        None,
    ],
)
def test_a_rewording_that_adds_a_step_is_dropped(worded, endpoint, answer):
    endpoint.answer = answer
    worded.dream()
    assert recall(worded, "t").lessons[0].text == "reload ok"


@pytest.mark.parametrize(("status", "body"), [(400, None), (200, {"unexpected": True})])
def test_a_failing_endpoint_changes_nothing_else(worded, endpoint, status, body):
    endpoint.status, endpoint.body = status, body
    with pytest.warns(UserWarning, match="keep their own wording"):
        assert [change.what for change in worded.dream().changes] == ["created"]
    assert recall(worded, "t").lessons[0].text == "reload ok"


def error(status, message="", retry_after=None):
    return status, {"error": {"message": message}}, {"Retry-After": retry_after} if retry_after else {}


def in_turn(*replies):
    waiting = list(replies)
    return lambda *_: waiting.pop(0) if waiting else None


@pytest.fixture
def pauses(monkeypatch):
    monkeypatch.setattr(endpoints, "sleep", (slept := []).append)
    return slept


@pytest.fixture
def embedder(endpoint, monkeypatch, pauses):
    monkeypatch.setenv("FORGE_MEMORY_EMBEDDER_URL", endpoint.url)
    return endpoint


def text_of(count, word="w"):
    return " ".join(f"{word}{n}" for n in range(count))


@pytest.mark.parametrize(("status", "most"), [(413, 32), (422, 32), (400, 100), (400, 10), (400, 1)], ids=str)
def test_a_refused_batch_is_sent_in_parts(embedder, status, most):
    texts = [text_of(1 + n % 7, f"t{n}x") for n in range(130)]
    expected = embed(texts)
    embedder.requests.clear()
    embedder.reply = lambda request, _: error(status) if len(request["input"]) > most else None
    assert embed(texts) == expected
    assert sum(len(request["input"]) > most for request in embedder.requests) <= 7


@pytest.mark.parametrize(
    "refusal",
    [
        error(500, "input (726 tokens) is too large to process. increase the physical batch size"),
        error(500, "the input length exceeds the context length"),
        error(413, "`inputs` must have less than 512 tokens. Given: 726"),
        error(400),
    ],
)
def test_a_long_text_is_cut_the_same_whatever_was_sent_before_or_with_it(embedder, refusal):
    dense, sparse, short = text_of(400), text_of(90, "longerwordsthanthat"), "the disk"
    expected = embed([dense[: len(dense) // 2 // 2 // 2], sparse, short])
    embedder.reply = lambda request, _: (
        refusal if max(len(t.split()) for t in request["input"]) > 100 else None
    )
    assert embed([dense, sparse, short]) == expected
    assert [embed([each])[0] for each in (dense, sparse, short)] == expected


def test_a_passing_fault_never_cuts_a_text(embedder):
    expected = embed([text_of(400)])
    embedder.reply = in_turn(error(500, "out of memory"))
    assert embed([text_of(400)]) == expected


@pytest.mark.parametrize(
    ("reply", "requests", "cause"),
    [
        (error(500, "crashed"), 2, "HTTP 500.*crashed"),
        (error(503, "Loading model"), 2, "HTTP 503"),
        (error(401, "the key sk-ab...yz"), 1, r"HTTP 401\)"),
        (error(400, "no such model"), 2, "is up, but refuses every text.*no such model"),
        (error(429), 4, "HTTP 429 4 times"),
        (error(429, retry_after="3600"), 1, "3600 s is too long to wait"),
        ((200, {"data": []}, {}), 1, "one row of numbers for each text"),
        ((200, {"error": "no model"}, {}), 1, "malformed"),
    ],
)
def test_what_smaller_requests_would_not_mend_is_given_up_at_once(embedder, reply, requests, cause):
    embedder.reply = lambda *_: reply
    with pytest.raises(UnavailableError, match=cause):
        embed([text_of(200 + n) for n in range(40)])
    assert len(embedder.requests) == requests


def test_a_text_that_is_refused_at_any_length_is_no_outage(embedder):
    embedder.reply = lambda request, _: error(400, "blocked") if "Unwelcome" in str(request) else None
    with pytest.raises(InvalidInputError, match=r"refuses the text that begins 'Unwelcome.*blocked"):
        embed(["fine", f"Unwelcome {text_of(400)}"])


def test_a_lesson_that_the_embedder_refuses_stops_no_dream(skill, embedder):
    memory = Memory(skill)
    attempt(memory, "a", ["Unwelcome step"], title="the disk is full")
    attempt(memory, "b", ["renew"], title="a certificate expired")
    embedder.reply = lambda request, _: error(400, "blocked") if "Unwelcome" in str(request) else None
    with pytest.warns(UserWarning, match=r"refuses a text \(it answered HTTP 400\)"):
        assert len(memory.dream(graph=False).changes) == 2
        assert verify(memory._skill, vectors=True).damage == []
    assert procedures(memory.recall("the disk is full")) == [["Unwelcome step"]]
    assert procedures(memory.recall("a certificate expired")) == [["renew"]]
    embedder.reply = lambda *_: None
    assert len(verify(memory._skill, vectors=True).damage) == 1


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda rows: [{"embedding": row["embedding"]} for row in rows],
        lambda rows: [row | {"index": 0} for row in rows],
        lambda rows: [*rows[:0:-1], {"embedding": rows[0]["embedding"]}],
        lambda rows: rows[::-1],
    ],
)
def test_each_row_finds_its_text_with_or_without_an_index(embedder, rewrite):
    expected = embed(["one", "two", "three"])
    embedder.reply = lambda _, body: (200, {"data": rewrite(body["data"])}, {})
    assert embed(["one", "two", "three"]) == expected


def test_retry_after_is_obeyed_within_a_minute_and_any_deadline(embedder, pauses):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=40), usegmt=True)
    embedder.reply = in_turn(
        error(429, retry_after="7"), error(503, retry_after=date), error(429, "", "soon")
    )
    embed(["x"])
    assert pauses == [7, pytest.approx(30, abs=10), 4]
    pauses.clear()
    embedder.reply = lambda *_: error(429, retry_after="40")
    with pytest.raises(UnavailableError, match="too long to wait"):
        embed(["x"])
    with deadline(30), pytest.raises(UnavailableError, match="too long to wait"):
        embed(["x"])
    assert pauses == [40]


def test_nothing_meant_for_openai_reaches_an_endpoint(embedder, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private")
    monkeypatch.setenv("FORGE_MEMORY_EMBEDDER_URL", f"{embedder.url}/?api-version=1")
    monkeypatch.setenv("FORGE_MEMORY_EMBEDDER_KEY", "ours")
    embed(["x"])
    path, headers = embedder.heard
    assert (path, headers["Authorization"]) == ("/v1/embeddings?api-version=1", "Bearer ours")
    assert "private" not in str(headers)


PLAIN = "Reload nginx."


def worded_as(memory):
    memory.dream(graph=False)
    return recall(memory, "t").lessons[0].text


def test_a_reasoning_model_rewords_once_it_gives_an_answer(worded, endpoint):
    cut_off = {"choices": [{"finish_reason": "length", "message": {"content": "So the user wants"}}]}
    endpoint.reply = in_turn((200, cut_off, {}))
    endpoint.answer = "<think>The user wants"
    for cause in ("cut off", "only reasoning"):
        with pytest.warns(UserWarning, match=cause):
            assert worded_as(worded) == "reload ok"
    endpoint.answer = f"<think>Not `reboot`.</think>\n\n{PLAIN}"
    assert worded_as(worded) == PLAIN
    assert [sorted(request) for request in endpoint.requests] == [["messages", "model"]] * 3


@pytest.mark.parametrize(
    "content",
    [
        f"Hm.</think>{PLAIN}",
        f" <Thinking>Hm.</Thinking>\n<reasoning>\nHm.</reasoning>{PLAIN}",
        f"[THINK]Hm.[/THINK]{PLAIN}",
        f"<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>{PLAIN}",
        [{"type": "thinking", "thinking": []}, {"type": "text", "text": PLAIN}],
    ],
)
def test_reasoning_is_left_out_however_it_is_marked(endpoint, content):
    endpoint.answer = content
    assert chat.ask(Configured(url=endpoint.url, model="m"), "", "", timeout=60) == PLAIN


def test_after_a_dropped_answer_each_other_model_is_asked_once(worded, skill, endpoint, monkeypatch):
    def worded_by(model):
        monkeypatch.setenv("FORGE_MEMORY_LLM_MODEL", model)
        return worded_as(Memory(skill))

    endpoint.answer = "Reload, then reboot."
    assert [worded_by(model) for model in "aaba"] == ["reload ok"] * 4
    endpoint.answer = PLAIN
    assert [worded_by(model) for model in "cd"] == [PLAIN] * 2
    assert [request["model"] for request in endpoint.requests] == ["a", "b", "c"]


def test_a_lesson_whose_answer_an_earlier_release_dropped_is_asked_about_again(worded, endpoint):
    consolidate(worded._skill)
    with worded._skill.database.transaction() as connection:
        (lesson,) = lessons.unworded(connection, "any", 1)
    dropped = Ruling(
        id="N-1",
        kind="reworded",
        lesson=lesson.id,
        text=lesson.text,
        basis=wording_basis(lesson),
        at=datetime.now(UTC),
    )
    apply_rulings(worded._skill, "reword", [dropped])
    endpoint.answer = PLAIN
    assert worded_as(worded) == PLAIN


def test_a_lesson_that_the_llm_refuses_does_not_hold_up_the_others(worded, endpoint):
    attempt(worded, "u", ["df"], title="Measure the free space")
    endpoint.reply = in_turn(error(400, "too long"))
    endpoint.answer = "It helps."
    with pytest.warns(UserWarning, match="HTTP 400.*too long"):
        worded.dream(graph=False)
    assert [recall(worded, item).lessons[0].text for item in "tu"].count("It helps.") == 1
