"""Find when a message was written."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from forge_memory.capture.records import Line
from forge_memory.core import written_times
from forge_memory.core.errors import InvalidInputError

STARTS = ("createdat", "createtime", "creationtime", "createdtime", "created", "date")
"""The fields, without case or separators, that can date a conversation. Others may be the export's time."""
_FIELDS = (*STARTS[:-1], "timestamp", "timestampms", "sentat", "senddate", "datetime", "date", "time", "ts")
_SEPARATOR = re.compile(r"[\W_](?=.)")
_CLOCK_ALONE = re.compile(r"\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?", re.IGNORECASE)


class Times:
    """For one file. A message whose time cannot be read is undated, and counted."""

    def __init__(self) -> None:
        self._unread, self._first_cause = 0, ""

    def of(self, record: Mapping[str, Any], fields: Sequence[str] = _FIELDS) -> datetime | None:
        nested = record.get("metadata")
        for each in (record, nested if isinstance(nested, Mapping) else {}):
            given = {_SEPARATOR.sub("", str(k)).lower(): value for k, value in each.items() if value}
            day, clock = given.get("date"), given.get("time")
            if isinstance(day, str) and isinstance(clock, str) and _CLOCK_ALONE.fullmatch(clock):
                given["date"] = f"{day} {clock}"
            if values := [given[field] for field in fields if field in given]:
                return self.first_readable(values)
        return None

    def first_readable(self, values: Sequence[object]) -> datetime | None:
        causes = []
        for value in values:
            try:
                return written_times.moment(_unwrapped(value), "the time")
            except InvalidInputError as error:
                causes.append(str(error))
        self._unread, self._first_cause = self._unread + 1, self._first_cause or causes[0]
        return None

    def problems(self, name: str) -> list[str]:
        if not self._unread:
            return []
        return [f"{name}: left out {self._unread:,} of its times. In the first, {self._first_cause}"]


def in_order(lines: list[Line]) -> list[Line]:
    """An undated line is no later than the next that has a time. It would otherwise count as the newest."""
    for index in reversed(range(len(lines) - 1)):
        if lines[index].at is None and (later := lines[index + 1].at):
            lines[index] = replace(lines[index], at=later)
    return lines


def _unwrapped(value: object) -> object:
    """MongoDB writes a time as {"$date": ...}, and Firestore and protobuf as {"seconds": ...}."""
    while isinstance(value, Mapping) and (
        key := next((k for k in ("$date", "$numberLong", "seconds", "_seconds") if k in value), None)
    ):
        value = value[key]
    return value
