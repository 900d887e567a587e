"""The masks of the first release. Nothing is stored with them: they tell what that release made of a text.

Its ids and fingerprints are digests of masked text, so these patterns must never change.
"""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from dream.model import MASK
from dream.patterns import regex


class Rule(NamedTuple):
    hints: frozenset[str]
    """The pattern is compiled and tried only for a text that, in lower case, holds one of these."""
    pattern: str
    """Its group `secret` ends the match. It repeats within bounds, or cannot fail, so time stays linear."""


def _rule(hints: str, pattern: str) -> Rule:
    return Rule(frozenset(hints.split("|")), pattern)


def _followed(names: str, endings: str) -> str:
    return "|".join(name + ending for name in names.split("|") for ending in endings.split("|"))


def _values(hints: str, lead: str) -> tuple[Rule, Rule]:
    return _rule(hints, lead + _QUOTED), _rule(hints, lead + _BARE)


NAME = r"(?:pass(?:word|wd|phrase)|secret|token|credentials?|(?:api|access|secret|private|account)[_-]?key)"
_NAMES = "password|passwd|passphrase|secret|token|credential|credentials|ikey|skey|tkey|ekey|_key|-key"
_ASSIGNED_NAMES = _followed(_NAMES, "=|:|\"|'| =| :|  ") + "|_pwd|_pass"
_NOT_A_SECRET = r"""(?![$<{*]|\[MASKED|(?:yes|no|true|false|none|null|required|all)\b)"""
_QUOTED = rf"""(?P<quote>["']){_NOT_A_SECRET}(?P<secret>(?:(?!(?P=quote)).){{1,5000}}+)(?=(?P=quote))"""
_BARE = rf"""{_NOT_A_SECRET}(?P<secret>[^\s"'`;&|,)\\]+)"""
# Looking at the first letter alone spares the rest at most places.
_ASSIGNED = rf"""(?=[pstca_])(?<![/^])(?<!no)(?:{NAME}|_pwd|_pass)["']?"""
_SAME_COMMAND = r"(?:[^\n|;&]{0,200} )?"
_SPOKEN = r"(?:pass(?:word|phrase|code)|(?:api|secret|access) (?:key|token))(?: for \S{1,99})? (?:is|was):? "
_SPOKEN_NAMES = _followed("password|passphrase|passcode| key| token", " is| was| for ")
# What people say of a password, or of where it is.
_STATE = (
    r"(?:\w+(?:ed|ing|ly|able)|(?:in)?(?:correct|valid|secure)|wrong|right|empty|blank|weak|strong|short|long"
    r"|different|unknown|(?:re|un)set|gone|lost|stolen|forgotten|broken|hidden|fine|good|okay|safe|secret"
    r"|private|public|here|there|below|above|ready|active|stale|temporary|unique|simple|complex)\b"
)

RULES = (
    _rule(
        "private key",
        r"(?s)(?P<secret>-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----.*?(?:-----END [A-Z ]+-----|\Z))",
    ),
    _rule(
        "akia|asia|ghp_|gho_|ghu_|ghs_|ghr_|github_pat|glpat-|sk-|k_live|k_test|xox|aiza|hf_|npm_|eyj",
        r"\b(?P<secret>(?:AKIA|ASIA)[0-9A-Z]{16}|gh[pousr]_\w{20,255}|github_pat_\w{20,255}|glpat-[\w-]{20,99}"
        r"|sk-[\w-]{20,255}|[sr]k_(?:live|test)_\w{16,99}|xox[abprs]-[\w-]{10,255}|AIza[\w-]{35}"
        r"|(?:hf|npm)_[A-Za-z0-9]{30,99}|eyJ[\w-]{8,999}+\.eyJ[\w-]{8,4999}+\.[\w-]{8,999})",
    ),
    _rule("://", r"://[^\s:/@]{0,200}:(?![$]|\[MASKED)(?P<secret>[^\s/]{1,200})(?=@)"),
    _rule(
        "bearer |authorization:",
        r"(?i)(?:bearer|authorization: *(?:basic|token)) ++(?=[^\s]{0,40}[\d=])(?P<secret>[\w.~+/=-]{8,})",
    ),
    _rule(_ASSIGNED_NAMES, rf"(?i){_ASSIGNED} {{0,3}}[=:] {{0,3}}{_QUOTED}"),
    _rule(_ASSIGNED_NAMES, rf"(?i){_ASSIGNED}(?:=(?!=)| = ){_BARE}"),
    # After a colon comes prose as often as a value, so it must have a digit or end the line.
    _rule(
        _followed(_NAMES, ": "),
        rf"(?im)(?=[pstca])(?<![/^])(?!passwd){NAME}: ++(?=[^\s]{{0,99}}\d|[^\s]{{6,99}}$){_BARE}",
    ),
    *_values(_followed(_NAMES, " "), rf"--(?:[a-z]{{1,20}}-)?{NAME} (?!-)"),
    *_values("sshpass", r"sshpass -p ?"),
    *_values("mysql", rf"mysql\w{{0,9}} {_SAME_COMMAND}-p"),
    *_values("curl", rf"curl {_SAME_COMMAND}(?:-u|--user) ['\"]?[^\s:]{{1,99}}:"),
    *_values(_followed("identified by |password ", "'|\""), r"(?:IDENTIFIED BY|PASSWORD) (?=['\"])"),
    _rule(
        "chpasswd",
        r"""echo ["']?\w{1,32}:(?![$]|\[MASKED)(?P<secret>[^\s"']{1,200})(?=["']? *\| *(?:sudo )?chpasswd)""",
    ),
    _rule(
        "fm_|ya29.|gocspx-|sg.|pypi-|_v1_|dckr_|hvs.|whsec_|shpat_|gsk_|xai-|xapp-|glrt-|sbp_"
        "|_secret_|-secret-|dapi",
        r"\b(?P<secret>fm_[0-9a-f]{64}|(?:ya29\.|GOCSPX-|pypi-AgE|dckr_pat_|hvs\.|xapp-\d-|glrt-|sb_secret_)"
        r"[\w-]{20,}|SG\.[\w-]{22}\.[\w-]{43}|(?:do[opr]_v1_|whsec_|shpat_|gsk_|xai-|sbp_)[A-Za-z0-9]{32,}"
        r"|dapi[0-9a-f]{32}|AGE-SECRET-KEY-1[0-9A-Z]{58})",
    ),
    _rule(
        "hooks.slack.|discord.com|discordapp.|.telegram.",
        r"(?:hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/|api\.telegram\.org/bot)"
        r"(?P<secret>[\w/:-]{20,})",
    ),
    _rule("sig=|signature=", r"[?&](?:sig|(?:X-Amz-|X-Goog-)?Signature)=(?P<secret>[\w%+/=-]{20,})"),
    _rule("cookie: ", r"""(?i)cookie: [\w.-]{1,99}=(?![$<{]|\[MASKED)(?P<secret>[^\r\n"'\\]{8,})"""),
    _rule(
        'auth":|_auth|key-data',
        r"""(?:"auth": ?"|_auth ?= ?|client-key-data: )(?=[A-Za-z]{0,40}[\d=])"""
        r"(?P<secret>[A-Za-z0-9+/]{16,}={0,2})",
    ),
    _rule("_key=", r"""(?<!PUBLIC)_KEY=["']?(?=[A-Za-z+]{0,40}\d)(?P<secret>[A-Za-z0-9+][\w+/=]{23,})"""),
    _rule("</password>", r"<password>(?![$<{*]|\[MASKED)(?P<secret>[^<\s]{1,200})(?=</password>)"),
    *_values("aws_se", r"set aws_(?:secret_access_key|session_token) "),
    *_values(" login ", rf"(?:docker|podman|az|oc|registry) login {_SAME_COMMAND}-p (?!-)"),
    *_values("redis-cli", rf"redis-cli {_SAME_COMMAND}-a "),
    *_values("pass:", r"-(?:pass(?:in|out|word)?) pass:"),
    *_values("machine ", r"machine \S{1,200}\s{1,9}login \S{1,99}\s{1,9}password "),
    # In prose, what follows must be quoted, mix letters with digits or signs, or be all of the speaker's own.
    _rule(_SPOKEN_NAMES, rf"""(?i){_SPOKEN}(?!["']{_STATE}["']){_QUOTED}"""),
    _rule(
        _SPOKEN_NAMES,
        rf"""(?i){_SPOKEN}{_NOT_A_SECRET}(?![/~(\["'`]|\w{{1,9}}://|\d{{1,4}}-|sha-?\d|base\d|utf-?\d)"""
        r"""(?=[^\s"'`]{0,99}(?:\d|[!@#%^&*+=]\w))(?P<secret>[^\s"'`\\]{5,}[^\s"'`\\.,;)])""",
    ),
    _rule(
        _SPOKEN_NAMES,
        rf"(?im)\b(?:my|our) (?:\w{{1,20}} )?{_SPOKEN}{_NOT_A_SECRET}(?!{_STATE})"
        r"(?P<secret>\w{4,99})(?=[.!]?$|[.!] )",
    ),
    _rule("pin is|pin was|passcode", r"\b(?:PIN|[Mm]y pin|[Pp]asscode) (?:is|was):? (?P<secret>\d{4,12})\b"),
)

STEMS = (
    "passw",
    "passp",
    "secret",
    "token",
    "credential",
    "key",
    "pass",
    "_",
    ":",
    "=",
    "-",
    ".",
    "x",
    "z",
    "j",
)
"""Parts that many hints share, or that are quick to look for. A text without one has none of its hints."""

SECRET_NAME = regex(rf"(?:{NAME}|authorization)$", re.IGNORECASE)
SECRET_FLAG = regex(rf"--(?:[a-z]{{1,20}}-)?{NAME}")

_MOST_ROUNDS = 4
_compiled = functools.cache(re.compile)


def masked(text: str) -> str:
    for _ in range(_MOST_ROUNDS):
        before, text = text, _by_rules(text)
        if text == before:
            break
    return text


def _by_rules(text: str) -> str:
    lower = text.lower()
    if found := {hint for stem, hints in _hints() if stem in lower for hint in hints if hint in lower}:
        for hints, pattern in RULES:
            if not hints.isdisjoint(found):
                text = _compiled(pattern).sub(_masked, text)
    return text


def is_secret_field(name: str, value: str) -> bool:
    return bool(SECRET_NAME.search(name[-20:]))


def masked_mapping(given: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: MASK if isinstance(value, str) and value and is_secret_field(name, value) else value
        for name, value in given.items()
    }


def masked_arguments(program: str, given: list[Any]) -> list[Any]:
    return given


def masked_list(given: Sequence[Any]) -> list[Any]:
    flags = [False, *(isinstance(word, str) and SECRET_FLAG.fullmatch(word) for word in given)]
    return [
        MASK if flag and isinstance(word, str) and word[:1] not in "-$" else word
        for flag, word in zip(flags, given, strict=False)
    ]


@functools.cache
def _hints() -> list[tuple[str, list[str]]]:
    by_stem: dict[str, list[str]] = {}
    for hint in frozenset().union(*(rule.hints for rule in RULES)):
        by_stem.setdefault(next((stem for stem in STEMS if stem in hint), ""), []).append(hint)
    return list(by_stem.items())


def _masked(match: re.Match[str]) -> str:
    return match.string[match.start() : match.start("secret")] + MASK
