"""What a pass keeps of how it derived a lesson, so that the next need not read the same attempts again."""

from dataclasses import dataclass, field
from datetime import datetime

from dream.model import NEVER, Trial
from dream.survey import Survey


@dataclass(frozen=True, slots=True, kw_only=True)
class Workings:
    """They only save work: a lesson that has none is derived from all its evidence, to the same result."""

    witnesses: tuple[tuple[str, str | None], ...] = ()
    """The attempts, and reflections, of the members that the lesson's identity and examples rest on."""
    latest: datetime = NEVER
    """When its last member was attempted."""
    patterns: tuple[tuple[str, ...], ...] = ()
    """Those of its outline, by which the survey knew an attempt at it."""
    survey: Survey = field(default_factory=Survey)
    needed: tuple[str, ...] = ()
    uncounted: tuple[Trial, ...] = ()
