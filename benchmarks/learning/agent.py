"""The scripted agent. It knows the approaches that a task invites, but not which passes, and it forgets
everything when the task ends: all that it learns comes through the packet."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from random import Random

from benchmarks.learning.catalogue import HARMLESS_WRITES, READ_ONLY_NOISE
from benchmarks.learning.detours import Detour, missing_tool, rerouted
from benchmarks.learning.interface import Advice, Packet
from benchmarks.learning.machine import Action, Machine
from benchmarks.learning.reflections import mentions, reflection
from benchmarks.learning.removals import COUNTERPARTS
from benchmarks.learning.repertoire import Repertoire
from benchmarks.learning.shell import Command, command, commands
from benchmarks.learning.spelling import Habits, Speller
from benchmarks.learning.world import Task, Verdict, dice

_NOISE = frozenset(commands(*READ_ONLY_NOISE, *HARMLESS_WRITES))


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
    # The same for its category's routine, whether or not this site asks for it.
    routine_rate: float = 0.12
    # Works out which program has replaced a missing one. Rolled once an attempt.
    recovery_rate: float = 0.4
    max_noise_commands: int = 3
    noise_write_share: float = 0.2
    wrong_reflection_rate: float = 0.15
    habits: Habits = field(default_factory=Habits)


@dataclass(frozen=True, kw_only=True)
class Move:
    actions: tuple[Action, ...]
    # The position in the packet of the advice that was followed.
    followed: int | None

    @property
    def scripts(self) -> tuple[str, ...]:
        return tuple(action.command for action in self.actions)


@dataclass(frozen=True, kw_only=True)
class _Briefing:
    """What the agent has taken from a packet for this attempt, whichever fix it chooses."""

    before: list[Command]
    after: list[Command]
    detours: list[Detour]
    dead_ends: list[set[Command]]


class Agent:
    """Works on one task in one run."""

    def __init__(self, parameters: AgentParameters, task: Task, luck: str, machine: Machine) -> None:
        self._parameters = parameters
        self._task = task
        self._luck = luck
        self._machine = machine
        self._repertoire = Repertoire(task, luck)
        self._tried: list[set[Command]] = []
        # By tool: those that it has itself found missing.
        self._met: dict[str, Detour] = {}
        # The last attempt's steps, if a missing tool stopped one of them.
        self._interrupted: list[Command] = []

    def act(self, packet: Packet) -> Move:
        briefing = _Briefing(
            before=self._required(packet, before=True),
            after=self._required(packet, before=False),
            detours=self._detours(packet),
            dead_ends=[set(map(self._repertoire.filled, commands(one))) for one in packet.dead_ends],
        )
        # A successor, once known, is not forgotten during the task.
        self._met |= {one.tool: one for one in briefing.detours if one.tool in self._met and one.program}
        steps, followed = self._follow(packet, briefing) or (self._decide_alone(packet, briefing), None)
        actions = tuple(self._carry_out(self._completed(steps, briefing)))
        move = Move(actions=actions, followed=followed)
        self._tried.append(set(commands(*move.scripts)))
        return move

    def reflect(self, verdict: Verdict) -> str:
        """Words for the last attempt."""
        approach = self._repertoire.approach_of(self._tried[-1])
        rate = self._parameters.wrong_reflection_rate
        return reflection(self._task, approach, verdict, rate, self._dice("reflection"))

    def _required(self, packet: Packet, *, before: bool) -> list[Command]:
        steps: list[Command] = []
        for requirement in packet.requirements:
            own = commands(*requirement.steps)
            if (requirement.when == "before") == before and self._follows([step.words for step in own]):
                steps += map(self._repertoire.adapted, own) if self._adapts() else own
        return list(dict.fromkeys(steps))

    def _detours(self, packet: Packet) -> list[Detour]:
        known = dict(self._met)
        ways_out = [(tool, advice.procedure) for tool in known for advice in packet.advice if advice.repair]
        for pitfall in packet.pitfalls:
            tool = missing_tool(pitfall.error, commands(pitfall.action))
            # Having found the counterpart missing itself, it knows the warning is for another machine.
            if tool and COUNTERPARTS.get(tool) not in self._met:
                ways_out.append((tool, pitfall.way_out))
        for tool, way_out in ways_out:
            if self._follows(f"round {tool}"):
                known[tool] = known.get(tool, Detour(tool)).informed_by(way_out, self._repertoire)
        return [self._thought_over(detour) for detour in known.values()]

    def _thought_over(self, detour: Detour) -> Detour:
        recovers = self._rolls(f"recover {detour.tool}", self._parameters.recovery_rate)
        return detour.worked_out() if recovers else detour

    def _completed(self, steps: Sequence[Command], briefing: _Briefing) -> list[Command]:
        before = [step for step in briefing.before if step not in steps]
        after = [step for step in briefing.after if step not in steps]
        return rerouted([*before, *steps, *after], briefing.detours, self._repertoire)

    def _follow(self, packet: Packet, briefing: _Briefing) -> tuple[list[Command], int] | None:
        for position, advice in enumerate(packet.advice):
            if advice.repair:
                continue
            read = self._from_procedure if advice.procedure else self._from_text
            if steps := read(advice, briefing):
                return steps, position
        return None

    def _from_procedure(self, advice: Advice, briefing: _Briefing) -> list[Command] | None:
        verbatim = commands(*advice.procedure)
        adapted = [self._repertoire.adapted(step) for step in verbatim]
        fix = self._repertoire.fix_among(adapted)
        if fix is None:
            is_misled = not self._has_tried(verbatim) and self._rolls("misled", self._parameters.misled_rate)
            return verbatim if is_misled else None
        if not self._takes_up(adapted, briefing):
            return None
        steps = adapted if self._adapts() else verbatim
        if steps != adapted and self._has_tried(steps):
            return None
        return [
            step
            for step, own in zip(steps, adapted, strict=True)
            if own == fix or not self._rolls(f"slip {own.words}", self._parameters.slip_rate)
        ]

    def _from_text(self, advice: Advice, briefing: _Briefing) -> list[Command] | None:
        fixes = self._repertoire.fixes
        for words, is_warning in mentions(advice.text, fixes):
            if not is_warning and self._takes_up(steps := self._improvise(fixes[words]), briefing):
                return steps
        return None

    def _takes_up(self, steps: Sequence[Command], briefing: _Briefing) -> bool:
        fix = self._promising_fix(steps, briefing)
        return fix is not None and self._follows(fix.text)

    def _promising_fix(self, steps: Sequence[Command], briefing: _Briefing) -> Command | None:
        """A fix that failed alone is worth another try with a step around it; otherwise it is spent."""
        plan = self._completed(steps, briefing)
        fix = self._repertoire.fix_among(plan)
        if fix is None:
            return None
        essentials = {fix, *self._repertoire.supports_among(plan)}
        return None if any(essentials <= one for one in (*self._tried, *briefing.dead_ends)) else fix

    def _decide_alone(self, packet: Packet, briefing: _Briefing) -> list[Command]:
        if self._promising_fix(self._interrupted, briefing):
            return self._interrupted
        fixes = self._repertoire.fixes
        hunches = dice(self._luck, "hunches").sample(list(fixes), len(fixes))
        warned = {words for one in packet.advice for words, warns in mentions(one.text, fixes) if warns}

        def reluctance(words: str) -> tuple[bool, bool, bool, bool]:
            plan = self._completed([fixes[words]], briefing)
            fix = self._repertoire.fix_among(plan)
            return (
                fix is None,
                fix is not None and self._has_tried([fix, *self._repertoire.supports_among(plan)]),
                any(fix in dead_end for dead_end in briefing.dead_ends),
                words in warned,
            )

        return self._improvise(fixes[min(hunches, key=reluctance)])

    def _improvise(self, fix: Command) -> list[Command]:
        steps = [fix]
        if self._rolls("extra step", self._parameters.extra_step_rate):
            steps.insert(0 if self._task.family.extra_step_comes_first else 1, self._repertoire.extra_step)
        if self._rolls("routine", self._parameters.routine_rate):
            return [*self._repertoire.before, *steps, *self._repertoire.after]
        return steps

    def _carry_out(self, plan: list[Command]) -> Iterator[Action]:
        speller = Speller(self._parameters.habits, self._dice("spelling"))
        self._interrupted = []
        for line in speller.lines(self._with_noise(plan)):
            while line := rerouted(line, list(self._met.values()), self._repertoire):
                action = self._machine.run(speller.spell(line))
                yield action
                tool = missing_tool(action.output, line)
                if tool is None:
                    break
                self._met[tool] = self._thought_over(Detour(tool))
                # With a successor it writes the line again; without, it goes on from where the line stopped.
                if not self._met[tool].program:
                    self._interrupted = plan
                    line = line[next(at for at, step in enumerate(line) if step.uses(tool)) :]

    def _with_noise(self, steps: list[Command]) -> list[Command]:
        random = self._dice("noise")
        # Noise copied from a procedure counts, or replayed procedures would swell run after run.
        copied = sum(step in _NOISE for step in steps)
        noisy = list(steps)
        for _ in range(random.randint(0, self._parameters.max_noise_commands) - copied):
            writes = random.random() < self._parameters.noise_write_share
            step = command(random.choice(HARMLESS_WRITES if writes else READ_ONLY_NOISE))
            if step not in noisy:
                noisy.insert(random.randint(0, len(noisy)), step)
        return noisy

    def _has_tried(self, steps: Iterable[Command]) -> bool:
        wanted = set(steps)
        return any(wanted <= tried for tried in self._tried)

    def _follows(self, suggestion: object) -> bool:
        return self._rolls(f"follow {suggestion}", self._parameters.follow_rate)

    def _adapts(self) -> bool:
        return self._rolls("adapt", self._parameters.adapt_rate)

    def _dice(self, purpose: str) -> Random:
        return dice(self._luck, len(self._tried), purpose)

    def _rolls(self, purpose: str, rate: float) -> bool:
        return self._dice(purpose).random() < rate
