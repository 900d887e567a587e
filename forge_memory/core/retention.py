"""How long a skill keeps packets and outputs, and what is past that time."""

from dataclasses import dataclass
from typing import Final, Literal

from forge_memory.core.errors import InvalidInputError
from forge_memory.core.plurals import counted

FOREVER: Final = "forever"
MOST_DAYS = 36_500

Days = int | Literal["forever"]


@dataclass(frozen=True, kw_only=True)
class Droppable:
    """What retention would drop now. `str()` tells it in words."""

    packets: int
    packet_bytes: int
    attempts: int
    output_bytes: int
    """An estimate, from a sample of those attempts."""

    def __str__(self) -> str:
        parts = [
            f"the {what} of {counted(count, noun)} (about {in_units(size)})"
            for what, count, noun, size in (
                ("content", self.packets, "packets", self.packet_bytes),
                ("outputs", self.attempts, "attempts", self.output_bytes),
            )
            if count
        ]
        return " and ".join(parts) or "nothing"


def days(given: object, what: str) -> Days | None:
    if given is None:
        return None
    if given == FOREVER:
        return FOREVER
    if not isinstance(given, int) or isinstance(given, bool) or not 1 <= given <= MOST_DAYS:
        raise InvalidInputError(
            f'{what} must be a whole number from 1 to {MOST_DAYS:,}, or "{FOREVER}", not {str(given)[:40]!r}.'
        )
    return given


def narrate_periods(packet_days: Days, output_days: Days) -> str:
    def how_long(days: Days) -> str:
        return days if days == FOREVER else f"for {counted(days, 'days')}"

    return f"packets are kept {how_long(packet_days)}, and outputs {how_long(output_days)}"


def in_units(size: float) -> str:
    unit, scale = next((each for each in (("GB", 1e9), ("MB", 1e6)) if size >= each[1]), ("kB", 1e3))
    return f"{size / scale:,.{int(size < 10 * scale)}f} {unit}"
