"""A text with one layer of escapes taken off, and the way back to places in the original."""

import re
from bisect import bisect_left, bisect_right

from dream.patterns import regex
from forge_memory.core.secrets.values import Span

_ESCAPE = regex(
    r"""\\(?:\r?\n|u00[0-7][0-9a-fA-F]|x[0-7][0-9a-fA-F]|["'\\/nrt ])|'\\''|'"'"'"""
    r"|%(?:2[0267CFcf]|3[ADFadf]|40)|&(?:quot|amp|lt|gt|#34|#39);"
)
_MEANINGS = {
    "\\n": "\n", "\\r": "\r", "\\t": "\t", "\\\n": "", "\\\r\n": "",
    "&quot;": '"', "&#34;": '"', "&#39;": "'", "&amp;": "&", "&lt;": "<", "&gt;": ">",
}  # fmt: skip


class Unescaped:
    """Escapes of JSON, the shell, URLs and HTML alike: a text may hold several, or be cut inside a string."""

    def __init__(self, original: str) -> None:
        self._after, self._at, self._shifts = [0], [-1], [0]
        self.text = _ESCAPE.sub(self._meaning, original)

    def _meaning(self, escape: re.Match[str]) -> str:
        written = escape[0]
        if written.startswith(("%", "\\u", "\\x")):
            meaning = chr(int(written[-2:], 16))
        else:
            meaning = _MEANINGS.get(written, written[-1])
        shift = self._shifts[-1] + len(written) - len(meaning)
        self._at.append(escape.start() - self._shifts[-1])
        self._after.append(escape.end() - shift)
        self._shifts.append(shift)
        return meaning

    def in_original(self, span: Span) -> Span:
        start, end = span
        # A line's continuation leaves nothing, and belongs to neither end.
        first, last = bisect_right(self._after, start) - 1, bisect_left(self._at, end) - 1
        return start + self._shifts[first], end + self._shifts[last]
