"""Recall reads a widely shared lesson in part, and serves just what it would from all of its rows."""

import random
from dataclasses import replace

import pytest

from benchmarks.dreaming import sharing
from benchmarks.dreaming.loading import load
from dream.model import Action, environment_of
from forge_memory.recall.gather import gather
from forge_memory.recall.question import Question
from forge_memory.recall.serve import rehearse

ITEMS = 220


def attempts_on(kind, number):
    """In two environments. Some tasks fail, do not get past the error, or read another answer."""
    dice = random.Random(number)
    there, falls_short = environment_of({"os": dice.choice("xxxy")}), dice.random() < 0.15
    found = [replace(each, environment=there) for each in sharing.attempts_on(kind, number)]
    if kind == "note" and "y" in there:
        return [replace(found[0], actions=(replace(found[0].actions[0], output="data spool"),))]
    if falls_short and kind == "pitfall":
        return [replace(found[0], actions=found[0].actions[:1])]
    if falls_short and kind == "procedure":
        return [replace(found[0], passed=False, actions=(*found[0].actions, Action(command="sync")))]
    return found


def answers(memory):
    """For a known task that is no witness, for a new one, and for an error, in each environment."""
    skill, found = memory._skill, []
    skill.clear_caches()
    for number, error in ((70, ""), (900, ""), (901, "bash: python: command not found")):
        for facts in ({"os": "x"}, {"os": "y"}, {}):
            item = sharing.attempts_on("note", number)[0].item
            question = Question(item=item, environment=environment_of(facts), error=error)
            answer = rehearse(skill, question, limit=4, max_tokens=600)
            factors = {id: [(e.name, e.reason) for e in each] for id, each in answer.factors.items()}
            found.append((answer.packet, factors))
    return found


@pytest.mark.parametrize("kind", ["procedure", "pitfall", "note", "workflow"])
def test_the_packets_are_those_of_the_whole_lesson(memory, monkeypatch, kind):
    load(memory, [[each for number in range(ITEMS) for each in attempts_on(kind, number)]])
    memory.dream(graph=False)
    loaded = []

    def watched(*given):
        gathered = gather(*given)
        loaded.extend(len(e.lesson.items) for e in gathered.lessons.values() if e.lesson.kind == kind)
        return gathered

    monkeypatch.setattr("forge_memory.recall.serve.gather", watched)
    for pending in ([], [*attempts_on(kind, ITEMS), *attempts_on(kind, ITEMS + 1)]):
        load(memory, [pending] if pending else [])
        loaded.clear()
        in_part = answers(memory)
        most = max(loaded)
        with monkeypatch.context() as patch:
            patch.setattr("forge_memory.postgres.synopses.of", lambda *_: {})
            assert answers(memory) == in_part
        assert most < max(loaded) - 20
        assert any(packet.text for packet, _ in in_part)
