"""Statements about many subjects, some of them replaced by later ones, and questions about them."""

import itertools
import random
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SETS = ("development", "held_out")
UPDATED, STILL, NAMED = "replaced value", "replaced value, named with still", "replaced value, asked for"
UNCHANGED, BY_NAME, BY_MEANING = "unchanged value", "one of several, by name", "one of several, by meaning"
KINDS = (UPDATED, STILL, NAMED, UNCHANGED, BY_NAME, BY_MEANING)

_UPDATED, _UNCHANGED, _SEVERAL = 100, 100, 20


@dataclass(frozen=True)
class Question:
    kind: str
    text: str
    answer: str
    """The statement that should come first."""
    earlier: tuple[str, ...] = ()
    """Those that it replaces."""


@dataclass
class Workload:
    statements: list[str] = field(default_factory=list)
    """In the order in which they are said."""
    questions: list[Question] = field(default_factory=list)
    together: list[str] = field(default_factory=list)
    """The statements of relations that hold several values at once."""


def generate(name: str, seed: int) -> Workload:
    draw, made = random.Random(f"{name} {seed}"), Workload()
    names = {
        kind: [" ".join(each) for each in itertools.product(*(part.split(", ") for part in parts))]
        for kind, parts in _read("names").items()
    }
    relations = _read(name)["relation"]
    histories = []
    single = _subjects([each for each in relations if "v" in each], names, draw)
    for number, (relation, subject) in enumerate(itertools.islice(single, _UPDATED + _UNCHANGED)):
        count = draw.choice((2, 2, 2, 3, 4)) if number < _UPDATED else 1
        true = relation.get("true", {}).get(subject)
        others = [each for each in names[relation["v"]] if each not in (subject, true)]
        values = [*filter(None, [true]), *draw.sample(others, count)][:count]
        said = _said(draw.choice(relation["says"]), subject, values)
        histories.append(said)
        asked = draw.choice(relation["asks"]).format(s=subject)
        made.questions.append(
            Question(UPDATED if count > 1 else UNCHANGED, asked, said[-1], tuple(said[:-1]))
        )
        if count > 1 and "still" in relation:
            made.questions.append(Question(STILL, relation["still"].format(s=subject, v=values[0]), said[-1]))
            made.questions.append(Question(NAMED, f"What links {subject} and {values[0]}?", said[0]))
    several = _subjects([each for each in relations if "also" in each], names, draw)
    for relation, subject in itertools.islice(several, _SEVERAL):
        values = draw.sample(list(relation["also"]), draw.choice((2, 3)))
        said = _said(draw.choice(relation["says"]), subject, values)
        histories.append(said)
        made.together += said
        for value, text in zip(values, said, strict=True):
            made.questions.append(Question(BY_NAME, f"{text[:-1]}?", text))
            made.questions.append(Question(BY_MEANING, relation["also"][value].format(s=subject), text))
    turns = [iter(said) for said in histories]
    order = [turn for turn, said in zip(turns, histories, strict=True) for _ in said]
    draw.shuffle(order)
    made.statements = [next(turn) for turn in order]
    return made


def _subjects(
    relations: list[dict[str, Any]], names: dict[str, list[str]], draw: random.Random
) -> Iterator[tuple[dict[str, Any], str]]:
    """Each relation in turn, with a subject that it has not had. Few are drawn on, so each has many facts."""
    pools = [names[each["s"]][:: 1 + len(names[each["s"]]) // 45] for each in relations]
    for subjects in zip(*(draw.sample(pool, len(pool)) for pool in pools), strict=False):
        yield from zip(relations, subjects, strict=True)


def _said(wording: str, subject: str, values: list[str]) -> list[str]:
    texts = (wording.format(s=subject, v=value) for value in values)
    return [f"{text[0].upper()}{text[1:]}." for text in texts]


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))
