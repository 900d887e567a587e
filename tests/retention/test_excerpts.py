"""What stays of an output, with no server."""

import pytest

from dream.excerpts import DROPPED, with_excerpts
from dream.model import Action

NOISE = "\n".join(f"compiling the part {'abcdefgh'[line % 8]} of the program" for line in range(40))


def kept(*actions, output="", is_private=False):
    steps, verifier = with_excerpts(actions, output, is_private=is_private)
    return [each.output for each in steps] if actions else verifier


@pytest.mark.parametrize(
    ("action", "excerpt"),
    [
        (Action(command="make", ok=True, output=NOISE), DROPPED),
        (Action(command="make", output=NOISE), DROPPED),
        (Action(command="make", ok=True, output="done"), "done"),
        (Action(command="make", ok=False, output=f"{NOISE}\nfatal: no rule"), f"fatal: no rule\n{DROPPED}"),
        (
            Action(command="python x.py | tail", ok=True, output=f"{NOISE}\nImportError: no x"),
            f"ImportError: no x\n{DROPPED}",
        ),
    ],
)
def test_only_an_error_stays(action, excerpt):
    assert kept(action) == [excerpt]
    assert kept(Action(command=action.command, ok=action.ok, output=excerpt)) == [excerpt]


def test_the_verifier_s_error_lines_stay_in_their_order():
    output = f"error: one\n{NOISE}\nconnection refused\nerror: two\n{NOISE}"
    assert kept(output=output) == f"error: one\nconnection refused\nerror: two\n{DROPPED}"
    assert kept(output=f"{NOISE}\nall is well") == f"{DROPPED}\nall is well"


def test_an_id_that_a_later_step_used_stays():
    found = Action(tool="find_mail", args={"from": "ana"}, output=f"{NOISE}\nids: 00417 and 00999\n{NOISE}")
    assert kept(found, Action(tool="delete_mail", args={"id": "00417"})) == [f"{DROPPED} … 00417", ""]


def test_what_a_note_may_be_made_of_stays_whole_unless_it_is_private():
    listing = Action(command="ls", ok=True, output="Makefile\nREADME\ndocs\nsource\ntests")
    assert (kept(listing), kept(listing, is_private=True)) == ([listing.output], [DROPPED])
