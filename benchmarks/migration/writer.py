"""Write a database and logs as gemma-forge does. The importer's tests use it too."""

import json
import sqlite3
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

HEALTHY = "HEALTHY: nginx=ok postgres=ok sshd=ok"
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS runs (
        id TEXT PRIMARY KEY, skill TEXT, started_at REAL, ended_at REAL, config TEXT, summary TEXT);
    CREATE TABLE IF NOT EXISTS work_items (
        run_id TEXT, item_id TEXT, title TEXT, category TEXT, outcome TEXT, attempts INTEGER,
        wall_time_s REAL, PRIMARY KEY (run_id, item_id));
    CREATE TABLE IF NOT EXISTS attempts (
        id INTEGER PRIMARY KEY, run_id TEXT, item_id TEXT, attempt_num INTEGER, approach TEXT,
        eval_passed INTEGER DEFAULT 0, failure_mode TEXT, reflection TEXT, lesson TEXT, banned_pattern TEXT,
        wall_time_s REAL DEFAULT 0, created_at REAL);
    CREATE TABLE IF NOT EXISTS lessons (
        id INTEGER PRIMARY KEY, category TEXT, lesson TEXT, source_run_id TEXT, source_item_id TEXT,
        success_count INTEGER DEFAULT 0, failure_count INTEGER DEFAULT 0, weight REAL DEFAULT 0.5,
        created_at REAL);
"""


def open_database(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path)
    database.executescript(_SCHEMA)
    return database


class RunWriter:
    """One run. Its clock moves a second with each event."""

    def __init__(
        self, database: sqlite3.Connection, logs: Path, id: str, start: datetime, skill: str = "stig-rhel9"
    ) -> None:
        self.id, self.now, self._database = id, start, database
        self.path = logs / f"run-{start:%Y%m%d-%H%M%S}.jsonl"
        self.rule_id, self._category, self._number, self._lessons = "", "", 0, list[str]()
        self._log = self.path.open("a")
        self.events = 0
        config = json.dumps({"vm": {"ip": "192.0.2.7", "user": "agent"}})
        self.row("runs", id=id, skill=skill, started_at=start.timestamp() + 0.002, config=config)
        self.event("run_start", "system", run_id=f"{start:%Y%m%d-%H%M%S}", start_time=start.isoformat())

    def event(self, kind: str, agent: str = "harness", /, **data: Any) -> None:
        envelope = {"timestamp": self.now.isoformat(), "event_type": kind, "agent": agent, "iteration": 0}
        print(json.dumps(envelope | {"data": data}), file=self._log)
        self.now += timedelta(seconds=1)
        self.events += 1

    def row(self, table: str, **values: Any) -> None:
        marks = ", ".join("?" * len(values))
        self._database.execute(
            f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})", [*values.values()]
        )

    def rule(self, id: str, category: str = "kernel") -> None:
        self.rule_id, self._category, self._number, self._lessons = id, category, 0, []
        self.event("rule_selected", "architect", rule_id=id, category=category, title=self._title)

    def start_attempt(self) -> None:
        self._number += 1
        self.event("attempt_start", rule_id=self.rule_id, category=self._category, attempt=self._number)

    def apply(self, script: str, result: str = "APPLIED: done") -> None:
        self.event("tool_call", "worker", tool="apply_fix", args={"fix_script": script[:200]})
        self.event("tool_result", "worker", tool="apply_fix", result=repr({"result": result})[:500])

    def evaluate(self, passed: bool, **changed: Any) -> None:
        evaluation = {
            "passed": passed,
            "failure_mode": "clean_failure",
            "summary": f"health=True rule={passed} journal=True",
            "health": HEALTHY,
            "health_ok": True,
            "rule_check": f"RULE_CHECK: {self.rule_id} = {'PASS' if passed else 'FAIL'}",
            "rule_ok": passed,
            "journal": "JOURNAL_CLEAN: no entries at priority err or above",
            "journal_clean": True,
        }
        self.event("evaluation", **evaluation | changed)

    def attempt(self, script: str, passed: bool, lesson: str = "", **evaluation: Any) -> None:
        self.start_attempt()
        self.apply(script)
        self.evaluate(passed, **evaluation)
        if lesson:
            self.reflect(f"REFLECTION:\nLESSON: It did not hold.\nDISTILLED: {lesson}", lesson)

    def reflect(self, reflection: str, lesson: str) -> None:
        self.event("agent_response", "reflector", text=reflection[:1000])
        self.event(
            "reflection", "reflector", rule_id=self.rule_id, attempt=self._number, text=reflection[:500]
        )
        self._lessons.append(lesson)
        self._attempt_row(self.rule_id, self._number, reflection=reflection[:500], lesson=lesson[:200])

    def end_rule(self, won: bool, uncounted: int = 0) -> None:
        about = {"title": self._title, "category": self._category, "attempts": self._number - uncounted}
        self.event(
            "rule_complete", rule_id=self.rule_id, outcome="remediated" if won else "escalated", **about
        )
        outcome = "completed" if won else "escalated"
        self.row(
            "work_items", run_id=self.id, item_id=self.rule_id, outcome=outcome, wall_time_s=9.0, **about
        )
        for lesson in self._lessons[-1:] if won else self._lessons:
            self.lesson(lesson)

    def lesson(self, text: str, **changed: Any) -> None:
        source = {
            "source_run_id": self.id,
            "source_item_id": self.rule_id,
            "created_at": self.now.timestamp(),
        }
        self.row("lessons", **{"category": self._category, "lesson": text} | source | changed)

    def end(self, *bans: str) -> None:
        self.event("run_complete", "system", banned_approaches=bans)
        self._database.execute("UPDATE runs SET ended_at = ? WHERE id = ?", [self.now.timestamp(), self.id])
        for ban in bans:
            self._attempt_row("_global_ban", 0, banned_pattern=ban)
        self.stop()

    def stop(self, last_words: str = "") -> None:
        """As a kill leaves it."""
        self._log.write(last_words)
        self._log.close()
        self._database.commit()

    @property
    def _title(self) -> str:
        return self.rule_id.rpartition("content_rule_")[2].replace("_", " ").capitalize()

    def _attempt_row(self, item: str, number: int, **values: Any) -> None:
        when = self.now.timestamp()
        self.row("attempts", run_id=self.id, item_id=item, attempt_num=number, created_at=when, **values)
