"""What the name of a variable, a flag, a header or an argument says of its value."""

import re
from enum import Enum, auto

from dream.memos import memoized
from dream.patterns import regex
from forge_memory.core.secrets.values import is_random, is_stand_in, looks_secret

LONGEST_NAME = 80
STEMS = (
    *(b"pass", b"pw", b"secret", b"token", b"key", b"cred", b"auth", b"cookie"),
    *(b"pin", b"psk", b"sess", b"_pat", b"jwt", b"bearer", b"otp"),
)
"""Every name that says anything holds one of these."""


class Holds(Enum):
    PASSWORD = auto()
    """Chosen by a person, so it may be any word."""
    TOKEN = auto()
    """Issued by a program."""
    LIKELY = auto()
    """The name goes on, as in `SECRET_KEY_BASE`, or has other meanings."""
    POSSIBLY = auto()
    PIN = auto()
    COOKIE = auto()
    AUTHORIZATION = auto()


_PARTS = regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_KINDS_OF_KEY = (
    "api|access|secret|private|priv|account|signing|encryption|master|license|licence|auth|shared"
    "|subscription|admin|consumer|application|unseal|recovery"
)
_ENDINGS = {
    Holds.AUTHORIZATION: r"authorization",
    Holds.COOKIE: r"\bcookies?",
    Holds.PASSWORD: r"pass ?(?:word|wd|phrase)s?|pwd|\b(?:pw|psk)"
    r"|\w (?<!first )(?<!second )(?<!single )(?<!per )(?<!proxy )(?<!fastcgi )(?<!uwsgi )(?<!boarding )pass"
    r"|(?:db|pg|ssh|key|store|require|root|admin|user|bind|smtp|ftp)pass|masterauth|(?:bind|root)pw"
    r"|\w ?secret|^secret",
    Holds.TOKEN: rf"token|credentials?|\bcreds|(?:{_KINDS_OF_KEY}) ?key|client key data",
    Holds.PIN: r"\b(?:pin(?: code| number)?|passcode|otp)",
    Holds.LIKELY: r"(?<!by)(?<!com)(?<!sur)(?<!over)(?<!\s)pass|secret(?:s|key\w+)"
    r"|api ?(?:keys|tokens)|\b(?:auth|jwt|bearer)|\w pat|sess(?:ion)?id",
    Holds.POSSIBLY: r"\bkey|appkey|\btokens",
}
_LAST = {holds: regex(rf"(?:{pattern})$") for holds, pattern in _ENDINGS.items()}
_NO_SECRET = regex(
    r"\b(?:no ?pass\w*|(?:old)pwd|(?:no|has|is|ask|without|show|skip|prompt|require|allow) \w+"
    r"|(?:page|next|continuation|cancellation|pad|eos|bos|unk|sep|cls|mask|start|end|stop|max|num) tokens?"
    r"|(?:public|pub|cache|primary|foreign|sort|partition|idempotency|object|host|gpg|ssh|row|item) key)$"
)
_SAME_THING = regex(
    r"(?: (?:value|string|str|text|plain|raw|confirm|confirmation|new|old|b|v|base|backup|primary|secondary"
    r"|prod|production|stage|staging|dev|test|qa|live|local|admin|root))+$"
)
_ABOUT_IT = regex(
    r"\b(?:files?|path|dir|names?|ids?|arn|ref|url|uri|endpoint|host|port|type|kind|len|length|size|count|min"
    r"|max|age|days|ttl|timeout|expiry|expires|expiration|at|field|label|prompt|policy|regex|pattern|re|format"
    r"|env|var|header|prefix|stdin|fd|command|cmd|method|mode|version|algorithm|hashers?|username|limit"
    r"|error|message|class|index|helper|manager|provider|store|usage|template|scope)\b"
)


@memoized(4096)
def held_by(name: str) -> Holds | None:
    """`DB_PASSWORD`, `--db-password` and `dbPassword` are one name."""
    words = _SAME_THING.sub("", " ".join(_PARTS.findall(name[-LONGEST_NAME:])).lower())
    if _NO_SECRET.search(words):
        return None
    if holds := _by_ending(words):
        return holds
    parts = words.split()
    for end in range(len(parts) - 1, 0, -1):
        if holds := _by_ending(" ".join(parts[:end])):
            if _ABOUT_IT.search(" ".join(parts[end:])) or _NO_SECRET.search(" ".join(parts[:end])):
                return None
            return Holds.LIKELY if holds in (Holds.PASSWORD, Holds.TOKEN) else Holds.POSSIBLY
    return None


def is_secret(holds: Holds, literal: str) -> bool:
    """Whether a value that is known to be no code is a secret under such a name."""
    if is_stand_in(literal):
        return False
    if holds is Holds.POSSIBLY:
        return len(literal) >= 16 and is_random(literal) and not re.search(r"[\s\\]|/.*\.", literal[:300])
    if holds is Holds.PIN and literal.isdigit():
        return 4 <= len(literal) <= 12
    if holds is Holds.COOKIE and "=" in literal:
        return not is_stand_in(literal.partition("=")[2])
    return holds in (Holds.PASSWORD, Holds.TOKEN) or looks_secret(literal)


def _by_ending(words: str) -> Holds | None:
    return next((holds for holds, pattern in _LAST.items() if pattern.search(words)), None)
