"""The manual's pages, and the fenced blocks in them."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("adr/*.md")])
FENCED = re.compile(r"^(`{3,})(\w*)(?: title=\"(.+?)\")?\n(.*?)^\1\n", re.DOTALL | re.MULTILINE)


@dataclass
class Block:
    language: str
    file: str | None
    """The name under which the reader is to save it."""
    text: str
    start: int
    end: int
    output: "Block | None" = None
    """The `text` block right after it."""


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks_of(text):
    blocks = []
    for found in FENCED.finditer(text):
        block = Block(found[2], found[3], found[4], *found.span())
        is_next = blocks and not text[blocks[-1].end : block.start].strip()
        if is_next and block.language == "text" and not block.file:
            blocks[-1].output = block
        else:
            blocks.append(block)
    return blocks
