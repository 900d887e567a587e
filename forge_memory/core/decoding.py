"""The one place where bytes from outside become text."""

import codecs
import io
import json
import re

from forge_memory.core.errors import InvalidInputError


def to_text(raw: bytes) -> str:
    """For a value, such as a command's output. It is UTF-8, and what is not becomes U+FFFD."""
    return raw.decode(errors="replace")


def replace_bad_bytes(text: str) -> str:
    """Text from `file_decoder`, with U+FFFD where `to_text` would have put it."""
    return re.sub("[\udc80-\udcff]+", lambda run: to_text(run[0].encode(errors="surrogateescape")), text)


def file_decoder(start: bytes, name: str) -> io.IncrementalNewlineDecoder:
    """For the file with these first bytes: UTF-8, UTF-16 or UTF-32, with or without a byte order mark.

    Bad bytes come out as lone surrogates, which no valid text has, so that they cost only their own line.
    """
    # A log that was emptied while it was open starts with NULs, which say nothing of its encoding.
    encoding = json.detect_encoding(start if any(start[:4]) else b"")
    if encoding in ("utf-16-le", "utf-16-be") and start.count(0) < len(start) // 4:
        raise InvalidInputError(
            f"{name} has a NUL at its start, as UTF-16 does. Save it as UTF-8, with none."
        )
    errors = "surrogateescape" if encoding.startswith("utf-8") else "surrogatepass"
    return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), translate=True)
