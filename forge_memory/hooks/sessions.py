"""Follow each agent of each session, in each checkout, from red tests to green."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from dream.actions.reader import read
from dream.model import digest
from dream.text.words import shorten
from dream.traces.steps import steps_of
from forge_memory.core import inputs, nested_inputs
from forge_memory.core.private_files import write_private
from forge_memory.hooks.config import SESSIONS, Config, remove_stale
from forge_memory.hooks.events import Event
from forge_memory.hooks.repository import changes_to_tests, is_test_file
from forge_memory.hooks.suite import SuiteRun, complaint

_MOST_ACTIONS = 300
_LONGEST_STEP_OUTPUT = 1_000


@dataclass(kw_only=True)
class Repair:
    """What has been done since the tests went red."""

    session: str
    item: str
    title: str
    since_ns: int
    selection: list[str]
    """Of the run that failed. A narrower run that passes says nothing of the rest."""
    folder: str | None = None
    """Where that run was, in the checkout. A run further in is narrower too."""
    tests: list[str] = field(default_factory=list)
    edited_tests: list[str] = field(default_factory=list)
    actions: list[dict[str, Any]] = field(default_factory=list)
    output: str = ""
    ended_ns: int = 0

    @property
    def attempt(self) -> str:
        return f"A-{digest(self.session, self.since_ns)}"


@dataclass(kw_only=True)
class _State:
    """One agent's, in one checkout. The prompt is in that of the main agent, in the hooks' own checkout."""

    prompt: str = ""
    repair: Repair | None = None
    recorded: list[str] = field(default_factory=list)
    """The items and attempts that came of the prompt. `forget` finds the file by them."""


class Sessions:
    """State is on disk, as a session may outlast a worker."""

    def __init__(self, folder: Path, config: Config, record: Callable[[Repair], None]) -> None:
        self._folder, self._config, self._record = folder, config, record
        self._last_edits: dict[tuple[Path, Path], int] = {}
        """When each agent last changed a file, by the checkout and the agent's state file."""
        remove_stale(folder / SESSIONS)

    def last_prompt(self, event: Event) -> str:
        return _load(self._main_file(event)).prompt

    def repair_after(self, event: Event, run: SuiteRun) -> Repair:
        """The repair that this red run belongs to. Nothing is changed."""
        return _load(self._own_file(event)).repair or self._begin(event, run)

    def follow(self, event: Event, run: SuiteRun | None) -> None:
        if event.prompt and not event.agent:
            file = self._main_file(event)
            state = _load(file)
            new = _State(prompt=event.prompt, repair=state.repair, recorded=[event.request])
            _save(file, state if state.prompt == event.prompt else new)
        elif event.root and (event.command or event.edit):
            self._follow_step(event, event.root, run)

    def _follow_step(self, event: Event, root: Path, run: SuiteRun | None) -> None:
        file = self._own_file(event)
        if _changes_files(event) and not (run and run.alone):
            self._last_edits[root, file] = event.at_ns
        repair = _load(file).repair
        if repair:
            self._add(repair, event, run)
            if run and run.passed and _covers(run, _folder_of(event), repair):
                self._finish(repair, event, root)
                repair = None
            elif len(repair.actions) > _MOST_ACTIONS:
                repair = None
        elif run and run.passed is False:
            repair = replace(self._begin(event, run), tests=list(self._test_changes(root)))
        else:
            return
        _save(file, replace(_load(file), repair=repair))

    def _main_file(self, event: Event) -> Path:
        return self._folder / SESSIONS / f"{digest(event.session)}.json"

    def _own_file(self, event: Event) -> Path:
        if not event.agent and event.root == Path(self._config.repository):
            return self._main_file(event)
        return self._folder / SESSIONS / f"{digest(event.session, event.agent, str(event.root))}.json"

    def _begin(self, event: Event, run: SuiteRun) -> Repair:
        prompt = self.last_prompt(event)
        # Both, so that the next prompt like it and the next failure like it each find this.
        title = " | ".join(filter(None, (shorten(prompt, 200), complaint(event.output))))
        return Repair(
            session=event.session,
            item=f"fix-{digest(title)}",
            title=title,
            since_ns=event.at_ns,
            selection=run.selection,
            folder=_folder_of(event),
        )

    def _add(self, repair: Repair, event: Event, run: SuiteRun | None) -> None:
        if event.edit and event.succeeded:
            repair.actions.append(event.edit)
            if is_test_file(event.edited_path, self._config.test_files):
                repair.edited_tests.append(event.edited_path)
        elif event.command and not (run and run.alone):
            # Where the tests ran in the same command, its failure is theirs.
            ok = (
                None
                if event.unfinished or event.excused or (run and not event.succeeded)
                else event.succeeded
            )
            output = "" if event.succeeded else inputs.output(event.output, longest=_LONGEST_STEP_OUTPUT)
            repair.actions.append({"command": event.command, "ok": ok, "output": output})

    def _finish(self, repair: Repair, event: Event, root: Path) -> None:
        # A pass with nothing changed is a flaky test, or someone else's work.
        if not any(step.acts for step in steps_of(nested_inputs.actions(repair.actions))):
            return
        # So is one after which only other agents have changed files.
        editors = {
            file for (where, file), at in self._last_edits.items() if where == root and at > repair.since_ns
        }
        if editors - {self._own_file(event)} and not any(map(_is_edit, repair.actions)):
            return
        # In a worktree that is gone, nothing shows that the tests were left alone.
        changes = self._test_changes(root) if root.is_dir() else {"(unknown)": event.at_ns}
        touched = {path for path, at_ns in changes.items() if at_ns > repair.since_ns}
        repair.edited_tests = sorted({*repair.edited_tests, *touched, *(set(repair.tests) - changes.keys())})
        repair.tests, repair.output, repair.ended_ns = [], event.output, event.at_ns
        if event.transcript and event.transcript.is_file():
            # The request's own attempt will have these errors. Here too, they would count as two tasks'.
            repair.actions = [each | {"output": ""} if "output" in each else each for each in repair.actions]
        self._record(repair)
        main = _load(self._main_file(event))
        _save(self._main_file(event), replace(main, recorded=[*main.recorded, repair.item, repair.attempt]))

    def _test_changes(self, root: Path) -> dict[str, int]:
        return changes_to_tests(root, self._config.test_files)


def _load(file: Path) -> _State:
    try:
        state = json.loads(file.read_bytes())
    except FileNotFoundError:
        return _State()
    return _State(**state | {"repair": Repair(**state["repair"]) if state["repair"] else None})


def _save(file: Path, state: _State) -> None:
    write_private(file, json.dumps(asdict(state)))


def _folder_of(event: Event) -> str | None:
    return event.cwd.relative_to(event.root).as_posix() if event.root else None


def _covers(run: SuiteRun, folder: str | None, repair: Repair) -> bool:
    """Whether it ran the tests that were red."""
    is_as_wide = not (folder and repair.folder) or Path(repair.folder).is_relative_to(folder)
    return is_as_wide and run.selection in ([], repair.selection)


def _changes_files(event: Event) -> bool:
    return event.succeeded and _is_edit(event.edit or {"command": event.command})


def _is_edit(action: dict[str, Any]) -> bool:
    return "tool" in action or any(each.writes for each in read(action["command"]))
