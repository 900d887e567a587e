"""Count each caller's requests, in windows of a minute."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from cachetools import TTLCache

_WINDOW = 60
_MOST_CALLERS = 100_000


@dataclass
class _Window:
    ends: float
    requests: int = 0


class RateLimiter:
    """For one thread."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._windows: TTLCache[str, _Window] = TTLCache(_MOST_CALLERS, _WINDOW, clock)

    def wait_for(self, caller: str, most: int) -> int:
        """Count a request. Returns 0 if it may go ahead, else the seconds until one may."""
        now = self._clock()
        window = self._windows.get(caller)
        if window is None:
            window = self._windows[caller] = _Window(now + _WINDOW)
        window.requests += 1
        return 0 if window.requests <= most else min(max(1, math.ceil(window.ends - now)), _WINDOW)
