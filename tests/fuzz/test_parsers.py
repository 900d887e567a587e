"""Each fuzz target on spoiled samples, and on every input that once broke it."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from forge_memory import InvalidInputError
from forge_memory.core import inputs, nested_inputs
from tests.fuzz import samples
from tests.fuzz.spoiling import ODD_VALUES, spoiled
from tests.fuzz.targets import TARGETS, written

SEEDED = settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
PIECES = st.binary(max_size=6) | st.sampled_from(ODD_VALUES).map(written)


@pytest.mark.parametrize("name", TARGETS)
@SEEDED
@given(random=st.randoms(use_true_random=True), piece=PIECES)
def test_spoiled_input_is_read_or_refused(name, random, piece):
    target = TARGETS[name]
    sample = random.choice(target.samples)
    whole = written(sample)
    start = random.randrange(len(whole))
    target.run(whole[:start] + piece + whole[start + random.randrange(8) :])
    target.run(written(spoiled(spoiled(sample, random), random)))


@pytest.mark.parametrize("name", TARGETS)
def test_the_first_sample_is_read(name):
    TARGETS[name].parse(written(TARGETS[name].samples[0]))


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("dates", "1:" + "9" * 40),
        ("hook_events", "[" * 2000),
        ("hook_events", '"text"'),
        ("hook_events", {"hook_event_name": 1.5, "session_id": "s"}),
        ("hook_events", samples.HOOK_EVENTS[0] | {"tool_input": [1]}),
        ("hook_events", samples.HOOK_EVENTS[1] | {"tool_input": {"file_path": "\0"}}),
        ("import_formats", '{"item": "a", "output": ' + "[" * 900 + "]" * 900 + "}"),
    ],
)
def test_a_finding_is_refused(name, found):
    with pytest.raises(InvalidInputError):
        TARGETS[name].parse(written(found))


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("fact_rows", {"text": "I live in Oslo", "tags": "[" * 2000}),
        ("import_formats", samples.ATTEMPTS[3] | {"instance_id": "é" * 240}),
        ("import_formats", samples.ATTEMPTS[4] | {"continued_trajectory_ref": "é" * 240}),
        ("import_formats", samples.ATTEMPTS[4] | {"continued_trajectory_ref": "\ud800"}),
        ("masking", "\x1b\x1b[m[m"),
        ("urls", "http://h/\udcff"),
    ],
)
def test_a_finding_is_read(name, found):
    TARGETS[name].parse(written(found))


@pytest.mark.parametrize("secret", ["--password x", "token=abcdefgh", "https://a:b@c"])
def test_a_cut_anywhere_near_a_secret_survives_cleaning_again(secret):
    for before in range(20, 50):
        once = inputs.text(f"{'.' * before} {secret} {'.' * 200} {secret} {'.' * before}", "text", 100)
        assert (inputs.text(once, "text", 100), len(once) <= 100) == (once, True)


def test_cleaned_actions_survive_cleaning_again():
    given = [{"tool": "t", "args": ["token=a " * 9_000] * 3, "output": {"password": "a"}}]
    (once,) = nested_inputs.actions(given)
    again = {"tool": "t", "args": json.loads(json.dumps(once.args)), "output": once.output}
    assert nested_inputs.actions([again]) == (once,)
