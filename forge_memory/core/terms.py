"""Split text in any language into the terms that search matches."""

import itertools
import re
import unicodedata

from dream.patterns import regex
from dream.text.words import STOP_WORDS, stem

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: spaces do not mark their words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# Python's \w leaves out the vowel signs of Indic scripts.
_RUN = regex(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)")
_ACCENT = regex("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")


# English words for what people most often tell an agent. "Where do I work?" should find "employed by Acme".
_CONCEPTS = {
    f"~{concept}": re.compile(rf"\b(?:{words})\b", re.I)
    for concept, words in {
        "self": r"(?-i:I)|^(?:the )?user(?!'s)",
        "work": r"works?(?= at| for| as|\W*$)|employ(?:er|ed)|job|hired|joined|promoted|occupation",
        "home": r"lives?(?= in| at|\W*$)|resides?|moved to|relocated|based in",
        "manager": r"manager|boss|supervisor|reports? to",
        "price": r"price[sd]?|costs?|how much|charges",
        "name": r"named?|called|goes by|renamed",
        "deadline": r"due|deadline",
    }.items()
}


def tidy(text: str) -> str:
    """Not NFKC, which would turn 10² into 102."""
    return " ".join(unicodedata.normalize("NFC", text).replace("’", "'").split())


def fold(text: str) -> str:
    """Equal for two spellings of one key, value or name."""
    return tidy(unicodedata.normalize("NFKC", text)).casefold().rstrip(".!。 ")


def search_terms(text: str) -> list[str]:
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    found: list[str] = []
    for unspaced, word in _RUN.findall(text):
        if unspaced:
            found += [*unspaced, *map("".join, itertools.pairwise(unspaced))]
        elif word == "A" or word.casefold() not in STOP_WORDS:  # "Host A" is not "Host B".
            found.append(stem(word.casefold()))
    return found


def concepts(text: str) -> list[str]:
    return [concept for concept, pattern in _CONCEPTS.items() if pattern.search(text[:300])]
