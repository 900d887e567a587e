"""Count tokens without knowing the reader's tokenizer."""

import re

_PIECE = re.compile(r"[A-Za-z]{1,8}|\d{1,3}|\n|\S")


def count_tokens(text: str) -> int:
    """An estimate that errs high: each word, digit group, symbol and non-Latin character is a token."""
    return tokens_for(count_pieces(text), len(text))


def count_pieces(text: str) -> int:
    """Unlike tokens, they add up over lines. Each end of a line is one."""
    return len(_PIECE.findall(text))


def tokens_for(pieces: int, characters: int) -> int:
    return max(pieces, -(-characters // 4))
