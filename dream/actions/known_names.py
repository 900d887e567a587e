"""The only words of a private step that other users may see.

A word's place proves nothing: prose parses as a command, and an argument's key can be a customer. So a word
is shown only if it is listed here, or is the tool of a structured call. Add no word that tells of a person.
"""

import json
import re
from collections.abc import Collection

from dream.actions.calls import call_text
from dream.actions.operation import Operation
from dream.model import PLACEHOLDER
from dream.patterns import regex
from dream.text.words import vocabulary

_PROGRAMS = vocabulary(
    """ansible ansible-playbook apk apt apt-get auditctl awk aws az base64 basename bash brew bundle cargo cat
    cd chattr chgrp chmod chown clang cmake cmp composer conda convert cp crontab curl cut date dd df diff dig
    dirname django-admin dmesg dnf docker dotnet dpkg du echo egrep env ffmpeg file find firewall-cmd free gcc
    gcloud gem getenforce getent gh git go gpg gradle grep groupadd gunzip gzip head helm hostname hostnamectl
    id install ip iptables java javac jest journalctl jq kill kubectl less ln logrotate ls lsblk lsof mail
    make mkdir mkfs modprobe mount mv mvn mypy mysql nc netstat nft nginx nmcli node npm npx openssl passwd
    patch perl pgrep php ping pip pip3 pipenv pkill pnpm podman poetry printf ps psql pwd pytest python
    python2 python3 reboot redis-cli restorecon rg rm rmdir rpm rsync ruby ruff scp sed semanage sendmail
    service setenforce setfacl setsebool sh shutdown sleep snap sort sqlite3 ss ssh ssh-keygen stat su swapon
    sysctl systemctl tac tail tar tee terraform test timedatectl touch tox tr tree ufw umount uname uniq unzip
    useradd userdel usermod uv visudo wc wget which whoami xargs yarn yum zip zsh zypper"""
)
_WORDS = vocabulary(
    """account action add address after all amount api app append archive args arguments attachment attendees
    author base bcc before body booking branch build by cache cached calendar cancel category cc channel check
    city class clean click close cmd code color column command comment config contact container content
    context count country create currency customer data database date day days debug default delete depth
    description dest destination details dev dir directory disable document domain dry duration edit email
    enable encoding end env environment error event exclude expression failed field fields file filename files
    filter find first flight folder force format from get global group hard header headers help host hour id
    ids ignore image in include index info init input insert install interactive invoice item items job json
    key keyword keywords kind label labels language last level limit line lines list location log login max
    message method min minutes mode model month name namespace new no note notes now number of offset old on
    only open option options order origin out output overwrite owner package page params parent parents
    password patch path pattern payload payment permanent phone place port prefix price priority product
    profile project prompt purge quantity query quiet range read reason recipient recipients recursive ref
    refund regex region reload remote remove replace repo repository request reservation reset resource
    restart role rm run save schema script search seconds security selector send sender server service session
    set since size sort source sql src start state status stop str string subject summary system table tag
    tags target task template term text ticket time timeout title to token topic type unit until update
    upgrade uri url user username value values verbose version view wait with write year yes zip zone"""
)
_CALL = regex(r"([^\s()]+)\((\{.*\})?\)", re.DOTALL)
_TOOL = regex(r"[A-Za-z_][\w.-]*", re.ASCII)
_BETWEEN_WORDS = regex(r"[_-]|(?<=[a-z])(?=[A-Z])")
_LETTER_FLAG = regex(r"-[A-Za-z]")


def known_only(outline: str, tools: Collection[str]) -> str:
    """The outline with a placeholder for each word that is not known to be a name.

    `tools` were given as the tool of a structured call, and not read out of text.
    """
    if call := _CALL.fullmatch(outline):
        return _call(call[1], call[2] or "{}", tools)
    return "; ".join(map(_command, outline.split("; ")))


def own_verb(operation: Operation) -> str:
    """What it does, if it is a tool or a project's own program, which serves one kind of work. Else empty."""
    if operation.is_call:
        return operation.program
    if operation.program in _PROGRAMS or not operation.commands:
        return ""
    first_word = "".join(operation.commands[0][1:2])
    return f"{operation.program} {first_word}" if first_word.isalpha() else ""


def says_nothing(outline: str) -> bool:
    return outline.startswith(PLACEHOLDER)


def _call(tool: str, arguments: str, tools: Collection[str]) -> str:
    if not ((tool in tools and _TOOL.fullmatch(tool)) or _is_listed(tool)):
        return PLACEHOLDER
    try:
        keys = json.loads(arguments)
    except ValueError:
        return PLACEHOLDER
    return call_text(tool, {key if _is_listed(key) else PLACEHOLDER: PLACEHOLDER for key in keys})


def _command(outline: str) -> str:
    program, *arguments = outline.split(" ")
    if program not in _PROGRAMS:
        return PLACEHOLDER
    shown = [program]
    for argument in arguments:
        flag, equals, _ = argument.partition("=")
        is_known = _LETTER_FLAG.fullmatch(flag) or (flag.startswith("--") and _is_listed(flag[2:]))
        piece = flag + (f"={PLACEHOLDER}" if equals else "") if is_known else PLACEHOLDER
        if piece != shown[-1]:
            shown.append(piece)
    return " ".join(shown)


def _is_listed(name: str) -> bool:
    """As `order_id`, `orderId` and `dry-run` are."""
    return all(word.lower() in _WORDS for word in _BETWEEN_WORDS.split(name))
