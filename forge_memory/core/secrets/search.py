"""Find the secrets in a text, under however many layers of escapes, and put the mask in their place."""

from collections.abc import Iterable, Iterator

from dream.model import MASK
from forge_memory.core.secrets import assignments, commands, prose, shapes
from forge_memory.core.secrets.escapes import Unescaped
from forge_memory.core.secrets.values import Span

_MOST_LAYERS = 4
_MOST_ROUNDS = 12


def masked(text: str) -> str:
    if len(text) < shapes.SHORTEST_TOKEN and text.isidentifier():  # Most keys of a tool's arguments.
        return text
    # One mask can bring another secret into view. A server or a replay masks again, and must find none.
    for _ in range(_MOST_ROUNDS):
        before, text = text, covered(text, _spans(text, _MOST_LAYERS))
        if text == before:
            return text
    return MASK


def covered(text: str, spans: Iterable[Span]) -> str:
    """Spans that overlap or touch get one mask. The rest of the text stays as it is."""
    pieces: list[str] = []
    done = 0
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if start > done or not pieces:
            pieces += text[done:start], MASK
        done = max(done, end)
    return "".join(pieces) + text[done:]


def _spans(text: str, layers: int) -> Iterator[Span]:
    # One byte for each character, so that places are the text's. The readers look in it for their hints.
    lower = text.encode("ascii", "replace").lower()
    for reader in (shapes, assignments, commands, prose):
        yield from reader.spans(text, lower)
    if layers and ("\\" in text or "%" in text or "&" in text or "'\"'" in text):
        unescaped = Unescaped(text)
        if len(unescaped.text) < len(text):
            yield from map(unescaped.in_original, _spans(unescaped.text, layers - 1))
