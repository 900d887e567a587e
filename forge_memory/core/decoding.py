"""The one place where bytes from outside become text."""

import codecs
import io
import json
import re
from typing import Any

_ESCAPE = "forge_memory.escape"


def to_text(raw: bytes) -> str:
    """For a value, such as a command's output. It is UTF-8, and what is not becomes U+FFFD."""
    return raw.decode(errors="replace")


def replace_bad_bytes(text: str) -> str:
    """Text from `file_decoder`, with U+FFFD where `to_text` would have put it."""
    return re.sub("[\udc00-\udcff]+", lambda run: to_text(bytes(ord(each) & 0xFF for each in run[0])), text)


def file_decoder(start: bytes) -> io.IncrementalNewlineDecoder:
    """For the file with these first bytes: UTF-8, UTF-16 or UTF-32, with or without a byte order mark.

    Bad bytes come out as lone surrogates, which no valid text has, so that they cost only their own line.
    """
    # UTF-16 and UTF-32 have NULs throughout. A crash or a log's rotation leaves a run at one end.
    if start.strip(b"\0").count(0) < len(start) // 4:
        start = start.replace(b"\0", b" ")
    decoder = codecs.getincrementaldecoder(json.detect_encoding(start))(_ESCAPE)
    return io.IncrementalNewlineDecoder(decoder, translate=True)


def _escape(error: Any) -> tuple[str, int]:
    """As "surrogateescape" does, which gives up on the low bytes of UTF-16 and UTF-32."""
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error(_ESCAPE, _escape)
