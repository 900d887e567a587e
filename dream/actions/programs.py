"""How common programs take their arguments. For any other the reader guesses, and errs to keep apart."""

from dream.patterns import regex
from dream.text.words import vocabulary

SHELLS = ("bash", "sh", "zsh", "dash")
SYSTEM_FOLDERS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin")

WRAPPERS = {
    "sudo": "ugpC",
    "doas": "u",
    "env": "uC",
    "nice": "n",
    "timeout": "sk",
    **dict.fromkeys(("time", "command", "nohup", "exec"), ""),
}
"""Each with its short flags that take a value."""

_VALUED = {
    "awk": "Ffv", "curl": "AbcCdDeEFHKmoTuwxX", "cut": "bcdf", "docker": "efHlmpuvw", "git": "bBcCFmnU",
    "grep": "ABCefm", "head": "cn", "install": "gmot", "journalctl": "nptuS", "kubectl": "cflno",
    "make": "Cfj", "mkdir": "m", "mount": "ot", "pip": "ceirt", "pytest": "ckmnoprW", "python": "cmWX",
    "rsync": "ef", "sed": "ef", "sort": "kot", "tail": "cn", "tar": "CfTX", "touch": "drt",
    "useradd": "cdefgGsu", "usermod": "cdefgGlsu", "wget": "oOP", "xargs": "adEILnPs",
    **dict.fromkeys(SHELLS, "co"),
    **dict.fromkeys(("cp", "mv", "ln"), "St"),
}  # fmt: skip
"""The same. Their other short flags take none, and can be run together."""
_ONLY_SWITCHES = vocabulary(
    """apt apt-get cat chattr chgrp chmod chown df dnf du ls rm rmdir rpm setsebool sysctl systemctl tee
    userdel wc yum"""
)
_SWITCH = regex(
    r"-[yqvfr]|--(no-?\w.*|all|force|yes|now|quiet|verbose|dry-run|recursive|permanent|reload|user|upgrade"
    r"|global|cached|hard|json|debug|help|version|system|security|failed|in-place|rm|parents)"
)
HAS_SUBCOMMANDS = vocabulary(
    """apk apt apt-get aws az brew bundle cargo composer conda django-admin dnf docker dotnet gcloud gem gh
    git go gradle helm hostnamectl ip kubectl make mvn nmcli npm openssl pip pip3 pipenv pnpm podman poetry
    semanage snap systemctl terraform timedatectl ufw uv yarn yum zypper"""
)
_GROUP = regex(
    r"(aws|az|gcloud|gh|ip|nmcli|semanage) \S+|(docker|podman) (compose|container|image|network|volume)"
    r"|git (stash|remote|submodule|worktree)|kubectl (rollout|config)|helm repo|go mod|uv pip"
    r"|python\S* (pip|django)"
)
IN_ORDER = vocabulary("echo printf test [ ffmpeg gcc g++ cc clang convert java ssh set eval")
"""Their flags mean something else in another place."""
_RUNS = {
    **dict.fromkeys(("xargs", "npx", "watch", "bundle exec"), 0),
    **dict.fromkeys(("uv run", "poetry run", "pipenv run"), 0),
    **dict.fromkeys(("ssh", "docker run", "docker exec", "podman run", "podman exec", "kubectl exec"), 1),
}
_INTERPRETER = regex(r"python[\d.]*|node|ruby|perl|php|(ba|z|da)?sh")


def is_interpreter(program: str) -> bool:
    return bool(_INTERPRETER.fullmatch(program))


def valued_letters(program: str) -> str | None:
    """Its short flags that take a value. None if the program is not known."""
    return "" if program in _ONLY_SWITCHES else _VALUED.get(program.rstrip("0123456789."))


def takes_value(program: str, flag: str) -> bool:
    """Where it is not known, it does: at worst two spellings then stay apart."""
    letters = valued_letters(program)
    if letters is not None and len(flag) == 2:
        return flag[1] in letters
    return letters != "" and not _SWITCH.fullmatch(flag)


def is_group(verb: str) -> bool:
    """Whether a further subcommand follows, as after `git stash`."""
    return bool(_GROUP.fullmatch(verb))


def place_of_program(verb: str) -> int | None:
    """For one that runs another program, which of its operands that is."""
    return _RUNS.get(verb)
