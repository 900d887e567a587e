"""Simulated prose: real English words at Zipf frequencies, in topics, at the lengths of chat turns."""

import functools
import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from forge_memory.core.settings import Settings
from forge_memory.stack.models.downloads import model_folder

_COMMON = 150
"""The head of the vocabulary, which is nearly all function words."""
_TOPICS, _WORDS_A_TOPIC = 400, 60
_TURNS_A_SESSION = 20
_SPEAKERS = ("User", "Assistant")
_QUESTIONS = ("What did they say about", "When was the", "Why did the", "Who has the", "How is the")


class Zipf:
    """Draws the nth of some things about 1/n as often as the first."""

    def __init__(self, things: Sequence[str], flatness: float = 2.7) -> None:
        self._things = things
        self._weights = list(itertools.accumulate(1 / (rank + flatness) for rank in range(len(things))))

    def one(self, random: Random) -> str:
        return random.choices(self._things, cum_weights=self._weights)[0]


@functools.cache
def vocabulary() -> list[str]:
    """The embedder's whole words, which its tokenizer lists commonest first."""
    tokenizer = model_folder(Settings.from_environment()) / "tokenizer.json"
    ids = json.loads(tokenizer.read_text("utf-8"))["model"]["vocab"]
    return [word for word in sorted(ids, key=ids.get) if len(word) > 1 and word.isascii() and word.isalpha()]


@functools.cache
def _any_words() -> Zipf:
    return Zipf(vocabulary())


@functools.cache
def content_words() -> Zipf:
    return Zipf([word for word in vocabulary()[_COMMON:] if len(word) > 3], flatness=200)


@functools.cache
def _topics() -> list[Zipf]:
    random = Random("topics")
    return [Zipf([content_words().one(random) for _ in range(_WORDS_A_TOPIC)]) for _ in range(_TOPICS)]


def topic(random: Random) -> Zipf:
    """Some topics come up far more often than others."""
    return _topics()[int(_TOPICS * random.random() ** 2)]


def sentence(random: Random, about: Zipf, length: int) -> str:
    words = ((about if random.random() < 0.3 else _any_words()).one(random) for _ in range(length))
    return " ".join(words).capitalize() + "."


@dataclass(frozen=True)
class Turn:
    id: str
    text: str
    session: str


def turn(number: int) -> Turn:
    """The same in every run. A session keeps to one topic, and the median turn has 21 words."""
    session = number // _TURNS_A_SESSION
    about, random = topic(Random(f"session {session}")), Random(f"turn {number}")
    length = min(max(round(random.lognormvariate(3.0, 0.55)), 4), 90)
    parts = length // 14 + 1
    said = " ".join(sentence(random, about, length // parts) for _ in range(parts))
    return Turn(f"t{number}", f"{_SPEAKERS[number % 2]}: {said}", f"s{session}")


def turns(count: int) -> list[Turn]:
    return [turn(number) for number in range(count)]


def questions(stored: int, seed: str) -> Iterator[str]:
    """No two alike. Each has a few words of one stored turn, and a few that it may lack."""
    random, asked = Random(f"questions {seed}"), set()
    while True:
        said = turn(random.randrange(stored)).text.lower().replace(".", "").split()[1:]
        words = random.sample(said, min(len(said), random.randint(3, 6)))
        words += [_any_words().one(random) for _ in range(random.randint(1, 3))]
        random.shuffle(words)
        question = f"{random.choice(_QUESTIONS)} {' '.join(words)}?"
        if question not in asked:
            asked.add(question)
            yield question
