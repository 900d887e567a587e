"""Read an attempt's actions as steps that can be compared."""

import functools
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace

from dream.effects import code_acts, tool_only_reads
from dream.model import PLACEHOLDER, Action, Attempt, digest
from dream.names import names_of, template
from dream.shell import Statement, statements
from dream.words import overlap, words

LONG_EXPLORATION = 12
"""An attempt with more actions than this is abridged."""

_REPAIR_REACH = 4
_SHELL_TOOL = re.compile(
    r"(run_|exec(ute)?_)?(bash|shell|sh|terminal|command)(_command)?|exec", re.IGNORECASE
)
_SCRATCH_FILE = re.compile(r"^/tmp/|(^|/)(test_|repro|debug|scratch)[^/]*$|\.(bak|orig|backup|patch|diff)$")


_key = functools.lru_cache(maxsize=50_000)(digest)


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Step:
    statement: Statement
    action: int
    failed: bool
    literal: str
    template: str
    shape: str

    @property
    def text(self) -> str:
        return self.statement.text

    @property
    def acts(self) -> bool:
        return not (self.statement.read_only or self.failed)

    @property
    def program(self) -> str:
        named = (word for word in re.findall(r"[^\s(\[]+", self.statement.normal[:200]) if word != "sudo")
        return next(named, "")

    def matches(self, key: str) -> bool:
        return key in (self.literal, self.template, self.shape)


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Trace:
    """An attempt with its steps."""

    attempt: Attempt
    steps: tuple[Step, ...]
    kept: tuple[Step, ...]
    """The steps worth repeating."""
    core: tuple[Step, ...]
    """The kept steps that make it the approach that it is."""
    repairs: tuple[tuple[Step, Step], ...]
    """Each step that failed, with the variant of it that then worked."""
    keys: frozenset[str]

    def holds(self, pattern: Sequence[str]) -> bool:
        """Whether the steps run through the pattern in order, whatever lies between."""
        if not self.keys.issuperset(pattern):
            return False
        remaining = iter(self.steps)
        return all(any(step.matches(key) for step in remaining) for key in pattern)

    def core_and(self, keys: Set[str]) -> list[Step]:
        """The core, with the other kept steps that have one of these templates or shapes."""
        core = set(self.core)
        return [step for step in self.kept if step in core or step.template in keys or step.shape in keys]

    def procedure(self, steps: Sequence[Step]) -> tuple[str, ...]:
        """One entry for each action: exactly as it ran if whole, else its chosen statements."""
        sizes = Counter(step.action for step in self.steps)
        entries = []
        for index, group in itertools.groupby(steps, lambda step: step.action):
            chosen = [step.text for step in group]
            whole = len(chosen) == sizes[index]
            entries.append(action_text(self.attempt.actions[index]) if whole else "\n".join(chosen))
        return tuple(entries)


def shell_text(action: Action) -> str | None:
    if action.tool is not None and _SHELL_TOOL.fullmatch(action.tool) and isinstance(action.args, dict):
        texts = (action.args.get(name) for name in ("command", "cmd", "script", "keystrokes"))
        return next((text for text in texts if isinstance(text, str)), None)
    return action.command


def action_text(action: Action) -> str:
    script = shell_text(action)
    if script is not None:
        return script
    return (
        f"{action.tool}({json.dumps(action.args, sort_keys=True, ensure_ascii=False) if action.args else ''})"
    )


def steps_of(actions: Iterable[Action], names: frozenset[str] = frozenset()) -> tuple[Step, ...]:
    return tuple(
        Step(
            statement=statement,
            action=index,
            failed=action.ok is False,
            literal=_key(statement.normal),
            template=_key(template(statement.normal, names)),
            shape=_key("shape", statement.shape),
        )
        for index, action in enumerate(actions)
        for statement in _statements(action)
    )


def core_of(steps: Sequence[Step]) -> tuple[Step, ...]:
    """The steps that act; where none does, looking was the job."""
    core = [step for step in steps if step.acts] or list(steps)
    return tuple(step for i, step in enumerate(core) if i == 0 or step.literal != core[i - 1].literal)


def trace(attempt: Attempt) -> Trace:
    steps = steps_of(attempt.actions, names_of(attempt.item))
    repairs = _repairs(steps)
    if len(attempt.actions) > LONG_EXPLORATION:
        kept = _abridge(steps)
    else:
        repaired = {failed.action for failed, _ in repairs}
        kept = tuple(step for step in steps if step.action not in repaired)
    keys = frozenset(key for step in steps for key in (step.literal, step.template, step.shape))
    return Trace(attempt=attempt, steps=steps, kept=kept, core=core_of(kept), repairs=repairs, keys=keys)


def _statements(action: Action) -> tuple[Statement, ...]:
    script = shell_text(action)
    if script is not None:
        found = statements(script)
    else:
        text, tool = action_text(action), action.tool or ""
        arguments = dict.fromkeys(sorted(action.args), PLACEHOLDER) if isinstance(action.args, dict) else None
        shape = action_text(Action(tool=tool, args=arguments))
        found = (Statement(text=text, normal=text, shape=shape, read_only=tool_only_reads(tool)),)
    if action.read_only is None:
        return found
    return tuple(replace(statement, read_only=action.read_only) for statement in found)


def _repairs(steps: tuple[Step, ...]) -> tuple[tuple[Step, Step], ...]:
    repairs = []
    for index, failed in enumerate(steps):
        if not failed.failed:
            continue
        tried = set(words(failed.statement.normal))
        for later in steps[index + 1 : index + 1 + _REPAIR_REACH]:
            if later.failed or later.statement.read_only != failed.statement.read_only:
                continue
            if later.literal == failed.literal:
                break
            alike = overlap(tried, set(words(later.statement.normal)))
            if later.statement.shape == failed.statement.shape != PLACEHOLDER or alike >= (
                0.3 if later.program == failed.program else 0.5
            ):
                repairs.append((failed, later))
                break
    return tuple(repairs)


def _abridge(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    acting = [step for step in steps if step.acts]
    scratch = _scratch_files(acting)
    bare_names = {file.rsplit("/", 1)[-1] for file in scratch}
    lasting = [step for step in acting if not _only_handles(step, scratch, bare_names)] or acting
    # Of a step that was run again and again, the last run is the one that counted.
    last = {step.literal: step for step in lasting}
    return tuple(step for step in lasting if last[step.literal] is step) or steps[-3:]


def _scratch_files(steps: list[Step]) -> set[str]:
    """Files written only to try something out: probes that change nothing when run, and notes."""
    commands = (step.statement.normal.split() for step in steps)
    removed = {word for command in commands if "rm" in command for word in command}
    written = [(file, step.text) for step in steps for file in step.statement.writes]
    throwaway = {file for file, _ in written if _SCRATCH_FILE.search(file) or file in removed}
    return throwaway - {file for file, text in written if code_acts(text) and "tempfile" not in text}


def _only_handles(step: Step, scratch: set[str], bare: set[str]) -> bool:
    if step.statement.writes:
        return scratch.issuperset(step.statement.writes)
    commands = [command.split() for command in re.split(r" && | \|\| ", step.statement.normal)]
    # Copying a scratch file into place is how many edits are made.
    return all(
        command[:1] == ["cd"]
        or (
            command[:1] not in (["cp"], ["mv"], ["patch"], ["git"], ["sed"])
            and any(word.rsplit("/", 1)[-1] in bare for word in command)
        )
        for command in commands
    )
