"""The pure part: no database, and no clock."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forge_memory.facts import intake
from forge_memory.facts.beliefs.decay import as_of, decay, is_live
from forge_memory.facts.beliefs.derive import derive
from forge_memory.facts.english.wording import noise
from forge_memory.facts.matching import finder
from forge_memory.facts.search.packing import standing

NOW = datetime(2026, 1, 1, tzinfo=UTC)
quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def day(number):
    return NOW - timedelta(1000 - number)


def said(value, at, **fields):
    return {"text": f"It is {value}", "key": "k", "value": value, "at": day(at)} | fields


def facts_of(*statements):
    entries = [replace(intake.statement(each), position=at) for at, each in enumerate(statements)]
    return [as_of(fact, NOW) for fact in derive(entries)]


def states(*statements):
    return [(fact.value, fact.state) for fact in facts_of(*statements)]


def after(*texts, seconds_apart=30):
    """Each fact's text and state, once the texts have been said with no key."""
    threads = {}
    for at, text in enumerate(texts):
        entry = intake.statement({"text": text, "at": day(990) + timedelta(seconds=seconds_apart * at)})
        known = [fact for entries in threads.values() for fact in derive(entries)]
        keys = finder.lookup_keys(finder.read(entry.normalized)) + finder.likeness_keys(entry.normalized)
        filed = {f.thread for f in known if any(each <= finder.filing_keys(f.normalized) for each in keys)}
        entry = finder.attach(replace(entry, position=at), [f for f in known if f.thread in filed])
        threads.setdefault(entry.thread, []).append(entry)
    found = sorted(
        (fact for entries in threads.values() for fact in derive(entries)), key=lambda f: f.position
    )
    return [(fact.normalized, as_of(fact, NOW).state) for fact in found]


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (said("b", 2, source="ann"), ["historical", "current"]),
        (said("b", 2, source="bob"), ["disputed", "disputed"]),
        (said("b", 200, source="bob"), ["historical", "current"]),
        (said("b", 200, source="bob", kind="identity"), ["disputed", "disputed"]),
        (said("b", 2, source="bob", valid_from=day(2)), ["historical", "current"]),
        (said("b", 2, source="bob", valid_from=day(2000)), ["current", "upcoming"]),
        (said("b", 2, source="bob", reliability=0.97), ["superseded", "current"]),
        (said("b", 2, source="bob", reliability=0.3, valid_from=day(2)), ["current", "superseded"]),
        (said("b", 2, source="ann", text="It might be b"), ["current", "uncertain"]),
        (said("b", 2, source="ann", basis="inference"), ["current", "uncertain"]),
        (said("b", 2, source="ann", valid_until=day(0)), ["current", "historical"]),
        (said("A.", 2, source="bob"), ["current"]),
    ],
)
def test_what_a_second_statement_is(second, expected):
    assert [state for _, state in states(said("a", 1, source="ann"), second)] == expected


def test_only_an_independent_source_adds_confidence():
    once = facts_of(said("a", 1, source="ann"))[0].confidence
    assert facts_of(*(said("a", n, source="Ann") for n in range(50)))[0].confidence == once
    assert facts_of(said("a", 1, source="ann"), said("a", 2, source="bob"))[0].confidence > once


def test_a_crowd_of_weak_sources_does_not_outvote_a_reliable_one():
    crowd = [said("b", 2, source=f"puppet{n}", reliability=0.2) for n in range(50)]
    assert states(said("a", 1, source="hr", reliability=0.9), *crowd) == [
        ("a", "current"),
        ("b", "superseded"),
    ]


def test_a_value_that_returns_is_a_new_fact_and_a_late_arrival_splits_a_repeat():
    first, middle, last = (said(v, 900, valid_from=day(n)) for v, n in (("a", 1), ("b", 5), ("a", 9)))
    assert states(first, last) == [("a", "current")]
    assert states(first, last, middle) == [("a", "historical"), ("a", "current"), ("b", "historical")]


statements = st.lists(
    st.tuples(
        st.sampled_from("abc"),
        st.sampled_from(["ann", "bob", "cy"]),
        st.sampled_from([0.3, 0.8, 0.95]),
        st.none() | st.integers(0, 20),
        st.none() | st.integers(21, 40),
    ),
    min_size=1,
    max_size=7,
).map(
    lambda rows: [
        said(
            v,
            25 * n,
            id=f"s{n}",
            source=s,
            reliability=r,
            valid_from=day(a) if a else None,
            valid_until=b and day(b),
        )
        for n, (v, s, r, a, b) in enumerate(rows)
    ]
)


@quick
@given(statements.flatmap(lambda given: st.tuples(st.just(given), st.permutations(given))))
def test_the_order_of_arrival_changes_nothing(orders):
    def outcome(order):
        return {
            (frozenset(f.statements), f.state, f.confidence, f.valid_from, f.valid_until)
            for f in facts_of(*order)
        }

    assert outcome(orders[0]) == outcome(orders[1])


@quick
@given(statements)
def test_every_statement_is_in_one_fact_and_at_most_one_fact_is_current(given):
    facts = facts_of(*given)
    assert sorted(id for fact in facts for id in fact.statements) == sorted(each["id"] for each in given)
    assert sum(fact.state == "current" for fact in facts) <= 1
    for fact in derive([replace(intake.statement(each), position=at) for at, each in enumerate(given)]):
        columns = standing(fact)
        assert is_live(fact, NOW) == (columns["believed"] and NOW.timestamp() < columns["lives_until"])


def test_decay_follows_the_kind():
    def faded(kind, **fields):
        return facts_of(said("a", 635, kind=kind, **fields))[0].decay

    assert faded("event") == 0 < faded("name") < 0.01 < faded("job") < faded("price") < 0.95
    assert faded("deadline", valid_until=NOW + timedelta(1)) == 0
    assert faded("deadline", valid_until=NOW - timedelta(10)) > 0.95
    assert faded("job", reliability=0.5) > faded("job", reliability=0.95)
    reaffirmed = facts_of(said("a", 635, kind="job"), said("a", 900, kind="job"))[0]
    assert decay(reaffirmed, NOW) < faded("job")


@pytest.mark.parametrize(
    ("first", "second", "state"),
    [
        ("I work at Company A", "I left Company A", "historical"),
        ("Ana works for Acme", "Ana no longer works for Acme", "historical"),
        ("My manager is Ana", "I now report to Bo", "historical"),
        ("My manager reports to Ana", "My manager now reports to Bo", "historical"),
        ("Ana: I moved to Paris", "Ana: I moved to Rome", "historical"),
        ("Note: I moved to Paris", "Update: I moved to Rome", "historical"),
        ("The demo is on Friday", "Make that Monday", "superseded"),
        ("I eat meat", "I don't eat meat anymore", "historical"),
        ("I play tennis", "I stopped playing tennis", "historical"),
        ("I own a Volvo", "I sold my Volvo", "historical"),
        ("I work at Acme", "I quit my job", "historical"),
        ("i live in paris", "i moved to berlin last month", "historical"),
        ("The app runs on AWS", "The app now runs on GCP", "historical"),
        ("We use Jira for tickets", "We now use Linear for tickets", "historical"),
        ("I prefer dark mode", "I now prefer light mode", "historical"),
        ("The cat weighs 4 kg", "Misread it, it is 5 kg", "superseded"),
        ("My exam is on Monday", "I have an exam on Friday", "disputed"),
        ("I am single", "I'm married now", "historical"),
        ("We use Jenkins", "Jenkins was replaced by Drone", "historical"),
        ("The meeting is in room 3", "The meeting moved to room 4", "historical"),
        ("The limit is 100", "Because of abuse, the limit was lowered to 50", "historical"),
        ("The appointment is on Friday", "Actually, the appointment is on Thursday", "superseded"),
        ("My name is Jon", "Sorry, I meant John", "superseded"),
        ("I am allergic to nuts", "Turns out I'm not allergic to nuts", "superseded"),
        ("The launch is on Friday", "The launch is not on Friday", "disputed"),
        ("Bo is 31 years old", "Bo is 32 years old", "disputed"),
        ("The limit is 100", "We trimmed the limit to 50", "historical"),
        ("My shell is Bash", "I ditched Bash for Zsh", "historical"),
        ("The demo is on Friday", "Sorry, I got my days muddled, it's Monday", "superseded"),
        ("The sofa is grey", "The colour of the sofa is green", "disputed"),
        ("The server is up", "I think the server is down", "current"),
    ],
)
def test_what_wording_does_to_the_one_fact_that_it_is_about(first, second, state):
    assert after("The sky is grey", first, second)[1] == (first, state)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Host A runs nginx", "Host A runs backups"),
        ("Host A runs nginx", "Host A now runs backups"),
        ("Host A runs nginx", "Actually, host A runs backups"),
        ("Host A has 4 cores", "Host B now has 8 cores"),
        ("Host 1 is down", "Host 2 is up now"),
        ("I like tea", "I like coffee now"),
        ("I live in Paris", "My sister moved to Rome"),
        ("My sister lives in Paris", "I moved to Rome"),
        ("My manager lives in Paris", "I moved to Rome"),
        ("My manager is Ana", "My manager now reports to Bo"),
        ("My manager is Ana", "My boss reports to Bo"),
        ("Ana: I moved to Paris", "Bo: I moved to Rome"),
        ("Ana: I moved to Rome", "Bo: I moved to Rome"),
        ("user: my rent is now 900", "assistant: my rent is now 950"),
        ("I want to see the glacier", "I want to see you make that happen"),
        ("I want a quiet flat", "I paint now. It calms me down. I want a quiet studio, actually."),
        ("I report to Ana", "My manager is now managed by Bo"),
        ("Jo's manager is Ana", "Jo's manager now reports to Bo"),
        ("My manager reports to Bo", "My manager is now Ana"),
        ("My employer is Acme", "My employer now works for Globex"),
        ("I live in Paris", "I moved to a standing desk"),
        ("I live in Paris", "I might move to Rome"),
        ("I live in Paris", "I want to move to Rome"),
        ("I live in Paris", "I almost moved to Rome"),
        ("I live in Paris", "I haven't moved to Rome"),
        ("I live in Paris", "I used to live in Rome"),
        ("I live in Paris", "I moved to Rome in 2009"),
        ("I live in Paris", "I will move to Rome"),
        ("I love Paris", "I left Paris"),
        ("I work at Acme", "I joined a gym"),
        ("I work at Acme", "I also work at Globex now"),
        ("I work at Acme", "I left my keys at Acme"),
        ("I work at Acme", "I never left Acme"),
        ("I work at Acme", "I left Acme early today"),
        ("I work at Acme", "Tom left Acme"),
        ("I live in Paris and work at Acme", "I moved to Rome"),
        ("Tom has 2 cats", "I have 3 cats now"),
        ("Tom's rent is 900", "My rent rose to 950"),
        ("The plan costs $20 a month", "The plan now costs $200 a year"),
        ("The demo is on Friday", "The demo is now at 3pm"),
        ("The shop opens at 9am", "The shop now closes at 6pm"),
        ("The fee is 12", "The fee was 10"),
        ("We use Jira for tickets", "We now use Slack for chat"),
        ("The app runs on Linux", "The app runs on GCP"),
        ("The demo is on Friday", "Sorry, I was in a meeting"),
        ("My name is Jo", "Sorry, it is complicated"),
        ("The demo is on Friday", "No problem, see you Monday"),
        ("My car is a Volvo", "I have a bike"),
        ("I ran 5 km", "I ran 7 km"),
        ("I swim on Mondays", "I swim on Thursdays"),
        ("My friend is Ana", "My new friend is Bo"),
        ("The flight to Rome is on Monday", "The flight from Rome is on Friday"),
        ("Alice reports to Bob", "Bob reports to Alice"),
        ("The demo is on Friday", "I meant to call you"),
        ("I know C", "I know C++"),
        ("Ana lives in Paris", "Ana flew from Paris to Rome"),
        ("Ana is 31", "Ana has 2 cats now"),
        ("Ana is 31", "Ana counted to 10"),
        ("My dentist is Dr Li", "My dentist moved to Rome"),
        ("My dentist is Dr Li", "My dentist lives in Rome"),
        ("Jo's wife works at Acme", "Jo has left Acme for Globex"),
        ("My shell is Bash", "Tom ditched Bash for Zsh"),
        ("The limit is 100", "We wanted to trim the limit to 50"),
        ("The limit is 100", "We trimmed the limit to 50 in 2009"),
        ("The demo is on Friday", "Sorry, I called the dentist, it is Monday"),
    ],
)
def test_a_statement_about_something_else_leaves_a_fact_alone(first, second):
    found = after(first, second)
    assert (found[0], len(found)) == ((first, "current"), 2)


def test_likeness_acts_on_neither_of_two_facts_that_fit_equally():
    found = after("My shell is Bash", "My scripting language is Bash", "I ditched Bash for Zsh")
    assert [state for _, state in found] == ["current"] * 3


def test_a_fragment_is_completed_from_what_it_corrects():
    assert after("The demo is on Friday at 3pm", "Sorry, I meant Thursday", "No wait, 4pm") == [
        ("The demo is on Friday at 3pm", "superseded"),
        ("The demo is on Thursday at 3pm", "superseded"),
        ("The demo is on Thursday at 4pm", "current"),
    ]


def test_a_fragment_with_two_matches_acts_on_neither_unless_one_was_just_said():
    texts = ["The demo is on Friday", "The party is on Friday"]
    assert [state for _, state in after(*texts, "Sorry, I meant Thursday")] == ["current"] * 3
    spaced = after(*texts, "Sorry, I meant Thursday", seconds_apart=100)
    assert [state for _, state in spaced] == ["current", "superseded", "current"]


@pytest.mark.parametrize("text", ["ok, thanks!", "Hi there", "???", "hmm", "What time is it?"])
def test_noise_has_a_reason(text):
    assert noise(text).startswith("it ")


VOCABULARY = """I my the a user 's is was not now no longer moved to from left at in as with for job new
    renamed replaced took over there Sorry, meant actually instead of Friday 3pm 5 $9 Acme A , ; : - and
    but it of leads stopped using changed status number 北京""".split()  # noqa: SIM905


@settings(quick, max_examples=600)
@given(
    st.lists(
        st.lists(st.sampled_from(VOCABULARY), min_size=1, max_size=7).map(" ".join), min_size=1, max_size=3
    )
)
def test_any_jumble_of_words_is_read_and_kept(texts):
    assert 1 <= len(after("The demo is on Friday", *texts)) <= len(texts) + 1


def test_a_sentence_about_a_pronoun_merges_with_its_repeat():
    assert after("She likes tea", "she likes tea.") == [("She likes tea", "current")]
