"""Recall where tasks use a project's own program, whose subcommands each serve one kind of work."""

import pytest

from tests.client.helpers import attempt, failed, procedures, recall


@pytest.mark.parametrize(
    ("title", "step", "new_title", "served"),
    [
        (
            "Set the timeout of cart to 43",
            "ops set cart timeout 43",
            "Set the retries of mail to 7",
            "ops set mail retries 7",
        ),
        (
            "Block 192.0.2.4 for good",
            "ops block 192.0.2.4",
            "192.0.2.99 sends spam, so block it",
            "ops block 192.0.2.99",
        ),
        (
            "Deploy version 6.5 of billing",
            "ops deploy billing 6.5",
            "Deploy the latest of billing",
            "ops deploy billing 6.5",
        ),
    ],
)
def test_values_are_swapped_for_their_like(memory, title, step, new_title, served):
    attempt(memory, "old", [step], title=title)
    assert procedures(recall(memory, "new", new_title)) == [[served]]


def test_no_version_is_put_together_from_words(memory):
    attempt(memory, "old", ["ops deploy billing 6.5"], title="Deploy version 6.5 of the billing service")
    served = procedures(recall(memory, "new", "Set timeout to 96 for the billing service"))
    assert served in ([], [["ops deploy billing 6.5"]], [["ops deploy billing <value>"]])


def test_a_task_that_names_an_operation_gets_a_pass_that_ran_it(memory):
    attempt(memory, "old", ["ops rotate", "ops apply"], title="The auditors want fresh credentials")
    assert procedures(recall(memory, "new", "Rotate everything before the holidays")) == [
        ["ops rotate", "ops apply"]
    ]
    assert procedures(recall(memory, "other", "Tidy everything before the holidays")) == []


def test_errors_of_other_work_and_errors_that_the_steps_avoid_are_left_out(memory):
    for name in ("cart", "mail"):
        refused = failed(f"ops deploy {name}", f"error: {name} is taking traffic; drain it first")
        attempt(
            memory, f"d-{name}", [refused, f"ops drain {name}", f"ops deploy {name}"], title=f"Deploy {name}"
        )
    attempt(memory, "key", ["ops rotate"], title="The auditors want fresh credentials")
    memory.dream(graph=False)
    assert len(recall(memory, "unknown", "Paint the fence").pitfalls) == 1
    for title in ("Deploy search", "Rotate everything before the holidays"):
        packet = recall(memory, title, title)
        assert packet.lessons and packet.pitfalls == []


@pytest.mark.parametrize(
    ("steps", "lines"),
    [
        (["echo on > etc/mode", "ops apply"], ["echo on > etc/mode && ops apply"]),
        (["open door", "take key"], ["open door", "take key"]),
        (["echo on > etc/mode; sync", "ops apply"], ["echo on > etc/mode; sync", "ops apply"]),
    ],
)
def test_a_shell_step_that_an_attempt_stopped_short_of_is_joined_on(memory, steps, lines):
    item = memory.run().item("task")
    item.record(steps[:1], passed=False)
    item.record(steps, passed=True)
    memory.dream(graph=False)
    packet = item.recall()
    assert procedures(packet) == [steps] and packet.text.splitlines()[3:-1] == lines
