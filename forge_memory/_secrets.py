"""Mask secrets before text is stored."""

import re

from dream.model import MASK

_NAME = r"(?:pass(?:word|wd|phrase)|secret|token|credentials?|(?:api|access|secret|private|account)[_-]?key)"
_NOT_A_SECRET = r"""(?![$<{*]|\[MASKED|(?:yes|no|true|false|none|null|required|all)\b)"""
_QUOTED = rf"""(?P<quote>["']){_NOT_A_SECRET}(?P<secret>(?:(?!(?P=quote)).){{1,500}})(?=(?P=quote))"""
_BARE = rf"""{_NOT_A_SECRET}(?P<secret>[^\s"'`;&|,)\\]{{1,500}})"""
_ASSIGNED = rf"""(?<![/^])(?<!no)(?:{_NAME}|_pwd|_pass)["']?"""

# Each pattern starts at a literal and repeats within bounds, so that time stays linear in the text.
_PATTERNS = tuple(
    re.compile(pattern, flags)
    for pattern, flags in (
        (
            r"(?P<secret>-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----.*?(?:-----END [A-Z ]+-----|\Z))",
            re.S,
        ),
        (
            r"\b(?P<secret>(?:AKIA|ASIA)[0-9A-Z]{16}|gh[pousr]_\w{20,255}|github_pat_\w{20,255}|glpat-[\w-]{20,99}"
            r"|sk-[\w-]{20,255}|[sr]k_(?:live|test)_\w{16,99}|xox[abprs]-[\w-]{10,255}|AIza[\w-]{35}"
            r"|(?:hf|npm)_[A-Za-z0-9]{30,99}|eyJ[\w-]{8,999}\.eyJ[\w-]{8,4999}\.[\w-]{8,999})",
            0,
        ),
        (r"://[^\s:/@]{0,200}:(?![$]|\[MASKED)(?P<secret>[^\s/]{1,200})(?=@)", 0),
        (
            r"(?:bearer|authorization: *(?:basic|token)) +(?=[^\s]{0,40}[\d=])(?P<secret>[\w.~+/=-]{8,4999})",
            re.I,
        ),
        (rf"{_ASSIGNED} {{0,3}}[=:] {{0,3}}{_QUOTED}", re.I),
        (rf"{_ASSIGNED}(?:=(?!=)| = ){_BARE}", re.I),
        # After a colon comes prose as often as a value, so it must have a digit or end the line.
        (rf"(?<![/^])(?!passwd){_NAME}: +(?=[^\s]{{0,99}}\d|[^\s]{{6,99}}$){_BARE}", re.I | re.M),
        *(
            (rf"{lead}{value}", 0)
            for lead in (
                rf"--(?:[a-z]{{1,20}}-)?{_NAME} (?!-)",
                r"sshpass -p ?",
                r"mysql\w{0,9} (?:[^\n|;&]{0,200} )?-p",
                r"curl (?:[^\n|;&]{0,200} )?(?:-u|--user) ['\"]?[^\s:]{1,99}:",
                r"(?:IDENTIFIED BY|PASSWORD) (?=['\"])",
            )
            for value in (_QUOTED, _BARE)
        ),
        (
            r"""echo ["']?\w{1,32}:(?![$]|\[MASKED)(?P<secret>[^\s"']{1,200})"""
            r"""(?=["']? *\| *(?:sudo )?chpasswd)""",
            0,
        ),
    )
)
_SECRET_KEY = re.compile(rf"(?:{_NAME}|authorization)$", re.IGNORECASE)
_HINT = re.compile(
    r"pass|secret|token|credential|key|_pwd|://|bearer|authoriz|mysql|curl|identified"
    r"|a[ks]ia|gh._|github_pat|glpat|sk-|k_|xox|aiza|hf_|npm_|eyj"
)


def mask(text: str) -> str:
    if not _HINT.search(text.lower()):
        return text
    for pattern in _PATTERNS:
        text = pattern.sub(_masked, text)
    return text


def names_a_secret(key: str) -> bool:
    """Whether a tool's argument of this name holds one."""
    return bool(_SECRET_KEY.search(key))


def _masked(match: re.Match[str]) -> str:
    return match.string[match.start() : match.start("secret")] + MASK
