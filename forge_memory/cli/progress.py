"""Progress on stderr: a bar on a terminal, and elsewhere a line now and then."""

import sys
import time
from typing import Any

from forge_memory.cli.output import notice

_SECONDS_BETWEEN_DRAWS = 0.1
_SECONDS_BETWEEN_LINES = 10


class Progress:
    def __init__(self) -> None:
        self._doing, self._said_at = "", 0.0
        self._bar: Any = None

    def show(self, doing: str, done: int, total: int, unit: str, aside: str = "") -> None:
        is_new, on_terminal = doing != self._doing, sys.stderr.isatty()
        pause = _SECONDS_BETWEEN_DRAWS if on_terminal else _SECONDS_BETWEEN_LINES
        if not is_new and time.monotonic() - self._said_at < pause:
            return
        self._doing, self._said_at = doing, time.monotonic()
        text = f"{doing}: {done:,} of {total:,} {unit}{aside}"
        if on_terminal:
            self._draw(text, done, total, is_new=is_new)
        else:
            notice(text)

    def tell(self, text: str) -> None:
        """A notice, on a line of its own."""
        if self._bar is not None:
            self._bar.clear()
        notice(text)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def _draw(self, text: str, done: int, total: int, *, is_new: bool) -> None:
        from tqdm import tqdm

        if is_new:
            self.close()
            self._bar = tqdm(desc=text, total=total, bar_format="{desc} |{bar}| {elapsed}", leave=False)
        self._bar.n = done
        self._bar.set_description_str(text)
