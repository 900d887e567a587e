"""Count tokens without knowing the reader's tokenizer."""

import re

_PIECE = re.compile(r"[A-Za-z]{1,8}|\d{1,3}|\n|\S")


def count_tokens(text: str) -> int:
    """An estimate that errs high: each word, digit group, symbol and non-Latin character is a token."""
    return max(len(_PIECE.findall(text)), -(-len(text) // 4))
