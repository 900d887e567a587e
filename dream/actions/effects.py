"""Tell the commands and tools that only look from those that may change something.

Whatever is not known to only look is taken to act, so a mistake here keeps a step rather than losing it.
"""

import re
from collections.abc import Sequence
from itertools import dropwhile, pairwise

from dream.actions.programs import HAS_SUBCOMMANDS, is_interpreter
from dream.actions.sql import client_only_reads
from dream.patterns import regex
from dream.text.words import vocabulary

_READERS = vocabulary(
    """: [ basename cat cmp column comm cut df diff dig dirname dmesg du echo egrep false fgrep file findmnt
    free getenforce getent getfacl grep groups head id jq last less locale locate ls lsattr lsblk lscpu
    lsmod lsof man md5sum more netstat nl nproc nslookup od pgrep ping printenv printf ps pwd readlink
    realpath rg sestatus sha256sum sleep ss stat strings tac tail test top tr tree true type uname uniq uptime
    vmstat w wc whereis which who whoami xxd"""
)
_BROWSERS = vocabulary(
    """awk cat cd cut diff echo egrep fgrep file find git grep head journalctl jq less ls more nl printf pwd
    rg sed sort stat strings tac tail tree wc xxd"""
)
_NAME_THEMSELVES = (_BROWSERS - {"git"}) | vocabulary(
    "chgrp chmod chown cp export ln mkdir mv rm rmdir set sleep tee touch"
)
_RUNS_TESTS = regex(
    r"(?:\S*[/.](?:doc)?tests?|(?:\S*/)?run[_-]?tests?)(?:\.py|\.sh)?"
    r"|py\.?test|unittest|nosetests|tox|jest|vitest|mocha|rspec|phpunit|ctest"
)
_READ_WHEN_BARE = vocabulary("date env history hostname hostnamectl mount timedatectl umask")
_UNMISTAKABLE = vocabulary(
    """apt awk bash chgrp chmod chown cp crontab curl dd dnf docker git grep iptables kubectl ln mkdir mkfs
    mv nc npm pip pkill poweroff reboot rm rmdir rpm rsync scp sed setenforce sh shutdown ssh su sudo sysctl
    systemctl tar tee ufw useradd userdel usermod wget whoami yum"""
)
_BEFORE_PROGRAM = regex(r"-.*|\d+|\{\}")
_SHELL_OPTION = regex(r"[-+][a-z]+|pipefail|errexit|nounset|xtrace")
_READING_VERBS = {
    "git": "status log diff show blame grep ls-files rev-parse describe",
    "systemctl": "list status show cat is-active is-enabled is-failed list-units list-unit-files list-timers",
    "docker": "ps logs images inspect version info",
    "kubectl": "get describe logs top version",
    "go": "test version vet",
    "make": "test check",
    **dict.fromkeys(
        ("apt", "brew", "cargo", "dnf", "npm", "pip", "pip3", "yum"),
        "list info search show freeze test repolist",
    ),
}
_WRITING_FLAGS = {
    "sed": r"-[a-zA-Z]*i.*|--in-place.*",
    "find": r"-(delete|fprint.*|ok.*)",
    "sort": r"-o.*|--output.*",
    "awk": r"(?s).*(>|system\(|inplace).*",
    "sysctl": r"-[wp].*|--(system|load|write).*|.*=.*",
    "journalctl": r"--(vacuum|rotate|flush).*",
}
_LOOKING_SUBCOMMANDS = vocabulary("status show list ls get describe info version help")
_TAKE_ANY_NAME = _UNMISTAKABLE | _NAME_THEMSELVES
_READING_FLAGS = {"rpm": r"-[qV].*", "dpkg": r"-[lLsS]", "crontab": "-l", "auditctl": "-[ls]"}
_PYTHON_LOOKS = regex(r"-m (py_compile|json\.tool|pip (list|show|freeze))\b")
# Each begins with fixed text, which is found many times faster than a choice or the edge of a word.
_CODE_ACTS = (
    regex(r"""open\([^)]{0,200}['"][wax]"""),
    regex(r"\.(write\w*|unlink|rename|mkdir|touch|commit|save\w*|to_csv)\("),
    regex(r"os\.(?<!\wos\.)(?!path|getcwd|listdir|environ|walk)"),
    *(regex(rf"{name}\b(?<!\w{name})") for name in ("shutil", "subprocess", "requests", "urllib")),
)
_READING_TOOL = regex(
    r"(get|list|search|read|find|view|show|describe|lookup|look_up|grep|glob|ls|think|calculate|inspect)"
    r"(?![a-z])(?!_(and|or)_|.*(?i:replace|write|delete))"
)
_MEASURING_TOOL = regex(
    r"count_\w+|(?!(?:set|reset|update|change|add|clear|in[cr]|de[cr]|bump|record|adjust|submit))\w+_\w+_count"
)


def only_reads(command: Sequence[str], fed: str = "") -> bool:
    """`command` is a program and its arguments, and `fed` any here-document given to it."""
    if command[0] == "xargs":
        command = list(dropwhile(_BEFORE_PROGRAM.fullmatch, command[1:])) or ["echo"]
    program, *arguments = command
    if runs_tests(command) or (program == "command" and arguments[:1] == ["-v"]):
        return True
    if program == "set":
        return all(_SHELL_OPTION.fullmatch(each) for each in arguments)
    if arguments == ["--version"] or arguments[-1:] == ["--help"] or client_only_reads(command):
        return True
    if program == "find" and any(each.startswith("-exec") for each in arguments):
        return _finds_to_read(command)
    if program in _WRITING_FLAGS:
        return not any(re.fullmatch(_WRITING_FLAGS[program], argument) for argument in arguments)
    if program in _READING_FLAGS:
        return bool(arguments and re.fullmatch(_READING_FLAGS[program], arguments[0]))
    if program in _READING_VERBS:
        return (
            next((word for word in arguments if word[:1] != "-"), "list") in _READING_VERBS[program].split()
        )
    if re.fullmatch(r"python[\d.]*", program):
        line = " ".join(arguments)
        inline = arguments[:1] == ["-c"] or (bool(fed) and arguments in ([], ["-"]))
        return bool(_PYTHON_LOOKS.match(line)) or (inline and not code_acts(line + fed))
    if len(arguments) == 1 and arguments[0] in _LOOKING_SUBCOMMANDS and program not in _TAKE_ANY_NAME:
        return True
    return program in _READERS or (program in _READ_WHEN_BARE and not arguments)


def _finds_to_read(command: Sequence[str]) -> bool:
    run = (after for word, after in pairwise(command) if word.startswith("-exec"))
    return _READERS.issuperset(run) and "-delete" not in command


def runs_tests(command: Sequence[str]) -> bool:
    program, *arguments = command
    if is_interpreter(program):
        return any(map(_RUNS_TESTS.fullmatch, [each for each in arguments if each[:1] != "-"][:1]))
    if program in HAS_SUBCOMMANDS or program == "npx":
        job = next((each for each in arguments if each not in ("run", "exec")), "")
        return job == "test" or bool(_RUNS_TESTS.fullmatch(job))
    return bool(_RUNS_TESTS.fullmatch(program))


def browses(program: str) -> bool:
    """Whether a command that only reads shows files or text, rather than checking or running something."""
    return program in _BROWSERS


def names_itself(program: str) -> bool:
    """Whether each of its errors begins with its name, so that no other can be its own."""
    return program in _NAME_THEMSELVES


def code_acts(code: str) -> bool:
    return any(pattern.search(code) for pattern in _CODE_ACTS)


def own_name_of(tool: str) -> str:
    """Without its namespace, and starting in lower case: `mail.SendDraft` gives `sendDraft`."""
    name = re.split(r"__|\.", tool)[-1]
    return name[:1].lower() + name[1:]


def tool_only_reads(name: str) -> bool:
    own_name = own_name_of(name)
    return bool(_READING_TOOL.match(own_name) or _MEASURING_TOOL.fullmatch(own_name))


def is_known_program(word: str) -> bool:
    """Whether a word in prose can only be meant as a command."""
    return word in _UNMISTAKABLE
