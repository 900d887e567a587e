"""Settings and an embedder as arguments, in place of the environment's."""

import asyncio
import os
import warnings
from dataclasses import replace

import pytest

from forge_memory import AsyncMemory, InvalidInputError, Memory, Settings, UnavailableError, VersionError
from tests.client.helpers import attempt, procedures


class Letters:
    """Counts letters. Like many a model it cannot be hashed, and its rows are lists of its own length."""

    name, __hash__ = "letters", None

    def __init__(self):
        self.read = []

    def embed(self, texts):
        self.read += texts
        return [[text.lower().count(letter) for letter in "abcdefghijklmnopqrstuvwxyz"] for text in texts]


@pytest.mark.parametrize("on_outage", ["raise", "continue"])
def test_settings_stand_in_for_the_environment(skill, tmp_path, monkeypatch, on_outage):
    settings = Settings(home=str(tmp_path / "home"), postgres_url=os.environ["FORGE_MEMORY_POSTGRES_URL"])
    monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", "not a URL")
    monkeypatch.setenv("FORGE_MEMORY_RERANK", "not a flag")
    with Memory(skill, settings=settings, embedder=Letters(), on_outage=on_outage) as memory:
        attempt(memory, "free the disk", ["df"])
        assert procedures(memory.recall("free the disk")) == [["df"]]
    assert not (tmp_path / "home" / "models").exists()


def test_an_embedder_serves_lessons_facts_and_the_graph(graph_skill):
    model = Letters()
    with Memory(graph_skill, embedder=model) as memory:
        attempt(memory, "free the disk", ["df"])
        memory.dream()
        assert [lesson.procedure for lesson in memory.search("free the disk")] == [["df"]]
        memory.facts().remember("The car is red")
        assert [fact.text for fact in memory.facts().search("rac")] == ["The car is red"]
    assert {"rac", "free the disk"} <= set(model.read)
    with pytest.raises(VersionError, match="letters"):
        Memory(graph_skill)

    async def later():
        settings = replace(Settings.from_environment(), embedder=model)
        return await AsyncMemory(graph_skill, settings=settings).recall("free the disk")

    assert procedures(asyncio.run(later())) == [["df"]]


@pytest.mark.parametrize(
    ("embed", "error", "words"),
    [
        (lambda texts: 1 / 0, UnavailableError, "'letters' failed"),
        (lambda texts: [1.0, 2.0], InvalidInputError, "one row of numbers"),
        (lambda texts: [[float("nan")]], InvalidInputError, "one row of numbers"),
    ],
)
def test_a_broken_embedder_is_named_and_nothing_is_stored(skill, embed, error, words):
    model = Letters()
    model.embed = embed
    with Memory(skill, embedder=model) as memory:
        with pytest.raises(error, match=words):
            attempt(memory, "disk", ["df"])
        assert list(memory.attempts()) == []


def test_mistaken_arguments_say_why(skill):
    for options, words in (
        ({"settings": {"home": "."}}, "must be a Settings"),
        ({"embedder": object()}, "An embedder's name"),
        ({"embedder": Letters(), "url": "http://127.0.0.1", "token": "t"}, "its own model"),
    ):
        with pytest.raises(InvalidInputError, match=words):
            Memory(skill, **options)


def test_a_dream_without_the_graph_does_not_ask_for_it(memory):
    attempt(memory, "disk", ["df"])
    with warnings.catch_warnings(action="error"):
        assert memory.dream(graph=False).attempts == 1
    with pytest.warns(UserWarning, match="The graph was not updated"):
        memory.dream()
