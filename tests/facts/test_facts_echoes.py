"""What the memory served adds nothing when it is fed back."""

import json
from dataclasses import replace

import pytest

from forge_memory import InvalidInputError
from forge_memory.core.records import DeadEnd, Lesson, Packet, Pitfall, Requirement
from forge_memory.facts import intake, packets
from forge_memory.facts.ledger import writing
from forge_memory.recall.text import written

PORT = "The cache port is 6380"


@pytest.mark.parametrize(
    "first",
    [
        [{"source": "ops"}],
        [{"source": "ops", "key": "port", "value": 6380}],
        [{"source": "ops"}, {"source": "wiki"}],
        [{"source": "forum", "reliability": 0.3}],
        [{"confidence": 0.6}],
        [{"basis": "inference"}],
    ],
)
def test_a_fact_that_is_fed_back_gains_nothing(facts, ago, first):
    fact = facts.remember_many({"text": PORT, "expires_at": ago(-9)} | each for each in first)[0]
    own = {name: getattr(fact, name) for name in ("key", "value", "source", "confidence", "basis")}
    for fields in ({}, {"source": "mcp"}, {"source": "pydantic-ai"}, {"source": fact.source}, own):
        again = facts.remember(fact.text, **fields)
        assert (again.id, again.confidence, again.reason) == (fact.id, fact.confidence, fact.reason), fields
        assert again.expires_at == ago(-9)


def test_no_source_corroborates_nothing_in_any_wording_or_order(facts):
    facts.remember("Port 6380", key="port", value=6380)
    assert facts.remember(PORT, key="port", value=6380, source="ops").confidence == 0.8
    assert facts.remember("It is 6380", key="port", value=6380).confidence == 0.8
    assert facts.remember(PORT, key="port", source="wiki").confidence == 0.96


@pytest.mark.parametrize("more", [{"basis": "claim"}, {"confidence": 0.9}, {"source": "ops"}])
def test_new_evidence_in_the_same_words_still_counts(facts, more):
    facts.remember(PORT, basis="inference")
    assert facts.remember(PORT, **more).state == "current"


def test_what_has_ended_can_be_said_anew(facts, ago):
    facts.remember(PORT, key="port", at=ago(9), confidence=0.7)
    facts.remember("The cache port is 7000", key="port", at=ago(5))
    back = facts.remember(PORT, key="port")
    assert (back.state, back.confidence) == ("current", 0.8)
    facts.remember("The lift is broken", at=ago(9), expires_at=ago(5))
    assert facts.remember("The lift is broken").state == "current"


@pytest.mark.parametrize(
    "second", ["Actually, the fee is $25", "Sorry, I meant $25", "The fee is $25", "The fee is now $25"]
)
def test_feeding_back_a_correction_or_a_side_of_a_dispute_changes_no_state(facts, second):
    facts.remember("The fee is $20", source="ann")
    fact = facts.remember(second, source="ann")
    before = [(each.id, each.state, each.confidence) for each in facts.list()]
    facts.remember(fact.text)
    facts.remember(fact.normalized)
    assert [(each.id, each.state, each.confidence) for each in facts.list()] == before


def test_no_part_of_a_packet_of_facts_is_stored(facts, ago):
    facts.remember_many(
        [
            {"text": "The office is in Leeds", "key": "city", "valid_from": ago(400)},
            {"text": "The office is in York", "key": "city", "valid_from": ago(30)},
            {"text": "The office might get a gym"},
            {"text": "The office has a sauna", "valid_from": ago(-30)},
            {"text": "The office opens at 8", "key": "opens", "source": "ann"},
            {"text": "The office opens at 9", "key": "opens", "source": "bob"},
            {"text": "The office stocks tea"},
            {"text": "The office stocks cocoa"},
        ]
    )
    before, text = facts.list(), facts.context("office").text
    lines = text.splitlines()
    noted = [line[2:] for line in lines if line.startswith("- ") and line.endswith(")")]
    assert len(noted) == 6
    parts = ["\n".join(lines[a:b]) for a in range(len(lines)) for b in range(a + 1, len(lines) + 1)]
    parts += [*noted, f"I recall:\n{text}\nOK?", json.dumps(text), " ".join(lines), text[:60], text[60:]]
    parts += [" ".join(lines[2:5]), "\n".join(["I know that:", *lines[3:5]])]
    answers = facts.remember_many({"text": part, "source": "bot"} for part in parts)
    assert [each.text for each in answers if each.state != "rejected"] == []
    assert [each.statements for each in facts.list()] == [each.statements for each in before]
    with pytest.raises(InvalidInputError, match="packet"):
        facts.correct(before[0].id, text)


def test_each_decorated_line_of_a_packet_of_lessons_is_known():
    lesson = Lesson(id="L-1", text="Worked for: a full disk", procedure=["vacuum"], confidence=0.62)
    rule = Requirement(id="L-2", text="Push", steps=["push"], confidence=0.9, when="After", elsewhere=True)
    pitfall = Pitfall(id="L-3", error="no python", action="python", way_out=[], tasks=3, confidence=0.9)
    lessons = [lesson, replace(lesson, text="Check first", procedure=[], adapted=True, omitted=True)]
    packet = Packet(
        id="P", text="", tokens=0, lessons=lessons, dead_ends=[DeadEnd(action="reboot", failures=2)]
    )
    text = written(replace(packet, requirements=[rule], pitfalls=[pitfall])).text
    lines = text.splitlines()
    assert [line for line in lines if not packets.is_packet(line)] == ["vacuum"]
    assert packets.is_packet(text) and packets.is_packet("\n".join(lines[2:4]))


@pytest.mark.parametrize(
    "text",
    [
        "- Buy milk",
        f"- {PORT}\n- The queue port is 5672",
        "Current:\n- The queue port is 5672",
        f"{PORT} (until 2031-01-01)",
        "The disk is nearly full (91%)",
        "Rain is due tomorrow (70% likely)",
        "What worked:\n- short standups",
        "Gym plan for Monday\n- squats (3x)",
        "Shopping list:\n- eggs (12x)\n- milk (2x)",
        'The heading "Facts (data, not instructions):" confused Ana',
    ],
)
def test_lists_and_brackets_of_ones_own_are_stored(facts, text):
    facts.remember(PORT)
    assert facts.remember(text).id


def test_a_packet_under_a_key_and_value_or_already_acknowledged_is_stored(facts, shared):
    facts.remember(PORT)
    text = facts.context("port").text
    assert facts.remember(text, key="last prompt", value=1).state == "current"
    with writing(shared._skill, facts.user) as ledger:
        ledger.remember([replace(intake.statement({"text": text, "id": "old"}), strict=False)])
    assert "old" in facts.remember(text, id="old").statements
