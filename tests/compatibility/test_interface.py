import click
import pytest

from tests.compatibility import interface


def test_a_program_written_against_the_release_keeps_working(skill):
    released = set(interface.SNAPSHOT.read_text().splitlines())
    assert {line.split()[0] for line in released} == {
        "module",
        "python",
        "command",
        "route",
        "tool",
        "setting",
    }
    assert interface.breaks(released, interface.describe()) == []


@pytest.mark.parametrize(
    ("changed", "compatible"),
    [
        (lambda query, limit=4, *, user=None, fresh=False: None, True),
        (lambda query="", limit=4, user=None: None, True),
        (lambda query, limit=4: None, False),
        (lambda text, limit=4, *, user=None: None, False),
        (lambda query, limit=5, *, user=None: None, False),
        (lambda query, *, limit=4, user=None: None, False),
        (lambda query, fresh=False, limit=4, *, user=None: None, False),
        (lambda query, limit=4, *, user=None, fresh: None, False),
    ],
)
def test_which_changes_to_a_function_are_noticed(changed, compatible):
    old, new = (
        set(interface.of_function("f", each, []))
        for each in (lambda query, limit=4, *, user=None: None, changed)
    )
    assert (interface.breaks(old, new) == []) == compatible


@pytest.mark.parametrize(
    ("fields", "required", "as_sent", "as_answer"),
    [
        ({"id": {"type": "string"}, "more": {"type": "string"}}, ["id"], True, True),
        ({"id": {"type": "string"}, "more": {"type": "string"}}, ["id", "more"], False, True),
        ({"id": {"type": "string"}}, [], True, False),
        ({"id": {"anyOf": [{"type": "string"}, {"type": "null"}]}}, ["id"], True, False),
        ({"id": {"type": "integer"}}, ["id"], False, False),
        ({}, [], False, False),
    ],
)
def test_which_changes_to_a_body_are_noticed(fields, required, as_sent, as_answer):
    schemas = (
        {"properties": {"id": {"type": "string"}}, "required": ["id"]},
        {"properties": fields, "required": required},
    )
    for sent, compatible in ((True, as_sent), (False, as_answer)):
        old, new = (set(interface.of_schema("body", each, {}, sent=sent)) for each in schemas)
        assert (interface.breaks(old, new) == []) == compatible


def test_which_changes_to_a_command_are_noticed():
    def lines(*options):
        return set(interface.commands(click.Command("c", params=list(options))))

    skill = click.Option(["--skill"])
    assert interface.breaks(lines(skill), lines(skill, click.Option(["--more"]))) == []
    assert interface.breaks(lines(skill), lines(click.Option(["--name"])))
    assert interface.breaks(lines(skill), lines(skill, click.Option(["--more"], required=True)))
