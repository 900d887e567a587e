"""Read commands into words, and find the secrets among them and on their standard input.

A command is read from its program's name on, because it may stand anywhere: in a script, a log, a sentence,
a string of another language, or a text that was cut.
"""

import re
from collections.abc import Iterator

from dream.patterns import regex
from forge_memory.core.secrets.programs import PROGRAMS, secrets_in
from forge_memory.core.secrets.values import Span, is_stand_in

_NAME_CHARACTERS = b"abcdefghijklmnopqrstuvwxyz0123456789_-"
_ONLY_NAMES = bytes(byte if byte in _NAME_CHARACTERS else 32 for byte in range(256))
_PROGRAMS = frozenset(name.encode() for name in PROGRAMS)
_ECHOES = frozenset({b"echo", b"printf", b"yes"})
_AFTER_NAME = regex(r"""(?:\.exe"?(?!,)|\.exe)?(?:(?P<listed>["'],)|(?=[ \t]|\\\r?\n))""")
# A host, as in `ssh root@mongo -p 22`, or a folder, as in `pytest tests/login -p xdist`.
_NO_PROGRAM = regex(r"(?<=\w[@.])|(?<=\w/)login")
_GAP = r"(?:[ \t]|\\\r?\n)"
_SUBSTITUTION = r"\$\([^()\n]{0,200}+\)"
_REDIRECTION = rf"""\d?(?:>>?|<)&?[ ]?[\w/.$-]{{1,200}}+>?{_GAP}++"""
# A quote that follows a word closes a string that the command itself stands in.
_WORD = regex(
    rf"""{_GAP}++(?:{_REDIRECTION})*+(?P<word>
        (?: {_SUBSTITUTION} | (?<=\s)`[^`\n]{{1,200}}+` | [^\s'"`;|&()<>\\] | \\(?!\\{{0,16}}+[\s"'nrt]).
          | (?:(?<=\s)|(?:(?<![A-Za-z0-9])|(?<=-[A-Za-z]))(?!.[ ,;)\]}}]))
            (?:'[^']{{0,5000}}+'|"(?:{_SUBSTITUTION}|[^"\\]|\\.){{0,5000}}+"))++)""",
    re.VERBOSE | re.DOTALL,
)
_ELEMENT = regex(
    r"""\s{0,80}+(?:["']args["']:\s?)?\[?\s{0,80}+
        (?:(?P<word>"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')|[\w.]++),?""",
    re.VERBOSE,
)
_READS_A_SECRET = regex(
    r"--(?:password|passphrase|token|secret)-(?:stdin|fd[ =]0)|--with-token|\bsudo (?:-\w+ )?-\w?S"
    r"|(?<![/\w.-])(?:(?:/usr)?/s?bin/)?(?:(?:ch|smb|vnc|ht)?passwd|kinit|cryptsetup)(?![\w.-])"
    r"|\bsecrets? (?:create|set|put)\b|\b(?:vault|wandb) login\b|-pass(?:in)? stdin"
)
_HINTS_OF_INPUT = (b"pass", b"token", b"secret", b"sudo -", b"kinit", b"cryptsetup", b" login")
_PIPE = regex(
    rf"(?:; ?echo [^;|\n)]{{1,200}}+){{0,3}}{_GAP}*+\)?{_GAP}*+"
    r"(?:\| ?(?:base64|tr) [^|\n]{0,20})?\|(?!\|)\s*+(?P<reader>(?:[^\n|;&]|(?<=\\)\n){1,300}+)"
)
_TO_A_FILE = regex(
    r"""[ ]*>>?[ ]*["']?(?!\S*(?:pam\.d|/etc/passwd))[\w~./${}-]{0,100}
        (?:(?:password|token|secret|api[_-]?key|[._]pass|_pw)(?:\.txt)?|/secrets/[\w.-]+)(?![\w./-])""",
    re.VERBOSE,
)
_DOCUMENT = regex(r"""<<-?[ ]?["']?(?P<mark>\w{1,40})["']?(?P<rest>[^\n]{0,300})\n""")
_ACCOUNT = regex(r"(?:^|\\n|\n)[ \t]*[\w.${}-]{1,40}:(?P<secret>(?:(?!\\n).)+)")


def spans(text: str, lower: bytes) -> Iterator[Span]:
    names = b" " + lower.translate(_ONLY_NAMES) + b" "
    present = set(names.split())
    read: set[int] = set()
    programs = present & _PROGRAMS
    for start, end in _places(names, programs) if programs else ():
        if end not in read and not _NO_PROGRAM.match(text, start) and (after := _AFTER_NAME.match(text, end)):
            words = [(start, end), *_words(text, after.end(), _ELEMENT if after["listed"] else _WORD)]
            words = [_unquoted(text, *word) for word in words]
            read.update(last for _, last in words)
            for index, first, last in secrets_in([text[first:last] for first, last in words]):
                yield _unquoted(text, words[index][0] + first, words[index][0] + last)
    if (present & _ECHOES or "<<" in text) and any(hint in lower for hint in _HINTS_OF_INPUT):
        yield from _echoed(text, _places(names, present & _ECHOES))
        yield from _redirected(text)


def _places(names: bytes, wanted: set[bytes]) -> list[Span]:
    found = (match.start() for name in wanted for match in re.finditer(b" " + name + b"(?= )", names))
    return [(start, names.index(b" ", start + 1) - 1) for start in sorted(found)]


def _words(text: str, at: int, pattern: re.Pattern[str]) -> Iterator[Span]:
    while word := pattern.match(text, at):
        at = word.end()
        yield word.span("word") if word["word"] else (at, at)


def _unquoted(text: str, start: int, end: int) -> Span:
    first = start + text.startswith("$'", start)
    if end - first >= 2 and text[first] in "'\"" and text[end - 1] == text[first]:
        return first + 1, end - 1
    return start, end


def _echoed(text: str, echoes: list[Span]) -> Iterator[Span]:
    done = 0
    for start, end in echoes:
        if start < done or not (words := list(_words(text, end, _WORD))):
            continue
        done = words[-1][1]
        pipe = _PIPE.match(text, done)
        if (pipe and _READS_A_SECRET.search(pipe["reader"])) or _TO_A_FILE.match(text, done):
            for word in words:
                first, last = _unquoted(text, *word)
                if not re.fullmatch(r"-[neE]+|(?:%s|\\n|[:\s])+", text[first:last]):
                    yield from _input(text, first, last, pipe["reader"] if pipe else "")


def _redirected(text: str) -> Iterator[Span]:
    done = 0
    for arrows in re.finditer("<<<?", text):
        at = arrows.start()
        if at < done:
            continue
        reader = re.split(r"(?<!\\)\n|[;&]", text[max(at - 300, 0) : at])[-1]
        if arrows[0] == "<<<":
            word = _WORD.match(" " + text[arrows.end() : arrows.end() + 5_000])
            if word and _READS_A_SECRET.search(reader):
                first, done = (arrows.end() - 1 + place for place in word.span("word"))
                yield from _input(text, *_unquoted(text, first, done), reader)
        elif (document := _DOCUMENT.match(text, at)) and _READS_A_SECRET.search(reader + document["rest"]):
            mark = re.compile(rf"\r?\n[ \t]*{document['mark']}\b").search(text, document.end() - 1)
            done = mark.start() if mark else len(text)
            yield from _input(text, document.end(), done, reader + document["rest"])


def _input(text: str, start: int, end: int, reader: str) -> Iterator[Span]:
    accounts = list(_ACCOUNT.finditer(text[start:end])) if "chpasswd" in reader else []
    found = [(start + each.start("secret"), start + each.end("secret")) for each in accounts]
    for first, last in found or [(start, end)]:
        if last - first > 3 and not is_stand_in(text[first:last].strip()):
            yield first, last
