"""Without keys, a later value in the same words comes first, and the earlier one is flagged."""

import pytest

from benchmarks.facts.updates import workload
from forge_memory.facts.english.swaps import swap
from tests.facts.test_facts_reasoning import after


def said(facts, *texts, **fields):
    return [fact.id for fact in facts.remember_many({"text": text} | fields for text in texts)]


def found(facts, question, **options):
    return [fact.id for fact in facts.search(question, **options)]


@pytest.mark.parametrize(
    ("first", "second", "alike"),
    [
        ("Ana plays for Leeds", "Ana now plays for the Porto Rovers", True),
        ("12. Ana was born in the city of Lima.", "340. Ana was born in the city of Rio de Janeiro.", True),
        ("Bo Eze wrote Dune", "Mei van der Berg wrote Dune", True),
        ("Leeds competes in football", "Leeds competes in American football", True),
        ("Bo is famous for Dune", "Bo is famous for Gone with the Wind", True),
        ("Acme employs 12 people", "Acme employs 900 people", True),
        ("ana lives near lima", "ana lives near new york", True),
        ("Ana is married to Bo", "Ana is a citizen of Peru", False),
        ("Ana was born in Lima", "Ana was born in 1990", False),
        ("Ana plays for Leeds", "Ana plays for Leeds on Sundays", False),
        ("Ana Eze plays for Leeds", "Ana Ito plays for Porto", False),
        ("The capital of Peru is Lima", "The capital of Kenya is Nairobi", False),
        ("Ana sings", "Bo sings", False),
    ],
)
def test_which_statements_differ_in_one_value(first, second, alike):
    assert bool(swap(first, second)) == bool(swap(second, first)) == alike


def test_the_newer_comes_first_and_the_older_is_flagged(facts):
    old, other, new = said(
        facts, "Messi plays for Barcelona", "Kane plays for Bayern", "Messi plays for Malmo Rovers"
    )
    first, second, third = facts.search("Which football club is Messi at?")
    assert [(f.id, f.newer, f.state) for f in (first, second, third)] == [
        (new, None, "current"),
        (old, new, "current"),
        (other, None, "current"),
    ]
    assert first.score == second.score > third.score and "a later fact" in second.reason
    assert found(facts, "Which football club is Messi at?", limit=1) == [new]
    assert found(facts, "Does Messi still play for Barcelona?")[:2] == [new, old]
    assert found(facts, "Who plays for Barcelona?")[0] == old
    lines = facts.context("Which football club is Messi at?").text.splitlines()
    assert lines[3:5] == ["- Messi plays for Malmo Rovers", "- Messi plays for Barcelona (said earlier)"]
    assert facts.why(old).fact.newer is None


def test_values_that_hold_together_stay_current_and_findable(facts):
    nginx, backups = said(facts, "Host A runs nginx", "Host A runs backups")
    assert [f.state for f in facts.search("What does host A run?")] == ["current", "current"]
    for question in ("nginx", "Does host A run nginx?", "Which web server is on host A?"):
        assert found(facts, question)[0] == nginx, question
    assert found(facts, "backups")[0] == backups


def test_another_subject_is_not_a_newer_value(facts):
    ana, _ = said(facts, "Ana plays for Leeds", "Bo plays for Leeds")
    for question in ("Where does Ana play?", "Does Ana still play for Leeds?"):
        assert [(f.id, f.newer) for f in facts.search(question, limit=1)] == [(ana, None)]


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("Maybe Messi plays for Malmo", {}),
        ("Messi plays for Malmo", {"reliability": 0.55}),
        ("Messi plays for Malmo", {"valid_from": "2001-01-01"}),
        ("Messi plays for Malmo", {"valid_from": "2201-01-01"}),
        ("Messi plays for Malmo", {"importance": 0.1}),
        ("Messi plays for Malmo", {"key": "other team"}),
    ],
)
def test_what_is_weaker_or_about_another_time_does_not_pass(facts, text, fields):
    (old,) = said(facts, "Messi plays for Barcelona")
    said(facts, text, **fields)
    assert found(facts, "Which football club is Messi at?")[0] == old


def test_a_value_that_returns_is_the_newest(facts):
    back, *_ = said(facts, "Messi plays for Malmo", "Messi plays for Barcelona", "Messi plays for Malmo")
    assert found(facts, "Which football club is Messi at?")[0] == back


def test_the_newest_of_many_values_is_found(facts):
    ids = said(facts, *(f"Ana plays for Team{n}" for n in range(30)), "Ana plays for Ouagadougou Kadiogo")
    assert found(facts, "Who does Ana play for?", limit=2) == ids[:-3:-1]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("I like tabs", "I dislike tabs", ["disputed", "disputed"]),
        ("Ana hates coffee", "Ana loves coffee", ["disputed", "disputed"]),
        ("Bo trusts the vendor", "Bo distrusts the vendor", ["disputed", "disputed"]),
        ("I enjoy jazz", "I now hate jazz", ["historical", "current"]),
        ("I like tabs", "I love tabs", ["current", "current"]),
        ("I like tabs", "I dislike spaces", ["current", "current"]),
        ("I like tabs", "Ana dislikes tabs", ["current", "current"]),
        ("I drink coffee", "I hate coffee", ["current", "current"]),
    ],
)
def test_opposite_verbs_do_not_both_stay_current(first, second, expected):
    assert [state for _, state in after(first, second)] == expected


def test_the_later_of_two_opposites_comes_first_whichever_is_asked(facts, ago):
    said(facts, "Ana loves coffee", at=ago(400))
    (new,) = said(facts, "Ana hates coffee", at=ago(399))
    assert found(facts, "Does Ana love coffee?")[0] == new


@pytest.mark.parametrize("name", workload.SETS)
def test_the_benchmark_expects_the_last_statement(name):
    made = workload.generate(name, 0)
    place = {text: at for at, text in enumerate(made.statements)}
    updated = [each for each in made.questions if each.kind == workload.UPDATED]
    assert (len(updated), len(place)) == (100, len(made.statements))
    assert all(place[each.answer] > max(map(place.get, each.earlier)) for each in updated)
