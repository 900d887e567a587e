"""A correction keeps what it does not itself replace."""

from dataclasses import fields
from datetime import UTC, datetime

import pytest

from forge_memory import Fact
from forge_memory.facts import intake

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")

WRONG, RIGHT = "The demo is on Friday", "The demo is on Monday"


def year(number):
    return datetime(number, 1, 1, tzinfo=UTC)


LABELS = {
    "kind": "plan",
    "importance": 0.9,
    "valid_from": year(2020),
    "valid_until": year(2200),
    "expires_at": year(2100),
    "tags": ["work"],
    "entities": ["Acme"],
    "session": "s1",
    "agent": "planner",
}
EVIDENCE = {"source": "diary", "basis": "observation", "reliability": 0.95, "confidence": 0.7}
OTHERS = {
    "kind": "meeting",
    "importance": 0.0,
    "valid_from": year(2021),
    "valid_until": year(2300),
    "expires_at": year(2150),
    "tags": ["home"],
    "entities": ["Globex"],
    "session": "s2",
    "agent": "checker",
    "source": "bo",
    "basis": "claim",
    "reliability": 0.97,
}


def of(fact, names):
    return {name: getattr(fact, name) for name in names}


def test_every_field_is_kept_and_outlasts_the_wrong_fact(facts):
    assert {*intake.FIELDS} == {*LABELS, *EVIDENCE, "key", "value", "text", "id", "at"}
    kept = [*LABELS, *EVIDENCE, "key"]
    assert {*kept} < {each.name for each in fields(Fact)}
    wrong = facts.remember(WRONG, key="demo", value="Friday", **LABELS, **EVIDENCE)
    right = facts.correct(facts.correct(wrong.id, "The demo is on Sunday").id, RIGHT)
    assert (of(right, kept), right.state, right.value) == (of(wrong, kept), "current", None)
    facts.forget(right.corrects)
    facts.forget(wrong.id)
    assert of(facts.why(right.id).fact, kept) == of(wrong, kept)
    assert [each.agent for each in facts.audit() if each.action == "correct"] == [None]


@pytest.mark.parametrize("name", OTHERS)
def test_a_field_that_is_given_replaces_only_itself(facts, name):
    wrong = facts.remember(WRONG, **LABELS, source="diary", basis="observation")
    right = facts.correct(wrong.id, RIGHT, **{name: OTHERS[name]})
    assert of(right, [*LABELS, name]) == LABELS | {name: OTHERS[name]}
    assert right.basis == ("claim" if name in ("source", "basis") else "observation")


def test_fields_that_a_repeat_gave_are_kept(facts):
    wrong = facts.remember(WRONG, source="diary")
    facts.remember(WRONG, source="diary", kind="plan", valid_until=year(2200), basis="observation")
    right = facts.correct(wrong.id, RIGHT)
    assert (right.kind, right.valid_until, right.basis) == ("plan", year(2200), "observation")


def test_an_end_before_the_new_start_is_dropped(facts):
    wrong = facts.remember(WRONG, valid_from=year(2020), valid_until=year(2021))
    assert facts.correct(wrong.id, WRONG, valid_from=year(2022)).valid_until is None


@pytest.mark.parametrize("doubt", [{"basis": "inference"}, {"confidence": 0.3}, {"reliability": 0.3}])
def test_correcting_a_guess_settles_it(facts, doubt):
    wrong = facts.remember(WRONG, **doubt)
    assert (wrong.state, facts.correct(wrong.id, RIGHT).state) == ("uncertain", "current")


def test_a_hedged_correction_does_not_borrow_confidence(facts):
    wrong = facts.remember(WRONG, confidence=0.95)
    assert facts.correct(wrong.id, f"Maybe {RIGHT}").state == "uncertain"
    assert facts.why(wrong.id).state == "current"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("The ofice is in York", "York"),
        ("The office is in York", "York"),
        ("The office is in New York", None),
        ("The office is not in York", None),
        ("The office is in Leeds, not York", None),
    ],
)
def test_the_value_stays_only_while_the_text_gives_it(facts, text, value):
    wrong = facts.remember("The ofice is in York", key="office", value="York")
    assert facts.correct(wrong.id, text).value == value


def test_a_correction_by_wording_keeps_the_labels_but_speaks_for_itself(facts):
    wrong = facts.remember(WRONG, **LABELS, source="diary", basis="observation")
    right = facts.remember("Sorry, I meant Monday")
    assert (right.corrects, of(right, LABELS)) == (wrong.id, LABELS)
    assert (right.source, right.basis) == (None, "claim")


def test_a_correction_by_wording_does_not_take_an_end_that_has_passed(facts):
    facts.remember(WRONG, key="demo", at=year(2020), expires_at=year(2021))
    assert facts.remember(f"Actually, {RIGHT}", key="demo").state == "current"


@pytest.mark.parametrize("way", ["call", "wording", "gate", "edited"])
def test_links_follow_a_correction_in_both_directions(facts, shared, way):
    cause, effect, wrong = map(facts.remember, ("Bo owns the budget", "Ana hires a van", WRONG))
    facts.link(cause.id, "causes", wrong.id)
    facts.link(wrong.id, "causes", effect.id)
    if way in ("gate", "edited"):
        proposal = shared.facts(facts.user, gate=True).correct(wrong.id, RIGHT)
        assert len(facts.why(cause.id).fact.links) == 1
        right = facts.approve(proposal.id, text=f"{RIGHT}!" if way == "edited" else None)
    else:
        right = facts.correct(wrong.id, RIGHT) if way == "call" else facts.remember(f"Actually, {RIGHT}")
    assert [each.to for each in right.links] == [effect.id]
    facts.forget(wrong.id)
    links = {fact.id: [each.to for each in fact.links] for fact in facts.list("current")}
    assert links == {cause.id: [right.id], right.id: [effect.id], effect.id: []}
