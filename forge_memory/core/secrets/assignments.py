"""Values that follow a secret's name, in code, settings, flags and headers."""

import re
from collections.abc import Iterator

from dream.patterns import regex
from forge_memory.core.secrets import prose
from forge_memory.core.secrets.names import LONGEST_NAME, STEMS, Holds, held_by, is_secret
from forge_memory.core.secrets.values import Span, is_random, is_stand_in, is_wordlike, looks_secret

_ENOUGH = 200
"""A value is judged by this much of it, so that a text of nothing but names takes linear time."""

_NAME_END = regex(rf"[\w-]{{0,{LONGEST_NAME}}}+", re.ASCII)
_NAME_BACKWARDS = regex(r"[\w.-]*", re.ASCII)
_SEPARATOR = regex(
    r"""(?P<paired>["']?(?:</\w+>)?(?:[\s,]{1,40}+|[ ]\{[^{}]{0,200}?\s)["'<-]{0,2}
                   (?:(?:Parameter)?[Vv]alue|default|text(?=["']))["']?(?:[ ]{0,20}+[=:>][ ]?|[ ]))
      | (?P<compared>["']?\]?[ ]?[=!]==?[ ]?)
      | (?P<typed>:[ ]?[\w.&\[\] |]{1,30}?[ ]=[ ]|[ ]string[ ]=[ ])
      | (?P<equals>["']?\]?[ \t]{0,60}+(?:=>|[:?+]?=(?!~)|<-|:-)[ \t]{0,60}+)
      | (?P<colon>(?:["'`]|\*\*)?[ ]{0,30}+:(?!:|//)(?:\*\*)?[ \t]{0,60}+)
      | (?P<listed>["'][ ]?,\s{0,40}+(?=["'])|\((?=["'])|[ ]{1,30}+[|│][ ]{1,30}+)
      | (?P<element>(?:"|[ ]\w+="[^"<>]{0,40}")?>(?:<!\[CDATA\[|\s{0,40}+))
      | (?P<space>[ \t]{0,9}\r?\n\s{0,60}+(?=')|[ \t]{1,60}+|(?=['’]s[ ]))""",
    re.VERBOSE,
)
_QUOTED = regex(
    r"""(?:[bruNE$@]|SecretStr\()?
        (?:(?P<three>"{3}|'{3})(?P<long>.{1,5000}?)(?P=three)
          | "(?![\s,;)}\]]|\Z)(?P<double>(?:[^"\\\n]|\\.)*+)"
          | '(?![\s,;)}\]]|\Z)(?P<single>(?:[^'\\\n]|''(?=\w)|'\\''|\\'(?=\w)|\\)*+)'
          | `(?P<ticked>[^`\s]{6,200}+)` | [“‘](?P<curly>[^”’\n]{1,200}+)[”’])""",
    re.VERBOSE | re.DOTALL,
)
# A sign that could end the value belongs to it, unless what follows is another field, a tag or a command.
_BARE = regex(
    r"""(?:\[MASKED\]|[^\s"'`”;&|,)<>\\\]}]|\\(?!\\{0,16}+[\r\n\tnrtu"']).
          | [;&|,)<>\]}]{1,3}+(?=[^\s"'`\\:])
            (?![\w .-]{1,40}[=:]|[a-z/.]{1,40}(?:[\s"'>\\]|\Z)|[/$&{\[]))++""",
    re.VERBOSE,
)
_ELEMENT = regex(r"(?P<value>[^<>\n]{1,5000}?)(?:\]\]>|\s{0,40})</")
_ALONE = regex(r"""(?P<quote>["']?)(?P<value>[\w+/=!@#%^&*-]++)(?P=quote),?(?![^\r\n}])""")
_BLOCK = regex(r"(?:[|>][+-]?)?[ ]*\r?\n(?P<indent>[ ]{1,60}+)(?:- )?(?P<value>\S[^\r\n]*+)")
_DOCUMENT = regex(r"<<-?(?P<mark>\w{1,40})\r?\n\s{0,60}+(?P<value>[^\r\n]{1,5000}+)\s{1,60}+(?P=mark)")
_SCHEME = regex(r"""["']?(?:[A-Za-z][A-Za-z-]{1,19}|AWS4-HMAC-SHA256|OAuth2) +(?=\S)""")
_PARAMETERS = regex(r"""(?:[\w-]+=(?:"[^"\n]*+"|[^\s"',\\]++)(?:, ?(?=[\w-]+=))?)++(?<!=)(?!=)""")
_COOKIES = regex(
    r"""["']?[\w.-]{1,99}=(?P<values>(?:"[^"\s]++"|[^\s"';\\]++)(?:; ?[\w.-]+=[^\s"';\\]*+)*+)"""
)
_CALL = regex(r"[*&@]?(?P<callee>[A-Za-z_][\w.]*(?:(?:::|->|\?\.)[\w.]+)*)!?(?:[(\[]|<[A-Za-z])")
_VARIABLE = regex(r"[*&@]?[A-Za-z_]\w*(?:(?:\.|::|->|\?\.)[A-Za-z_]\w*)*!?")
_LINE_END = regex(r"""[ \t]*(?:[\r\n]|\Z|[ ]\#|\\n|”|["'](?:\s|\Z))""")
_SETTING = regex(r"[^\r\n]{1,100}+(?![^\r\n])")
_CHOSEN_WORDS = regex(r"(?:(?=\S*[\d@!])[\w@!$%^&*]++ ?){2,}")
_MORE_STRINGS = regex(r"""(?:["'], ?["'][^"'\\\n]{1,200}+(?=["']))*+""")
# What follows is the name of a secret.
_KUBECTL = regex(r"\b(?:kubectl|oc) (?:.* )?(?:get|describe|delete|edit|patch|label|annotate) $")
_TYPES = regex(
    r"(?i:str|string|bytes|int|integer|bool|boolean|any|text|number|object|unknown|dict|list|char|varchar"
    r"|return|pass|continue|break|raise)"
)


def spans(text: str, lower: bytes) -> Iterator[Span]:
    done = 0
    for at in _stems_in(lower):
        if at < done:
            continue
        done = _end(_NAME_END, text, at)
        if separator := _SEPARATOR.match(text, done):
            backwards = text[max(done - LONGEST_NAME, 0) : done][::-1]
            start = done - _end(_NAME_BACKWARDS, backwards, 0)
            if span := _Assignment(text, start, separator).secret():
                yield span
                done = span[1]


def _stems_in(lower: bytes) -> list[int]:
    found = []
    for stem in STEMS:
        at = lower.find(stem)
        while at >= 0:
            found.append(at)
            at = lower.find(stem, at + 1)
    return sorted(found)


def _end(pattern: re.Pattern[str], text: str, at: int, limit: int | None = None) -> int:
    match = pattern.match(text, at, len(text) if limit is None else limit)
    return match.end() if match else at


class _Assignment:
    def __init__(self, text: str, start: int, separator: re.Match[str]) -> None:
        self.text, self.start, self.at = text, start, separator.end()
        self.name, self.form, self.sign = text[start : separator.start()], separator.lastgroup, separator[0]
        self.before = text[max(start - 60, 0) : start].rpartition("\n")[2]
        if self.name.lower() in ("key", "token") and self.before.endswith(" "):  # As in "API key".
            spaced = " ".join([*self.before.split()[-1:], self.name])
            self.name = spaced if prose.names_a_key(spaced) else self.name
        self.is_flag = self.name.startswith("-")

    def secret(self) -> Span | None:
        holds = held_by(self.name)
        if holds is None or self._is_a_path() or (self.name.lower() == "pass" and self._is_english()):
            return None
        if self.form == "space" and self.name in ("secret", "secrets") and _KUBECTL.search(self.before):
            return None
        if holds is Holds.AUTHORIZATION:
            return self._credentials()
        if holds is Holds.COOKIE and (cookies := _COOKIES.match(self.text, self.at)):
            return None if is_stand_in(cookies["values"]) else cookies.span("values")
        if "|" in self.sign and self.form == "listed" and "|" not in self.before:  # No table's row.
            return None
        if self.form == "element":
            element = _ELEMENT.match(self.text, self.at) if "<" in self.before else None
            return element.span("value") if element and self._is_literal(holds, element["value"]) else None
        if self.form == "space" and not self.is_flag and (said := self._said(holds)):
            return said
        if is_a_list := self.text.startswith(('["', "['"), self.at):
            self.at, self.form = self.at + 1, "listed"
        if quoted := _QUOTED.match(self.text, self.at):
            start, end = quoted.span(quoted.lastgroup or 0)
            if not self._is_literal(holds, self.text[start:end]):
                return None
            return start, _end(_MORE_STRINGS, self.text, end) if is_a_list else end
        if self.form == "equals" and (document := _DOCUMENT.match(self.text, self.at)):
            return document.span("value") if is_secret(holds, document["value"]) else None
        if self.form == "colon" and (block := _BLOCK.match(self.text, self.at)):
            return self._block(holds, block)
        return self._bare(holds)

    def _is_a_path(self) -> bool:
        """As in `/etc/passwd: denied`. But `sed s/password=.*/password=x/` and `//host/:_auth=x` assign."""
        is_in_a_path = self.before.endswith("/") and not self.before.endswith(" /")
        return is_in_a_path and self.form in ("colon", "space") and not self.is_flag

    def _is_english(self) -> bool:
        """As in "PASS: 1e-200 is formatted", or "pass to it"."""
        if self.form == "space":
            return prose.is_in_a_sentence(self.text, self.at) and not self.text.startswith("is ", self.at)
        return self.form == "colon" and self.name.isupper()

    def _said(self, holds: Holds) -> Span | None:
        if (at := prose.after_verb(self.text, self.at)) is None:
            return None
        if quoted := _QUOTED.match(self.text, at):
            group = quoted.lastgroup or 0
            is_a_secret = self._is_literal(holds, quoted[group], "equals") and not prose.is_state(
                quoted[group]
            )
            return quoted.span(group) if is_a_secret else None
        return prose.spoken(self.text, at, self.name, holds)

    def _is_literal(self, holds: Holds, value: str, form: str | None = None) -> bool:
        form = form or self.form
        if not is_secret(holds, value):
            return False
        if form in ("listed", "compared", "space") and not self.is_flag:
            is_sql = self.name.lower() == "password" and form == "space" and prose.is_sql(self.before)
            return is_sql or looks_secret(value)
        if form == "listed":  # The next of a command's words, or of `add_argument`'s.
            return (
                self.sign != "(" and not value.startswith("-") and not ("_" in value and _is_variable(value))
            )
        # To a lexer, a token is any word.
        return self.name.rpartition(".")[2] != "token" or len(value) >= 12 or looks_secret(value)

    def _credentials(self) -> Span | None:
        scheme = _SCHEME.match(self.text, self.at)
        if scheme and self.form != "space" and is_wordlike(re.sub(r"""["'\d ]""", "", scheme[0])):
            at = scheme.end()
            parameters = _PARAMETERS.match(self.text, at)
            end = parameters.end() if parameters else _end(_BARE, self.text, at)
            value, is_known = self.text[at:end], re.search("(?i)bearer|basic|token|key", scheme[0])
            is_credential = looks_secret(value) or (
                is_known and len(value) >= 8 and not prose.is_state(value)
            )
            return (at, end) if (parameters or is_credential) and not is_stand_in(value) else None
        self.at += self.text.startswith(('"', "'"), self.at)
        return self._bare(Holds.LIKELY)

    def _block(self, holds: Holds, block: re.Match[str]) -> Span | None:
        """YAML, with the value on the lines below."""
        value, is_scalar = block["value"], block[0].startswith(("|", ">"))
        if len(block["indent"]) <= len(self.before) - len(self.before.lstrip(" -")):
            return None
        if not is_scalar:
            alone = _ALONE.match(self.text, block.start("value"))
            return alone.span("value") if alone and looks_secret(alone["value"]) else None
        more = re.compile(rf"(?:\r?\n{block['indent']}[^\r\n]*+)*+")
        return (block.start("value"), _end(more, self.text, block.end())) if is_secret(holds, value) else None

    def _bare(self, holds: Holds) -> Span | None:
        # A quote that a cut left open.
        is_open = self.text.startswith(('"', "'"), self.at)
        at = self.at + is_open
        end = _end(_BARE, self.text, at, at + _ENOUGH)
        value = self.text[at:end]
        if self.form in ("colon", "space"):
            value = value.rstrip(".:")
        if self.form in ("colon", "equals") and (rest := self._rest_of_line(holds, value, at)):
            return rest
        if not is_secret(holds, value) or self.text.startswith("=", at) or self._is_code(value, at):
            return None
        if holds is Holds.PIN and value.isdigit():
            is_a_secret = self.form != "space" or self.is_flag or self.name == "PIN"
        elif self.is_flag and self.form in ("space", "equals"):
            is_mentioned = is_wordlike(value) and prose.is_in_a_sentence(self.text, at)
            is_a_secret = self.sign == "=" or not (re.match(r"--|-[a-zA-Z-]*$", value) or is_mentioned)
        elif is_open or self.form in ("space", "listed", "compared"):
            is_a_secret = looks_secret(value) and (self.form != "space" or prose.may_follow_a_name(value))
        else:
            is_a_secret = self._is_set_to(holds, value, at + len(value))
        if not is_a_secret:
            return None
        return at, _end(_BARE, self.text, at) if end >= at + _ENOUGH - 50 else at + len(value)

    def _rest_of_line(self, holds: Holds, value: str, at: int) -> Span | None:
        """On a line of its own in a file of settings, a password may have spaces and brackets."""
        if holds is not Holds.PASSWORD or self.before.strip() or is_stand_in(value):
            return None
        line = _SETTING.match(self.text, at)
        if line and self.sign == "=" and self.name.isupper():
            return line.span() if re.fullmatch(r"\w+\(\d+\)\S*", line[0]) else None
        is_yaml = line and self.sign == ": " and " " in line[0] and _CHOSEN_WORDS.fullmatch(line[0])
        return line.span() if line and is_yaml else None

    def _is_code(self, value: str, at: int) -> bool:
        call = _CALL.match(self.text, at, at + _ENOUGH)
        if call and not is_random(call["callee"]) and not is_random(value.partition(",")[0][:40]):
            return True
        if call and is_wordlike(call["callee"]) and len(call["callee"]) > 3:
            return True
        if re.match(r"(?:self|this|cls)\.", value):
            return True
        return self.sign != "=" and value.startswith(("(", "[", "{")) and not is_random(value)

    def _is_set_to(self, holds: Holds, value: str, end: int) -> bool:
        """An unquoted value may be a variable, a type or the start of a sentence."""
        is_tight, ends_line = self.sign == "=", bool(_LINE_END.match(self.text, end))
        is_argument = self.before.rstrip().endswith(("(", ",")) or self.text.startswith((",", ")"), end)
        if self.name == "token" and value.isupper() and is_wordlike(value):  # A lexer's.
            return False
        if is_tight and (self.name.isupper() or not is_argument):
            return not (_is_variable(value) and "." in value and not self.name.isupper())
        is_yaml = self.sign == ": " and ends_line and not is_argument and not self.before.strip(" -")
        if (
            is_yaml
            and holds is Holds.PASSWORD
            and re.fullmatch(r"[a-z]+(?:_[a-z\d]+)+|secret|password", value)
        ):
            return True
        if _is_variable(value):
            return False
        if value.isdigit():
            return len(value) >= 4 and (ends_line or holds is Holds.PASSWORD)
        if not is_wordlike(value):
            return looks_secret(value) or (ends_line and holds is Holds.PASSWORD and len(value) >= 4)
        if is_argument or not ends_line or _TYPES.fullmatch(value) or prose.is_state(value):
            return False
        if "-" in value:
            return True
        if self.form == "colon":
            is_labelled = self.sign.endswith(" ") and self.sign.startswith(":") and len(value) >= 4
            return is_labelled and self.name.lower() != "token" and not re.search("[a-z][A-Z]", value)
        # In a file of settings, and not in a function's body.
        is_setting = self.form == "paired" or not (self.before or self.name.startswith(("self.", "this.")))
        return is_setting and holds is Holds.PASSWORD and len(value) >= 6


def _is_variable(value: str) -> bool:
    """Such as `self.token`, `raw_password` or `password1`."""
    if not _VARIABLE.fullmatch(value) or is_random(value) or re.search(r"\d{3}|\d\d$", value):
        return False
    if re.search(r"[._>:]", value):
        return True
    return not re.search(r"\d.", value) and held_by(value) is not None
