"""Look for many texts at once inside JSON, however often they were escaped again."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

_BACKSLASHES = re.compile(r"\\{2,}")
_PIECE = 8


class Quotes:
    """A quote is looked for only where its rarest piece is, so the cost hardly grows with their number."""

    def __init__(self, texts: Iterable[str]) -> None:
        quotes = {_escaped_once(json.dumps(text, ensure_ascii=False)[1:-1]) for text in texts}
        self._short = [quote for quote in quotes if len(quote) < 2 * _PIECE - 1]
        long = quotes.difference(self._short)
        holders = Counter(piece for quote in long for piece in set(_pieces(quote, 0, 1)))
        self._by_piece: dict[str, list[str]] = defaultdict(list)
        # A text is cut into pieces from its own start, which may fall anywhere in a quote's first piece.
        for quote in long:
            for start in range(_PIECE):
                self._by_piece[min(_pieces(quote, start, _PIECE), key=holders.__getitem__)].append(quote)

    def any_in(self, json_text: str) -> bool:
        text = _escaped_once(json_text)
        shared = self._by_piece.keys() & _pieces(text, 0, _PIECE)
        likely = {quote for piece in shared for quote in self._by_piece[piece]}
        return any(quote in text for quote in (*likely, *self._short))


def _pieces(text: str, start: int, step: int) -> list[str]:
    return [text[index : index + _PIECE] for index in range(start, len(text) - _PIECE + 1, step)]


def _escaped_once(text: str) -> str:
    return _BACKSLASHES.sub(r"\\", text)
