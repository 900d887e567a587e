"""Secrets in English sentences: "my password is X"."""

import re
from collections.abc import Iterator

from dream.patterns import regex
from forge_memory.core.secrets.names import Holds, held_by, is_secret
from forge_memory.core.secrets.values import Span, is_random, is_stand_in, is_wordlike, looks_secret

_VERB = regex(
    r"(?:(?:for|of|on|to|at|in|from|that|I|we|you)\b(?: [^\s=]{1,99}+){1,9}? )??"
    r"(?:(?:is|['’]s|was|are|should be|will be|(?:has|have) been|becomes|remains)"
    r"(?: (?:now|still|just|actually|currently|always))?(?: (?:(?:re)?set|changed|updated|rotated) to)?"
    r"|(?:(?:re)?set |changed )?to|(?<=\w):|->|[-–—=]|\([\w ]{1,40}\):)"
    r"(?::| -)? ++(?=\S)"
    r"|(?:for|of)(?: [^\s=]{1,99}?){1,4}?(?::| =) ++(?=\S)",
    re.IGNORECASE,
)
_WORD = regex(r"""(?:[^\s"'`”\\]|\\(?!\\{0,16}+[\snrt"']).){1,300}+""")
_CLAUSE_END = regex(r"""[.,;!)]*(?:[ \t]*(?:[\r\n"”`]|\\n|\Z)|(?<=[.,;!)]) | (?:and|but|so|now|if|for)\b)""")
_PHRASE = regex(r"[a-z]{2,12}(?: [a-z]{2,12}){2,7}\b")
# What people say of a password, or of where it is.
_STATE = regex(
    r"[a-z-]+(?:ed|ing|ly|able|ible|ive|less|ory)|(?:in)?(?:correct|valid|secure)|wrong|right|empty|blank|weak"
    r"|strong|short|long|different|unknown|(?:re|un)?set|gone|lost|stolen|forgotten|broken|hidden|fine|good|bad"
    r"|ok|okay|safe|secret|private|public|here|there|below|above|ready|stale|temporary|unique|simple|complex"
    r"|present|absent|given|known|shown|sent|kept|written|necessary|important|random|new|old|same|easy|hard"
    r"|enough|due|error|failure|success|plaintext|default|null|none|true|false|optional|common|similar|numeric",
    re.IGNORECASE,
)
_FILLER = regex(
    r"a|an|the|and|or|but|not|no|too|very|in|on|at|to|of|for|from|with|by|as|is|are|was|be|it|this|that|what"
    r"|when|if|my|your|our|their|its|also|still|never|only|flag|option|argument|instead|can|will|must|then"
)
_BEFORE_ITS_NAME = regex(
    r"""["'`]? (?:is|was|as) (?:my|our|the|your|his|her|their) (?:\w{1,20} ){0,2}?"""
    r"(?:pass(?:word|phrase|code)|token|(?:api|access|secret) key)\b"
    r"(?! \w+ (?:for|of)\b| (?:manager|hasher|provider)\b)",
    re.IGNORECASE,
)
_SQL = regex(r"(?i)\b(?:user|role|with|login|encrypted|set|options|by)\b")


def names_a_key(two_words: str) -> bool:
    """Whether the first tells what kind of key or token it is."""
    first = two_words.partition(" ")[0].lstrip("\"'(*")
    return held_by(f"{first} key") is Holds.TOKEN and first.isalpha()


def after_verb(text: str, at: int) -> int | None:
    verb = _VERB.match(text, at, at + 400)
    return verb.end() if verb else None


def spoken(text: str, at: int, name: str, holds: Holds) -> Span | None:
    """A plain word counts only for a password or a key, after "is", and where it ends the clause."""
    word = _WORD.match(text, at)
    value = word[0].rstrip(".,;:)?") if word else ""
    end = at + len(value)
    if not is_secret(holds, value) or is_stand_in(value.rstrip("!")):
        return None
    ends_clause = bool(_CLAUSE_END.match(text, end))
    if value.isdigit():
        is_a_pin = holds is Holds.PIN and (ends_clause or name != "pin")
        return (at, end) if is_a_pin or (len(value) >= 4 and ends_clause) else None
    if looks_secret(value):
        return at, end
    is_chosen = re.search(r"(?i)pass(?:word|phrase)$| key$", name)
    if not is_chosen or not re.search(r"(?i)\b(?:is|s|was)(?: now| still)?:? +$", text[max(at - 20, 0) : at]):
        return None
    phrase = _PHRASE.match(text, at)
    if phrase and _CLAUSE_END.match(text, phrase.end()):
        first, *rest = phrase[0].split()
        if not (any(map(is_filler, [first, *rest])) or any(map(is_state, rest)) or first.endswith("ed")):
            return phrase.span()
    value = value.rstrip("!")
    is_a_word = is_wordlike(value) or value.isalnum()
    is_a_secret = ends_clause and is_a_word and len(value) >= 4 and not (is_state(value) or is_filler(value))
    return (at, at + len(value)) if is_a_secret else None


def spans(text: str, lower: bytes) -> Iterator[Span]:
    """Where the secret comes first: "X is my password"."""
    if any(lower.find(hint) >= 0 for hint in (b" pass", b" token", b" key")):
        for match in _BEFORE_ITS_NAME.finditer(text):
            value = re.split(r"""[\s"'`]""", text[max(match.start() - 200, 0) : match.start()])[-1]
            if looks_secret(value) and may_follow_a_name(value):
                yield match.start() - len(value), match.start()


def may_follow_a_name(value: str) -> bool:
    """With only a space between them, as in "with password hunter22", and not "password minlen=14"."""
    return is_random(value) or not re.search(r"""[=/(\[{*_:]|^[-#]|\.\w""", value)


def is_state(word: str) -> bool:
    return bool(_STATE.fullmatch(word[:40]))


def is_filler(word: str) -> bool:
    return bool(_FILLER.fullmatch(word))


def is_in_a_sentence(text: str, at: int) -> bool:
    """Whether the word here, or the next, is one such as "the"."""
    return any(map(is_filler, re.split(r"[.,]? |\.$", text[at : at + 60].partition("\n")[0])[:2]))


def is_sql(before: str) -> bool:
    return bool(_SQL.search(before))
