"""Follow each session from red tests to green."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from dream.model import digest
from dream.text.words import shorten
from dream.traces.steps import steps_of
from forge_memory.core import inputs, nested_inputs
from forge_memory.core.private_files import write_private
from forge_memory.hooks.config import SESSIONS, Config
from forge_memory.hooks.events import Event
from forge_memory.hooks.repository import changes_to_tests, is_test_file
from forge_memory.hooks.suite import SuiteRun, complaint

_MOST_ACTIONS = 300
_LONGEST_STEP_OUTPUT = 1_000
_KEPT_SECONDS = 7 * 86_400


@dataclass(kw_only=True)
class Repair:
    """What has been done since the tests went red."""

    session: str
    item: str
    title: str
    since_ns: int
    selection: list[str]
    """Of the run that failed. A narrower run that passes says nothing of the rest."""
    tests: list[str] = field(default_factory=list)
    edited_tests: list[str] = field(default_factory=list)
    actions: list[dict[str, Any]] = field(default_factory=list)
    output: str = ""
    ended_ns: int = 0


class Sessions:
    """State is on disk, as a session may outlast a worker."""

    def __init__(self, folder: Path, config: Config, record: Callable[[Repair], None]) -> None:
        self._folder, self._config, self._record = folder, config, record
        for file in (folder / SESSIONS).iterdir():
            if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                file.unlink()

    def repair_after(self, event: Event, run: SuiteRun) -> Repair:
        """The repair that this red run belongs to. Nothing is changed."""
        prompt, repair = self._load(event)
        return repair or self._begin(event, run, prompt)

    def follow(self, event: Event, run: SuiteRun | None) -> None:
        prompt, repair = self._load(event)
        is_red = bool(run and run.passed is False)
        if not (repair or is_red or event.prompt):
            return
        if repair:
            self._add(repair, event, run)
            if run and run.passed and run.selection in ([], repair.selection):
                self._finish(repair, event)
                repair = None
            elif len(repair.actions) > _MOST_ACTIONS:
                repair = None
        elif run and is_red:
            repair = replace(self._begin(event, run, prompt), tests=list(self._test_changes()))
        state = {"prompt": event.prompt or prompt, "repair": vars(repair) if repair else None}
        write_private(self._file(event), json.dumps(state))

    def _file(self, event: Event) -> Path:
        return self._folder / SESSIONS / f"{digest(event.session)}.json"

    def _load(self, event: Event) -> tuple[str, Repair | None]:
        if not self._file(event).exists():
            return "", None
        state = json.loads(self._file(event).read_bytes())
        return state["prompt"], Repair(**state["repair"]) if state["repair"] else None

    def _begin(self, event: Event, run: SuiteRun, prompt: str) -> Repair:
        # Both, so that the next prompt like it and the next failure like it each find this.
        title = " | ".join(filter(None, (shorten(prompt, 200), complaint(event.output))))
        return Repair(
            session=event.session,
            item=f"fix-{digest(title)}",
            title=title,
            since_ns=event.at_ns,
            selection=run.selection,
        )

    def _add(self, repair: Repair, event: Event, run: SuiteRun | None) -> None:
        if event.edit and event.succeeded:
            repair.actions.append(event.edit)
            if is_test_file(event.edited_path, self._config.test_files):
                repair.edited_tests.append(event.edited_path)
        elif event.command and not (run and run.alone):
            # Where the tests ran in the same command, its failure is theirs.
            ok = None if event.unfinished or (run and not event.succeeded) else event.succeeded
            output = "" if event.succeeded else inputs.output(event.output, longest=_LONGEST_STEP_OUTPUT)
            repair.actions.append({"command": event.command, "ok": ok, "output": output})

    def _finish(self, repair: Repair, event: Event) -> None:
        # A pass with nothing changed is a flaky test, or someone else's work.
        if not any(step.acts for step in steps_of(nested_inputs.actions(repair.actions))):
            return
        changes = self._test_changes()
        touched = {path for path, at_ns in changes.items() if at_ns > repair.since_ns}
        repair.edited_tests = sorted({*repair.edited_tests, *touched, *(set(repair.tests) - changes.keys())})
        repair.tests, repair.output, repair.ended_ns = [], event.output, event.at_ns
        self._record(repair)

    def _test_changes(self) -> dict[str, int]:
        return changes_to_tests(Path(self._config.repository), self._config.test_files)
