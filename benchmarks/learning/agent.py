"""The scripted agent. It knows the approaches that a task invites, but not which passes, and it forgets
everything when the task ends: all that it learns comes through the packet."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from random import Random

from benchmarks.learning.catalogue import HARMLESS_WRITES, NAME, READ_ONLY_NOISE, fill
from benchmarks.learning.interface import Advice, Packet
from benchmarks.learning.world import Task, Verdict, dice

PRAISE = (
    "For {topic}, {approach} worked.",
    "Use {approach} when it comes to {topic}.",
    "{title}: {approach} passed the check.",
)
BLAME = (
    "For {topic}, {approach} did not work.",
    "Avoid {approach} when it comes to {topic}.",
    "{title}: {approach} did not pass the check.",
)
WARNING = re.compile(r"\b(did not|do not|avoid|failed)\b")


@dataclass(frozen=True, kw_only=True)
class AgentParameters:
    # Rolled once an attempt for each distinct suggestion, so that a memory gains nothing by repeating itself.
    follow_rate: float = 0.85
    adapt_rate: float = 0.8
    # Runs a procedure that belongs to another family.
    misled_rate: float = 0.1
    # Leaves out a step of a procedure, other than the fix itself.
    slip_rate: float = 0.05
    # Thinks of the family's extra step when no procedure spells it out.
    extra_step_rate: float = 0.35
    max_noise_commands: int = 3
    noise_write_share: float = 0.2
    wrong_reflection_rate: float = 0.15


@dataclass(frozen=True, kw_only=True)
class Move:
    actions: tuple[str, ...]
    # The position in the packet of the advice that was followed.
    followed: int | None


class Agent:
    """Works on one task in one run."""

    def __init__(self, parameters: AgentParameters, task: Task, luck: str) -> None:
        self._parameters = parameters
        self._task = task
        self._luck = luck
        self._fixes = {words: fill(fix, task.name) for words, fix in task.family.approaches.items()}
        self._extra_step = fill(task.family.extra_step, task.name)
        self._tried: list[tuple[str, ...]] = []

    def act(self, packet: Packet) -> Move:
        steps, followed = self._follow(packet) or (self._explore(packet), None)
        move = Move(actions=self._with_noise(steps), followed=followed)
        self._tried.append(move.actions)
        return move

    def reflect(self, verdict: Verdict) -> str:
        """Words for the last attempt. They name an approach, and never the extra step."""
        random = self._dice("reflection")
        wrong = random.random() < self._parameters.wrong_reflection_rate
        wording = random.randrange(len(PRAISE))
        commands = {self._adapted(action) for action in self._tried[-1]}
        used = next((words for words, fix in self._fixes.items() if fix in commands), "a borrowed script")
        other = random.choice([words for words in self._fixes if words != used])
        text = (PRAISE if verdict.passed else BLAME)[wording].format(
            topic=self._task.family.topic,
            title=self._task.title,
            approach=other if wrong and verdict.passed else used,
        )
        if verdict.fault:
            return f"{text} {verdict.fault.moral}"
        return f"{text} Use {other} instead." if wrong and not verdict.passed else text

    def _follow(self, packet: Packet) -> tuple[list[str], int] | None:
        for position, advice in enumerate(packet.advice):
            steps = (
                self._from_procedure(advice, packet) if advice.procedure else self._from_text(advice, packet)
            )
            if steps:
                return steps, position
        return None

    def _from_procedure(self, advice: Advice, packet: Packet) -> list[str] | None:
        verbatim = [line for step in advice.procedure for line in step.splitlines()]
        adapted = [self._adapted(step) for step in verbatim]
        fix = next((step for step in adapted if step in self._fixes.values()), None)
        if fix is None:
            is_new = not any(set(verbatim) <= set(actions) for actions in self._tried)
            return verbatim if is_new and self._rolls("misled", self._parameters.misled_rate) else None
        if not self._takes_up(fix, adapted, packet):
            return None
        steps = adapted if self._rolls("adapt", self._parameters.adapt_rate) else verbatim
        if steps != adapted and any(set(steps) <= set(actions) for actions in self._tried):
            return None
        return [
            step
            for step, own in zip(steps, adapted, strict=True)
            if own == fix or not self._rolls(f"slip {own}", self._parameters.slip_rate)
        ]

    def _from_text(self, advice: Advice, packet: Packet) -> list[str] | None:
        for fix, is_warning in self._mentions(advice.text):
            if not is_warning and self._takes_up(fix, steps := self._improvise(fix), packet):
                return steps
        return None

    def _takes_up(self, fix: str, steps: Sequence[str], packet: Packet) -> bool:
        # A fix that failed alone is worth another try with the extra step; otherwise it is spent.
        essentials = {fix} | ({self._extra_step} & set(steps))
        failures = [*map("\n".join, self._tried), *packet.dead_ends]
        if any(all(_holds(failure, step) for step in essentials) for failure in failures):
            return False
        return self._rolls(f"follow {fix}", self._parameters.follow_rate)

    def _explore(self, packet: Packet) -> list[str]:
        hunches = dice(self._luck, "hunches").sample(list(self._fixes.values()), len(self._fixes))
        warned = {fix for advice in packet.advice for fix, warns in self._mentions(advice.text) if warns}

        def reluctance(fix: str) -> tuple[bool, bool, bool]:
            return (
                any(fix in actions for actions in self._tried),
                any(_holds(dead_end, fix) for dead_end in packet.dead_ends),
                fix in warned,
            )

        return self._improvise(min(hunches, key=reluctance))

    def _improvise(self, fix: str) -> list[str]:
        if not self._rolls("extra step", self._parameters.extra_step_rate):
            return [fix]
        return (
            [self._extra_step, fix] if self._task.family.extra_step_comes_first else [fix, self._extra_step]
        )

    def _with_noise(self, steps: list[str]) -> tuple[str, ...]:
        random = self._dice("noise")
        # Noise copied from a procedure counts, or replayed procedures would swell run after run.
        copied = sum(step in READ_ONLY_NOISE + HARMLESS_WRITES for step in steps)
        actions = list(steps)
        for _ in range(random.randint(0, self._parameters.max_noise_commands) - copied):
            writes = random.random() < self._parameters.noise_write_share
            command = random.choice(HARMLESS_WRITES if writes else READ_ONLY_NOISE)
            if command not in actions:
                actions.insert(random.randint(0, len(actions)), command)
        return tuple(actions)

    def _mentions(self, text: str) -> Iterator[tuple[str, bool]]:
        """Each fix that the text names, and whether its sentence warns against it."""
        for sentence in re.split(r"[.;]\s|\n", text.lower()):
            for words, fix in self._fixes.items():
                if words.lower() in sentence:
                    yield fix, bool(WARNING.search(sentence))

    def _adapted(self, step: str) -> str:
        family = self._task.family
        for template in (*family.approaches.values(), family.extra_step):
            if _pattern(template).fullmatch(step):
                return fill(template, self._task.name)
        return step

    def _dice(self, purpose: str) -> Random:
        return dice(self._luck, len(self._tried), purpose)

    def _rolls(self, purpose: str, rate: float) -> bool:
        return self._dice(purpose).random() < rate


def _holds(script: str, command: str) -> bool:
    # Whole words only: a command for /var is a prefix of the same command for /var/log.
    return f" {command} " in " {} ".format(script.replace("\n", " ").replace("; ", " "))


@cache
def _pattern(template: str) -> re.Pattern[str]:
    return re.compile(r"[\w./-]+".join(map(re.escape, template.split(NAME))))
