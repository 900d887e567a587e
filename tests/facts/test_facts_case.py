"""Case sets two values apart only where it can matter."""

from dataclasses import replace

import pytest

from forge_memory.facts import intake
from forge_memory.facts.beliefs.derive import derive
from tests.facts.test_facts_reasoning import after, said, states

APART = [
    ("/srv/Data", "/srv/data"),
    ("C:\\Users\\Ana", "c:\\users\\ana"),
    ("README.md", "readme.md"),
    (".Rprofile", ".rprofile"),
    ("https://example.org/Docs", "https://example.org/docs"),
    ("5 Mb", "5 MB"),
    ("5Mb", "5MB"),
    ("Gb", "GB"),
    ("20 mW", "20 MW"),
    ("3 m", "3 M"),
    ("100 Mbps", "100 MBps"),
    ("aB3xZ", "Ab3Xz"),
    ("userId", "userid"),
    ("MAX_SIZE", "max_size"),
    ("ls -R", "ls -r"),
    ("`git push Origin main`", "`git push origin main`"),
    ("Run()", "run()"),
]
REPEATS = [
    ("Friday", "friday"),
    ("FRIDAY", "Friday."),
    ("New York", "new york"),
    ("Jean-Luc O'Neill", "jean-luc o'neill"),
    ("Friday at 3 PM", "friday at 3 pm"),
    ("3PM", "3pm"),
    ("3 May", "3 may"),
    ("20 USD", "20 usd"),
    ("12 Elm Street", "12 elm street"),
    ("Ana@Example.org", "ana@example.org"),
    ("Zürich", "ZÜRICH"),
]


@pytest.mark.parametrize(("old", "new"), APART)
def test_a_value_whose_case_matters_is_another_value(old, new):
    assert states(said(old, 1), said(new, 2)) == [(old, "historical"), (new, "current")]
    assert len(states(said(old, 1), said(new, 2) | {"value": None})) == 2
    assert len(after(f"The setting is {old}", f"The setting is {new}")) == 2


@pytest.mark.parametrize(("old", "new"), REPEATS)
def test_plain_words_in_another_case_are_a_repeat(old, new):
    assert states(said(old, 1), said(new, 2)) == [(old, "current")]
    assert len(after(f"The choice is {old}", f"the choice is {new}")) == 1


def test_subjects_that_differ_in_case_are_two_things():
    found = after("The size of /srv/Data is 5 GB", "The size of /srv/data is now 7 GB")
    assert [state for _, state in found] == ["current", "current"]


def test_an_older_log_stays_merged_until_the_value_is_said_again():
    entries = [
        replace(intake.statement(said(value, at)), position=at, strict=at == 2)
        for at, value in enumerate(("/srv/Data", "/srv/data", "/srv/data"))
    ]
    assert [fact.value for fact in derive(entries[:2])] == ["/srv/Data"]
    assert [(f.value, bool(f.superseded_by)) for f in derive(entries)] == [
        ("/srv/Data", True),
        ("/srv/data", False),
    ]


def test_the_newer_spelling_is_served_first_without_a_key(facts):
    for path in ("/srv/Data", "/srv/data"):
        facts.remember(f"Host A mounts {path}")
    assert [(f.text[-4:], f.state) for f in facts.search("mounts")] == [
        ("data", "current"),
        ("Data", "current"),
    ]
