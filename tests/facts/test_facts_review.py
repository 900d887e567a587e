"""What a reviewer's decision does, and that it is the decision that was meant."""

from datetime import UTC, datetime

import pytest

from forge_memory import ConflictError
from forge_memory.engine.requests.facts import Approve


@pytest.fixture
def gated(shared, facts):
    return shared.facts(facts.user, gate=True, agent="bot")


def states(facts):
    return [fact.state for fact in facts.list()]


@pytest.mark.parametrize("first_is_dated", [False, True])
def test_true_from_today_follows_what_was_said_earlier_today(facts, first_is_dated):
    today = datetime.now(UTC).date()
    facts.remember("Lives in Lyon", key="city", valid_from=today if first_is_dated else None)
    for city in ("Paris", "Nice"):
        facts.remember(f"Lives in {city}", key="city", valid_from=today)
    assert states(facts) == ["historical", "historical", "current"]


def test_two_sources_that_name_the_same_day_disagree(facts):
    for city in ("Paris", "Nice"):
        facts.remember(f"Lives in {city}", key="city", source=city, valid_from=datetime.now(UTC).date())
    assert states(facts) == ["disputed", "disputed"]


@pytest.mark.parametrize("is_proposed_first", [False, True])
def test_an_approval_disputes_a_confirmed_fact_and_a_mere_statement_does_not(facts, gated, is_proposed_first):
    bern = facts.remember("Lives in Bern", key="city", source="registry")
    if not is_proposed_first:
        facts.confirm(bern.id)
    basel = gated.remember("Lives in Basel", key="city", source="chat")
    if is_proposed_first:
        facts.confirm(bern.id)
    assert facts.remember("Lives in Chur", key="city", source="rumour").state == "superseded"
    facts.approve(basel.id)
    assert states(facts) == ["disputed", "disputed", "superseded"]
    facts.confirm(bern.id)
    assert states(facts) == ["current", "superseded", "superseded"]


def test_a_decision_is_refused_if_it_bears_on_a_fact_that_was_not_seen(facts, gated):
    proposal = gated.remember("Lives in Basel", key="city", valid_from="2024-01-01")
    bern = facts.remember("Lives in Bern", key="city", valid_from="2020-01-01")
    seen = {proposal.id: "proposed"}
    with pytest.raises(ConflictError, match="'Lives in Bern' has been stated since"):
        facts._call(Approve, id=proposal.id, seen=seen)
    assert states(facts) == ["proposed", "current"]
    facts._call(Approve, id=proposal.id, seen=seen | {bern.id: "current"})
    assert states(facts) == ["current", "historical"]


def test_two_agents_behind_mcp_disagree_and_do_not_corroborate(facts):
    for agent, city in (("one", "Bern"), ("one", "Basel")):
        facts.remember(f"Lives in {city}", key="city", source="mcp", agent=agent)
    alone = facts.list()[1].confidence
    assert facts.remember("Lives in Basel", key="city", source="mcp", agent="two").confidence == alone
    facts.remember("Lives in Chur", key="city", source="mcp", agent="three")
    assert states(facts) == ["historical", "disputed", "disputed"]


def test_an_agent_replaces_what_it_said_before_statements_had_a_speaker(facts, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("forge_memory.engine.requests.facts.is_from_a_model", lambda _: False)
        facts.remember("Lives in Bern", key="city", source="mcp", agent="one")
    facts.remember("Lives in Basel", key="city", source="mcp", agent="one")
    assert states(facts) == ["historical", "current"]


def test_an_approved_correction_keeps_its_sentence_when_the_wrong_fact_is_erased(facts, gated):
    said = [gated.remember(text) for text in ("My appointment is on Friday.", "Sorry, I meant Thursday.")]
    wrong, right = (facts.approve(each.id) for each in said)
    facts.forget(wrong.id)
    [found] = facts.search("appointment")
    assert (found.id, found.normalized) == (right.id, "My appointment is on Thursday.")


@pytest.mark.parametrize(("text", "value"), [("Ana's home is in Bern.", "Bern"), ("Ana lives in Zug", None)])
def test_new_wording_keeps_the_value_that_it_still_gives(facts, gated, text, value):
    proposal = gated.remember("Ana lives in Bern", key="city", value="Bern")
    assert facts.approve(proposal.id, text=text).value == value
    stated = facts.remember("Ana lives in Bern", key="home", value="Bern")
    assert facts.correct(stated.id, text).value == value


def test_a_rejected_proposal_to_forget_is_only_in_the_log(facts, gated):
    fact = facts.remember("The safe is in the cellar")
    proposal = facts.reject(gated.forget(fact.id).id)
    assert ([each.id for each in facts.list()], facts.why(proposal.id).state) == ([fact.id], "rejected")


def test_a_side_that_is_archived_disputes_nothing(facts):
    first, _ = (facts.remember(f"Backups last {n} days", key="kept", source=f"s{n}") for n in (30, 14))
    facts.archive(first.id)
    assert states(facts) == ["archived", "current"]
    facts.restore(first.id)
    assert states(facts) == ["disputed", "disputed"]
