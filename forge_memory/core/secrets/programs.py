"""Which of a command's words hold a secret, by the conventions of its program."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dream.model import MASK
from dream.patterns import regex
from forge_memory.core.secrets.prose import is_filler
from forge_memory.core.secrets.values import is_random, is_stand_in


class Option(NamedTuple):
    programs: str
    flags: str
    """A pattern. The value is the next word, or is joined to the flag."""
    skip: str = ""
    """A pattern for the start of the value, which is no secret and must be there."""
    needs: str = ""
    """A pattern for a word that must come before, such as a subcommand."""
    joined_only: bool = False


_USER = r"[^:]{0,200}:"
_MYSQL = "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlshow mysqlpump mysqlsh mysqlbinlog mariadb"
_OPTIONS = (
    Option(f"{_MYSQL} mysql_upgrade mysqlslap mariadb-dump mariadb-admin", "-p", joined_only=True),
    Option("7z 7za 7zz rar unrar", "-p", joined_only=True),
    Option("mysqladmin mariadb-admin", "password"),
    Option("sshpass", "-p"),
    Option("curl", "-[sSfkLviIgG]*[uU]|--(?:proxy-)?user", _USER),
    Option("curl", "-b", r"[\w.-]+="),
    Option("curl", "-E|--cert", _USER),
    Option("http https xh", "-a|--auth", _USER),
    Option("ab", "-[AP]", _USER),
    Option("etcdctl", "--user", _USER),
    Option("lftp", "-u", "[^,]+,"),
    Option("smbclient rpcclient smbget net", "-U|--user", "[^%]+%"),
    Option("login", "-p"),
    Option("mongo mongosh mongodump mongorestore mongoexport mongoimport cypher-shell cqlsh twine", "-p"),
    Option("useradd usermod rabbitmqadmin pscale ncftp ncftpget ncftpput", "-p"),
    Option("sqlcmd bcp osql isql ipmitool zip unzip mosquitto_pub mosquitto_sub", "-P"),
    Option("redis-cli valkey-cli", "-a"),
    Option("redis-cli valkey-cli", "(?i:auth)"),
    Option("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd", "-w"),
    Option("ldappasswd slappasswd", "-s"),
    Option("xfreerdp wlfreerdp", "/p:"),
    Option("ssh-keygen", "-[NP]"),
    Option("snmpwalk snmpget snmpset", "-[cAX]"),
    Option("openssl", r"-[kK]\b"),
    Option("openssl", "-pass(?:in|out|word)?", "pass:"),
    Option("security", "-[wp]", needs=r"add-\w+-password|\w+-keychain"),
    Option("gh", "-b|--body", needs="secret"),
    Option("kubectl oc", "--from-literal", "(?!user(?:name)?=)[^=]+=", needs="secret"),
    Option("aws az", "--value", needs="put-parameter|secret"),
    Option("convertto-securestring", "(?i:-String)"),
)
# These take it by its place: the pattern is matched against the words before it that are no flags.
_PLACES = {
    "htpasswd": r"(?:\S+ )?\S+ $",
    "rabbitmqctl": r"(?:add_user|change_password|authenticate_user) \S+ $",
    "vault": r"(?:login|operator unseal) $",
    "wpa_passphrase": r"\S+ $",
    "openssl": r"passwd $",
    "net": r"user \S+ $",
    "mc": r"alias set \S+ \S+ \S+ $",
    "wandb": r"login $",
    "convertto-securestring": r"$",
}
_WITH_USER = dict.fromkeys(("sqlplus", "expdp", "impdp", "rman"), r"\w+/(?P<secret>[^@\s]+)")
_BY_PROGRAM = {
    program: [each for each in _OPTIONS if program in each.programs.split()]
    for program in {*(name for each in _OPTIONS for name in each.programs.split()), *_PLACES, *_WITH_USER}
}
PROGRAMS = frozenset(_BY_PROGRAM)
_FLAG = regex(r"--?[a-zA-Z-]+")
_PORTS = regex(r"(?:[\d.]+:?|\$\{?\w+\}?)(?::\d+)+(?:/tcp|/udp)?")
# In `find /var/lib/mysql -print`, a program's name is only that of a folder.
_OF_FIND = regex(r"-p(?:rint[0f]?|erm|ath|rune)")
_MOST_PLACES = 8


def program_of(word: str) -> str:
    return word[-100:].rpartition("/")[2].lower().removesuffix(".exe")


def secrets_in(words: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    """The word of each, and its start and end in that word. One program may run another, as `sudo` does."""
    starts: dict[str, int] = {}
    for index, word in enumerate(words):
        if (program := program_of(word)) in PROGRAMS:
            starts.setdefault(program, index + 1)
    for program, start in starts.items():
        rest = words[start:]
        found = [each for option in _BY_PROGRAM[program] for each in _by_option(program, option, rest)]
        for index, first, last in (*found, *_by_place(program, rest)):
            value = rest[index][first:last].strip("'\"")
            # One that begins with a space lies between two strings of a program's code.
            if not (is_stand_in(value) or value.startswith((" ", "`"))):
                yield start + index, first, last


def _by_option(program: str, option: Option, words: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    flag, skip, applies = re.compile(f"(?:{option.flags})=?"), re.compile(option.skip), not option.needs
    for index, word in enumerate(words):
        applies = applies or bool(re.fullmatch(option.needs, word))
        if program == "sshpass" and not word.startswith("-") and words[index - 1] not in ("-P", "-p"):
            return  # The rest is the command that it runs.
        if not (applies and (match := flag.match(word))) or _OF_FIND.fullmatch(word):
            continue
        if match.end() < len(word):
            if not (match[0].endswith(("=", ":")) or re.fullmatch(r"-\w+", match[0])):
                continue
            at, start = index, match.end()
        else:
            at, start = index + 1, 0
            if at == len(words) or _FLAG.fullmatch(words[at]):
                continue
            if option.joined_only and not is_random(words[at]):
                continue
        is_a_port = _PORTS.fullmatch(words[at], start) or (program == "login" and words[at][start:].isdigit())
        if not is_a_port and (skipped := skip.match(words[at], start)):
            # Some services take a key as the user, with no password.
            is_the_user = skipped.end() == len(words[at]) and is_random(skipped[0])
            yield (at, start, skipped.end() - 1) if is_the_user else (at, skipped.end(), len(words[at]))


def _by_place(program: str, words: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    plain = [(index, word) for index, word in enumerate(words) if not word.startswith("-")][:_MOST_PLACES]
    if program == "htpasswd":
        plain = plain if any(re.fullmatch(r"-\w*b\w*", word) for word in words) else []
    before = ""
    if MASK in words:  # It may hide a flag, and so move the places.
        return
    for index, word in plain:
        is_last = index == plain[-1][0] or program != "htpasswd"
        if program in _PLACES and is_last and re.match(_PLACES[program], before):
            is_an_option = (program == "vault" and "=" in word[:-2]) or (program == "net" and word[:1] == "/")
            if not (is_an_option or is_filler(word)):
                yield index, 0, len(word)
        elif program in _WITH_USER and (match := re.match(_WITH_USER[program], word)):
            yield index, *match.span("secret")
        before += f"{word[:50].replace(' ', '_') or '_'} "
