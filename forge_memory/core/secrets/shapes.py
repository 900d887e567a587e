"""Secrets that are known by their own look, or by a fixed form around them."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

from dream.patterns import regex
from forge_memory.core.secrets.values import Span, is_random, is_stand_in, is_wordlike, looks_secret

PREFIXES = Path(__file__).with_name("token_prefixes.txt")

SHORTEST_TOKEN = 19
_TOKEN_CHARACTERS = b"abcdefghijklmnopqrstuvwxyz0123456789_.~-"
_ONLY_TOKENS = bytes(ord("a") if byte in _TOKEN_CHARACTERS else 32 for byte in range(256))
_LONG_WORD = re.compile(b"a{%d}a*" % SHORTEST_TOKEN)
_TOKEN = regex(r"[\w~+=-]++(?:\.[\w~+=-]++)*+", re.ASCII)
_BASE64_TOKEN = regex(r"[\w+/=-]++", re.ASCII)
# Tokens that the rule set lacks, and looser forms of those that must never be missed.
_OWN_TOKENS = regex(
    r"(?:AKIA|ASIA)[0-9A-Z]{16}|(?:gh[pousr]|github_pat)_\w{20,}|xox[a-z]-[\w-]{10,}|AIza[\w-]{35}"
    r"|[sr]k_(?:live|test)_\w{16,}|eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*|fm_[0-9a-f]{64}"
    r"|sk-(?=[\w-]{0,40}?(?:\d|[A-Z]))[\w-]{20,}|SG\.[\w-]{22}\.[\w-]{43}|AGE-SECRET-KEY-1[0-9A-Z]{58}"
    r"|(?:ya29\.|GOCSPX-|pypi-AgE|hvs\.|xapp-\d-|gl(?:pat|rt)-|tskey-|dckr_pat_|sb_secret_)[\w.-]{19,}[\w-]"
    r"|(?:whsec_|hf_|npm_|gsk_|xai-|sbp_|shpat_|do[opr]_v1_)[A-Za-z0-9]{30,}"
)
_QUOTED = r"""(?P<quote>["']?)(?P<secret>(?<=["'])[^"'\n]{1,200}+|[^\s"';\\]{1,200}+)(?P=quote)"""
# Each form has its hints, and is tried only on a text that holds one in lower case. Its repeats are bounded,
# or cannot fail, so time stays linear.
_FORMS = {
    "private key": r"(?s)(?P<secret>-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
    r".*?(?:-----END [A-Z ]{1,50}-----|\Z))",
    "private-lines:": r"Private-Lines: \d+\s+(?P<secret>[\w+/=]{20,}+(?:\s[\w+/=]{20,}+)*+)",
    "://": r"""://[^\s:/"]{0,200}+:(?!\d{1,5}(?:[/?#,"'\s]|\Z))"""
    r"""(?P<secret>[^\s/"]{1,200}|[^\s@"]{1,200}+)@(?=[\w\[$<{/-])""",
    "@tcp(|:thin:": r"(?::thin:\w{1,99}/|:)(?P<secret>[^\s:/]{1,200}?)@(?:tcp\(|/{0,2}[\w.-]{1,99}:\d)",
    "hooks.slack.|/api/webhooks/|.telegram.|webhook.office.": r"(?:hooks\.slack\.com/\w+/"
    r"|discord(?:app)?\.com/api/webhooks/|api\.telegram\.org/bot|\.office\.com/webhookb2/)"
    r"(?P<secret>[\w/:@-]{20,})",
    "sig=|signature=": r"[?&](?:sig|(?:X-Amz-|X-Goog-)?[Ss]ignature)=(?P<secret>[\w%+/=-]{16,})",
    "identified": r"(?i)(?<!\bis )(?<!\bare )\bidentified\s{1,40}"
    r"(?:with\s{1,9}\S{1,40}\s{1,9})?(?:by|as(?=\s['\"]))\s{1,40}"
    rf"(?:password\s)?(?=['\"]|\S{{0,40}}\d|\w{{1,40}};){_QUOTED}",
    "password(": rf"(?i)(?:= ?|select )password\((?=['\"]){_QUOTED}",
    "set password for": rf"(?i)set password for \S{{1,200}} ?= ?(?=['\"]){_QUOTED}",
    "machine |default login": r"(?:machine \S{1,200}|default)\s{1,9}login \S{1,99}\s{1,9}"
    rf"password\s{{1,9}}{_QUOTED}",
    "pgpass|:5432:": r":(?:\d{4,5}|\*):[\w*-]{1,63}:[\w*.-]{1,63}:(?P<secret>[^\s\"'\\]{1,200})",
    "auth": r"""(?:auth["']? ?[=:] ?|(?<!_)[Aa]uth(?:\.basic)?)[(\[]"""
    rf"""(?:"[^"\n]{{0,99}}"|'[^'\n]{{0,99}}'|\w{{1,40}}), ?(?=["']){_QUOTED}""",
    "$2|$5$|$6$|$y$|$apr1$": r"(?P<secret>\$(?:2[aby]|[56y]|apr1)\$[\w./=$]{20,})",
}
# These forms hold other things too, so the value must look like a secret.
_LOOSE_FORMS = {
    "://": r"://(?P<secret>[\w-]{16,200}+):?(?:x-oauth-basic)?@",
    "cookies": rf"""cookies["']? ?[=:] ?\{{["'][\w.-]{{1,99}}["']: ?(?=["']){_QUOTED}""",
    "basic ": r"\bBasic (?P<secret>[A-Za-z0-9+/]{12,}+={0,2})",
    "cred|login|log in ": r"(?i)\b(?:credentials|creds|log ?in)(?: \w{2,4})?:? [\w.@-]{1,60} ?/ ?"
    r"""(?P<secret>[^\s/"'\\]{0,200}[^\s/"'\\.,;)])(?![^\s"'\\.,;)])""",
    ".login(": rf"""\.login\([^,()\n]{{1,99}}, ?(?=["']){_QUOTED}""",
}
_HINTS = [
    (hint.encode(), (pattern, forms is _LOOSE_FORMS))
    for forms in (_FORMS, _LOOSE_FORMS)
    for hints, pattern in forms.items()
    for hint in hints.split("|")
]
_compiled = functools.cache(re.compile)


def spans(text: str, lower: bytes) -> Iterator[Span]:
    for pattern, is_loose in {form for hint, form in _HINTS if lower.find(hint) >= 0}:
        yield from _matches(pattern, text, loose=is_loose)
    done = 0
    for word in _LONG_WORD.finditer(lower.translate(_ONLY_TOKENS)):
        for start in _starts(text, *word.span()):
            if start >= done and (end := _token_end(text, start)):
                yield start, (done := end)


def _matches(pattern: str, text: str, *, loose: bool) -> Iterator[Span]:
    for match in _compiled(pattern).finditer(text):
        value = match["secret"]
        if looks_secret(value) if loose else not is_stand_in(value):
            yield match.span("secret")


def _starts(text: str, start: int, end: int) -> Iterator[int]:
    """A token may be joined to a flag or a name, as in `-pTOKEN` or `old-TOKEN`."""
    yield start
    if text[start] == "-":
        yield start + 2
    for joint in re.finditer("[._-]", text[start : min(start + 40, end - SHORTEST_TOKEN)]):
        yield start + joint.end()


def _token_end(text: str, start: int) -> int | None:
    if own := _OWN_TOKENS.match(text, start):
        return own.end()
    for prefix, shortest, longest in _by_start().get(text[start : start + 3], ()):
        if not text.startswith(prefix, start):
            continue
        # A prefix such as `glsa_` says enough. One such as `BSA` must come with the right length too.
        is_distinct = len(prefix) > 5 or (len(prefix) > 3 and not prefix.isalnum())
        for pattern in (_TOKEN, _BASE64_TOKEN)[:: -1 if longest > 100 and shortest < longest else 1]:
            token = pattern.match(text, start, start + 5_000)
            size, rest = (len(token[0]), token[0][len(prefix) :]) if token else (0, "")
            fits = size >= min(shortest, len(prefix) + 20) if is_distinct else shortest <= size <= longest
            if fits and is_random(rest) and not is_wordlike(rest):
                return start + size
    return None


@functools.cache
def _by_start() -> dict[str, list[tuple[str, int, int]]]:
    found: dict[str, list[tuple[str, int, int]]] = {}
    for line in PREFIXES.read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            prefix, shortest, longest = line.split()
            found.setdefault(prefix[:3], []).append((prefix, int(shortest), int(longest)))
    return found
