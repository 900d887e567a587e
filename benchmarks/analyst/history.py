"""A made-up week of nightly runs, whose answers are known. `held_out.toml` describes it in words."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from forge_memory import Memory

ZONE = "America/New_York"
NOW = datetime(2025, 3, 19, 9, tzinfo=ZoneInfo(ZONE))
"""A Wednesday morning. Every question is asked then."""

_NIGHTS = 7
_OUTAGE = "ssh: connect to host web-1 port 22: Connection refused"

Try = tuple[list[Any], bool, str]
"""Its steps, whether it passed, and what the verifier said."""


def seed(memory: Memory) -> None:
    for night in range(1, _NIGHTS + 1):
        at = NOW.replace(hour=23) - timedelta(days=_NIGHTS + 1 - night)
        environment = {"os": "rocky-9.5" if night == _NIGHTS else "rocky-9.4"}
        with memory.run(environment, id=f"night-{night}", target="web-1") as run:
            for place, (id, title, category, tries) in enumerate(_tasks(night)):
                item = run.item(id, title, category=category)
                is_down = night == 3 and place >= 6
                for number, (steps, passed, said) in enumerate([([], False, _OUTAGE)] if is_down else tries):
                    item.recall()
                    at += timedelta(minutes=1)
                    item.record(steps, passed, output=said, at=at, id=f"A-{night}-{id}-{number + 1}")
        memory.dream(graph=False)
    memory.teach("Never restart the database during business hours.")
    memory.retire(memory.teach("Clear the cache by rebooting.", ["reboot"]).id, "it causes downtime")


def _ok(command: str, output: str = "") -> dict[str, Any]:
    return {"command": command, "ok": True, "output": output}


def _failed(command: str, output: str) -> dict[str, Any]:
    return {"command": command, "ok": False, "output": output}


def _tasks(night: int) -> Iterator[tuple[str, str, str, list[Try]]]:
    for name in ("nginx", "redis", "postfix"):
        yield f"restart-{name}", f"Restart {name}", "services", [_restart(name, night)]
    for name in ("htop", "curl", "jq"):
        install = f"apt-get install -y {name}"
        stale = [_failed(install, f"E: Unable to locate package {name}")] if night <= 2 else []
        steps = [*stale, _ok("apt-get update"), _ok(install)]
        yield f"install-{name}", f"Install {name}", "packages", [(steps, True, "")]
    for name in ("api", "worker"):
        edit = [_ok("cat /etc/app/limits", "max_threads = 64"), _ok(f"appctl set {name} threads=8")]
        too_short: list[Try] = [(edit, False, f"{name} still runs with the old config")] if night == 1 else []
        whole = ([*edit, _ok(f"appctl reload {name}")], True, "")
        yield f"tune-{name}", f"Give {name} more threads", "tuning", [*too_short, whole]
    renewal = ([_ok("certbot renew")], False, "the certificate chain is incomplete")
    yield "renew-cert", "Renew the TLS certificate", "security", [renewal]
    yield from _changed_last_night(night == _NIGHTS)


def _restart(name: str, night: int) -> Try:
    old = f"service {name} restart"
    if night <= 3:
        return [_ok(old)], True, ""
    gone = _failed(old, "bash: service: command not found")
    return ([gone], False, "") if night == 4 else ([gone, _ok(f"systemctl restart {name}")], True, "")


def _changed_last_night(is_last: bool) -> Iterator[tuple[str, str, str, list[Try]]]:
    dump = "pg_dump shop -f /backup/shop.sql"
    broken = ([_failed(dump, "pg_dump: error: aborting because of server version mismatch")], False, "")
    yield "backup-db", "Back up the shop database", "data", [broken if is_last else ([_ok(dump)], True, "")]
    rotate = [_ok("logrotate -f /etc/logrotate.conf"), _ok("gzip /var/log/app.log.1")]
    rotation = (rotate[:1], False, "the old log is not compressed") if is_last else (rotate, True, "")
    yield "rotate-logs", "Rotate the application logs", "logs", [rotation]
    behind = ([_ok("alembic upgrade +1")], False, "the schema is behind the code")
    migration = ([_ok("alembic upgrade head")], True, "") if is_last else behind
    yield "migrate-schema", "Migrate the orders schema", "data", [migration]
    if is_last:
        yield "prune-images", "Prune unused images", "disk", [([_ok("podman image prune -af")], True, "")]
