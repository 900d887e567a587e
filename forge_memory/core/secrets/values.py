"""What a value looks like: a stand-in for a secret, an ordinary word, or something chosen or random."""

import re
from itertools import pairwise

from dream.patterns import regex

Span = tuple[int, int]

_STAND_IN = regex(
    r"""(?:["\\$]*|[\w.-]{1,40}:)\$(?:[{(].*|[\d@*]
                  | (?:[A-Z_][A-Z0-9_]*+|[a-z]*+_\w*+|[a-z]++(?:[A-Z][a-z]{2,}+)*+\d?)(?:["/.:$\\\[-].*)?)?
      | \{\{.* | \#?\{[\w.\[\]'"()!:]*\}? | \{["'].* | %(?:\(\w*\)?)?[srd]? | %\w+% | <[\w .-]*>?
      | \\\d | [~^]?\d{1,3}\.\d{1,3}\.\d{1,3}(?:-?(?:a|b|rc|beta)\.?\d{1,2})?
      | (?:\W{0,3}+(?:%[sd]|\{\w*\})){2,9}\W{0,3} | (?:\{\w*\}|%[sd])(?::(?:\{\w*\}|%[sd]))+
      | \[(?:MASKED|CUT)\]? | [\W_]{0,5} | (?P<filler>[*xX.#•-])(?P=filler){1,99}
      | [:@!][a-z_]+ | !(?:Ref|Sub)
      | (?i:yes|no|on|off|true|false|none|null|nil|undefined|required|optional|all|include|same-origin
          | n/a|none\.+|[\[(<]?redacted[\])>]?
          | (?:your|insert|replace)[_ -][a-z_ -]+)
      | (?:[a-z]{2,9}://|arn:|env:|file:).*""",
    re.VERBOSE | re.DOTALL,
)
_PATH = regex(r"(?:~|\.{1,2}|[A-Z]:)?[/\\][\w./\\*${}-]*|[\w./-]+\.(?:pem|key|txt|json|ya?ml|so|py)")
_PARTS = regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_WORDS = regex(r"[A-Za-z_][A-Za-z_.-]*")
_UNSPEAKABLE = regex(r"[b-df-hj-np-tv-xz]{7}|[a-z]{22}|[B-DF-HJ-NP-TV-XZ]{9}")
_ODD_PART = regex(
    r"(?!(?i:id|is|to|of|in|on|by|db|as|at|or|up|no|py|my|if|io|os|re|do)$)[A-Za-z]{1,2}|[A-Z]{6,}"
    r"|(?!(?i:str|pwd|https?|xml|html|cfg|src|msg|csrf|jwt)$)[^aeiouyAEIOUY\d]*[b-df-hj-np-tv-xz]"
    r"|.*(?:[b-df-hj-np-tv-xz]{5}|[qQ][^ul]|[jJvV][^aeiouy]).*"
)
_RUN = regex(r"[A-Za-z0-9]{8,}")
_TECHNICAL = regex(
    r"(?i:sha|md|base|utf|aes|rsa|pbkdf|argon|oauth|x|v|ed|[hre]s|python|int|uint|float)-?\d[\d.]*(?:[_-]?[a-z]+)?"
    r"|[\d.,:/-]+(?:[A-Za-z]{0,2}|-[a-z]+|T[\d:.+Z-]+)"
)
_CHOSEN = regex(r"\d|[!@#$%^&*+]\w|\w[@#$%^&+]")
_OF_CODE = regex(r"^#[a-z]+$|\\[sSdwb(]|\.[*+]|\[\[?[:^]|\$[{(]|^[\w.]+[(\[]")


def is_stand_in(value: str) -> bool:
    """A variable, a placeholder, a setting such as `true`, a version, or where the secret is kept."""
    return bool(_STAND_IN.fullmatch(value) or (_PATH.fullmatch(value) and not is_random(value)))


def is_wordlike(value: str) -> bool:
    """Such as `swordfish`, `self.next_token` or `SecretStr`."""
    return bool(_WORDS.fullmatch(value)) and not _has_random_letters(value)


def is_random(value: str) -> bool:
    """It has a stretch that no person would choose as a name."""
    for run in _RUN.findall(value[:300]):
        turns = sum(one.isdigit() != two.isdigit() for one, two in pairwise(run))
        if turns >= 3 or _has_random_letters(run):
            return True
    return False


def looks_secret(value: str) -> bool:
    """Enough to mask it where its place only suggests a secret: `hunter22`, but not `sha512` or `expired`."""
    if len(value) < 6 or is_stand_in(value) or is_wordlike(value) or _TECHNICAL.fullmatch(value[:60]):
        return False
    start = value[:300]
    return is_random(start) or bool(_CHOSEN.search(start) and " " not in start and not _OF_CODE.search(start))


def _has_random_letters(text: str) -> bool:
    for run in _RUN.findall(text[:300]):
        odd = sum(not part.isdigit() and bool(_ODD_PART.fullmatch(part)) for part in _PARTS.findall(run))
        if odd >= 2 or _UNSPEAKABLE.search(run):
            return True
    return False
