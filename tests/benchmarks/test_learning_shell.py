import shlex
import subprocess
from random import Random

import pytest

from benchmarks.learning.catalogue import FAMILIES, HARMLESS_WRITES, READ_ONLY_NOISE, fill
from benchmarks.learning.detours import missing_tool
from benchmarks.learning.machine import Action, Machine
from benchmarks.learning.removals import REMOVALS
from benchmarks.learning.requirements import ROUTINES
from benchmarks.learning.shell import command, commands
from benchmarks.learning.spelling import Habits, Speller

EAGER = Habits(sudo=0.5, full_path=0.5, shuffled_options=0.5, other_quotes=0.5, subshell=0.5)
TEXTS = [
    *(fill(step, one.names[0]) for one in FAMILIES for step in (*one.approaches.values(), one.extra_step)),
    *(step for routine in ROUTINES.values() for step in routine.before + routine.after),
    *READ_ONLY_NOISE,
    *HARMLESS_WRITES,
]
STRIPPED = Machine(REMOVALS)


def spelled(steps, luck, habits=EAGER):
    speller = Speller(habits, Random(luck))
    return [speller.spell(line) for line in speller.lines(steps)]


def test_every_spelling_reads_as_the_same_commands():
    steps = commands(*TEXTS)
    for luck in range(20):
        assert commands(*spelled(steps, luck)) == steps


def test_commands_that_differ_stay_apart():
    assert len(set(commands(*TEXTS))) == len(set(TEXTS))
    assert command("mount -o ro --bind /a /b") != command("mount --bind -o ro /b /a")
    assert command("find . -name x -delete") != command("find . -delete -name x")


def test_each_habit_shows():
    steps = commands("id", "dnf install -y aide")
    seen = "\n".join(line for luck in range(100) for line in spelled(steps, luck, Habits()))
    for mark in ("sudo dnf", "/usr/bin/dnf", "dnf -y install", "aide -y", '"aide"', "id && dnf", "bash -c"):
        assert mark in seen


def test_a_real_shell_passes_the_same_arguments_under_other_quotes():
    habits = Habits(sudo=0, full_path=0, shuffled_options=0, other_quotes=1, subshell=0.5)
    # Each is only printed, so none may redirect, pipe or glob.
    printable = [text for text in TEXTS if not any(mark in text for mark in (" > ", " >> ", " | ", "/*."))]
    steps = commands(*(f"printf '%s\\n' {text}" for text in printable))
    script = "\n".join(spelled(steps, 0, habits))
    printed = subprocess.run(["bash"], input=script, capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == [word for text in printable for word in shlex.split(text)]


@pytest.mark.parametrize(
    ("script", "error", "tool"),
    [
        ("dnf check-update", "bash: dnf: command not found", "dnf"),
        ("sudo dnf check-update", "sudo: dnf: command not found", "dnf"),
        ("id && /usr/sbin/auditctl -s", "bash: /usr/sbin/auditctl: No such file or directory", "auditctl"),
        ("sudo bash -c 'id && rpm -q x'", "bash: line 1: rpm: command not found", "rpm"),
        ("systemctl --now mask x", "Unknown command verb 'mask'.", "systemctl mask"),
        ("cat /etc/<value>", "bash: value: No such file or directory", None),
    ],
)
def test_a_step_fails_as_a_shell_or_its_program_would_and_the_error_names_the_tool(script, error, tool):
    assert STRIPPED.run(script) == Action(script, ok=False, output=error)
    assert missing_tool(error, commands(script)) == tool


def test_a_failure_stops_a_chain_but_not_a_script():
    assert STRIPPED.effects(["id && rpm -q x && uptime"]) == commands("id")
    assert STRIPPED.effects(["id\nrpm -q x; uptime"]) == commands("id", "uptime")
    assert STRIPPED.run("rpm -q x; uptime").ok


def test_a_successor_is_there_only_once_its_program_is_gone():
    assert STRIPPED.run("dnf5 check-update").ok
    assert not Machine().run("dnf5 check-update").ok
