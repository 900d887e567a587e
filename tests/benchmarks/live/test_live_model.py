from contextlib import closing

import pytest

from benchmarks.live.cache import Answer, Cache
from benchmarks.live.errors import CannotRunError
from benchmarks.live.model import KEY_VARIABLE, Model


def ask(url, question="Why?", *, name="small", cache=None, **settings):
    with closing(Model(url, name, cache=Cache(cache), **settings)) as model:
        return model.ask("Be brief.", [question], max_tokens=9)


def test_a_request_has_the_prefix_and_the_turns_in_order(endpoint):
    with closing(Model(endpoint.url, "small", cache=Cache(None), system_prefix="/no_think")) as model:
        model.ask("Be brief.", ["a", "b", "c"], max_tokens=9, stop=(";",))
    turns = [("system", "/no_think\nBe brief."), ("user", "a"), ("assistant", "b"), ("user", "c")]
    messages = [{"role": role, "content": text} for role, text in turns]
    assert endpoint.requests == [
        {"model": "small", "messages": messages, "temperature": 0, "max_tokens": 9, "stop": [";"]}
    ]


def test_thoughts_are_paid_for_but_are_no_answer(endpoint):
    endpoint.reply = lambda *_: "<think> rm x </think> ls"
    assert ask(endpoint.url) == Answer(text="ls", read=3, written=5, cut=False)
    endpoint.reply, endpoint.finish_reason = lambda *_: "<think> rm x", "length"
    assert ask(endpoint.url) == Answer(text="", read=3, written=3, cut=True)


def test_a_later_run_asks_only_what_is_new(endpoint, tmp_path):
    cache = tmp_path / "new" / "answers.jsonl"
    endpoint.reply = lambda *_: str(len(endpoint.requests))
    asked = [("Why?", "small"), ("Why?", "small"), ("How?", "small"), ("Why?", "large"), ("How?", "small")]
    answers = [ask(endpoint.url, question, name=name, cache=cache).text for question, name in asked]
    assert answers == ["1", "1", "2", "3", "2"]


def test_half_a_line_in_the_cache_costs_only_that_answer(endpoint, tmp_path):
    cache = tmp_path / "answers.jsonl"
    for question in "ab":
        ask(endpoint.url, question, cache=cache)
    cache.write_text(cache.read_text()[:-20])
    for question in "abab":
        ask(endpoint.url, question, cache=cache)
    assert [request["messages"][1]["content"] for request in endpoint.requests] == ["a", "b", "b"]


def test_of_two_answers_to_one_request_the_first_stands(tmp_path):
    first, second = (Answer(text=text, read=1, written=1, cut=False) for text in "ab")
    cache = Cache(tmp_path / "answers.jsonl")
    assert [cache.keep({"n": 1}, first), cache.keep({"n": 1}, second)] == [first, first]
    assert Cache(tmp_path / "answers.jsonl").get({"n": 1}) == first


@pytest.mark.parametrize("text", ['{"model": "small"}\n', "[1]\n", '{"key": "k", "answer": {"a": 1}}\n'])
def test_a_file_of_other_records_is_refused_as_a_cache(tmp_path, text):
    (tmp_path / "other.jsonl").write_text(text)
    with pytest.raises(CannotRunError, match="not a cache of answers"):
        Cache(tmp_path / "other.jsonl")


def test_only_the_benchmarks_own_key_is_sent(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "another")
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    ask(endpoint.url)
    monkeypatch.setenv(KEY_VARIABLE, "ours")
    ask(endpoint.url)
    assert endpoint.keys == [None, "Bearer ours"]


def test_a_busy_endpoint_is_asked_again(endpoint):
    endpoint.statuses = [503]
    assert (ask(endpoint.url).text, len(endpoint.requests)) == ("done", 2)


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (401, b"who?", f"answered 401: who\\? .*{KEY_VARIABLE}"),
        (200, b"<html>", "did not answer with a chat completion"),
        (200, b'{"choices": [{"message": {"content": "ls"}}]}', "its usage"),
    ],
)
def test_an_endpoints_fault_stops_the_run_and_is_not_scored(endpoint, status, body, message):
    endpoint.statuses, endpoint.body = [status], body
    with pytest.raises(CannotRunError, match=message):
        ask(endpoint.url)


def test_an_endpoint_that_is_down_is_named(closed_port):
    with pytest.raises(CannotRunError, match=f"No answer from http://127.0.0.1:{closed_port}/"):
        ask(f"http://127.0.0.1:{closed_port}")
