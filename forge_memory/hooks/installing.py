"""Install, inspect and uninstall one repository's hooks."""

import contextlib
import os
import shlex
import shutil
import socket
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from forge_memory.core import inputs
from forge_memory.core.decoding import to_text
from forge_memory.core.errors import ForgeMemoryError, NotFoundError
from forge_memory.core.masking import PATTERNS_SETTING, check_patterns
from forge_memory.core.names import skill_name
from forge_memory.core.private_files import explaining_os_errors, make_private_folder
from forge_memory.core.repositories import git
from forge_memory.core.settings import Settings
from forge_memory.hooks import entry, naming
from forge_memory.hooks.agent_settings import SETTINGS_FILE, AgentSettings
from forge_memory.hooks.config import OUTBOX, SESSIONS, UNREAD, Config, folder_for
from forge_memory.hooks.repository import guess_test_command
from forge_memory.hooks.suite import check_test_command
from forge_memory.spool.files import spools_under

_STOP_SECONDS = 20


@dataclass(frozen=True, kw_only=True)
class Status:
    settings: Path
    skill: str
    server: str | None
    test_command: str | None
    worker_running: bool
    waiting_events: int
    waiting_attempts: int
    waiting_sessions: int
    missing_hooks: list[str]
    log: Path
    last_log_line: str


def install(
    root: Path,
    *,
    skill: str | None = None,
    test_command: str | None = None,
    test_files: tuple[str, ...] = (),
    user: str | None = None,
    environment: dict[str, str] | None = None,
    url: str | None = None,
    token: str | None = None,
) -> tuple[Config, list[str]]:
    """Returns the configuration, and what the user should know about the choice of skill."""
    settings, folder = AgentSettings(root / SETTINGS_FILE), folder_for(root)
    variables = {name: value for name, value in os.environ.items() if name.startswith("FORGE_MEMORY_")}
    own = {"FORGE_MEMORY_HOME": str(Settings.from_environment().home)}
    if patterns := variables.get(PATTERNS_SETTING, "").strip():
        check_patterns()
        own[PATTERNS_SETTING] = str(Path(patterns).expanduser().absolute())  # The worker runs elsewhere.
    origin, known = naming.origin_of(root), naming.known_install(root)
    others = {each.repository: each for each in naming.other_installs(root)}
    clones = [each for path, each in others.items() if naming.origin_of(Path(path)) == origin]
    chosen = (
        skill or (known and known.skill) or naming.noted_skill(root) or _offered_skill(origin, url, token)
    )
    name = known.environment.get("repository", origin.name) if known else origin.name
    config = Config(
        repository=str(root),
        skill=chosen or origin.skill,
        test_command=test_command or guess_test_command(root),
        test_files=list(test_files),
        user=inputs.optional_identifier(user, "user"),
        environment=inputs.key_values({"repository": name, **(environment or {})}),
        url=url,
        token=token,
        variables=({} if url else variables) | own,
    )
    if config.test_command:
        check_test_command(config.test_command)
    # Hooks fail in silence, so this is the moment to fetch the model and to find a wrong credential.
    from forge_memory import Memory

    with Memory(config.skill, url=config.url, token=config.token) as memory:
        memory.facts(config.user).search("load the model", limit=1)
    with explaining_os_errors(folder):
        for name in (entry.EVENTS, SESSIONS):
            make_private_folder(folder / name)
        # The home folder may itself be inside a repository.
        (folder / ".gitignore").write_text("*\n")
        _retire(folder)
        config.save(folder)
    _write_hooks(settings, root, folder)
    notes = [
        f"{path} is another repository, and uses this skill too. To keep them apart, give --skill."
        for path, each in others.items()
        if each not in clones and (skill_name(each.skill), each.url) == (skill_name(config.skill), url)
    ]
    if not chosen and _exists(origin.plain_skill, url, token):
        notes.append(
            f"There is also a skill {origin.plain_skill}. If it is this repository's, give it as --skill."
        )
    return config, notes


def upgrade(root: Path) -> None:
    """Write this release's hooks and restart the worker. The configuration stays."""
    settings, folder, config = _installed(root)
    with explaining_os_errors(folder):
        try:
            _stop_worker(folder)
        finally:
            config.save(folder)
    _write_hooks(settings, root, folder)


def uninstall(root: Path) -> bool:
    """Returns whether there was anything to remove. Attempts that still wait stay, for a later install."""
    settings, folder = AgentSettings(root / SETTINGS_FILE), folder_for(root)
    had_hooks, had_folder = settings.has_hooks(), folder.exists()
    if config := naming.installed_in(root):
        naming.note_skill(root, config.skill)
    if had_hooks:
        settings.remove_hooks()
        with explaining_os_errors(root):
            settings.save()
    if had_folder:
        _retire(folder)
        for each in [folder / SESSIONS] if any((folder / OUTBOX).glob("*")) else [folder]:
            shutil.rmtree(each, ignore_errors=True)
    return had_hooks or had_folder


def status(root: Path) -> Status:
    settings, folder, config = _installed(root)
    log = folder / entry.LOG
    return Status(
        settings=settings.path,
        skill=config.skill,
        server=config.url,
        test_command=config.test_command,
        worker_running=entry.is_worker_alive(str(folder / entry.LOCK)),
        waiting_events=len(list((folder / entry.EVENTS).glob("*.json"))),
        waiting_attempts=len(list((folder / OUTBOX).glob("*.json"))) + _spooled_attempts(config.skill),
        waiting_sessions=len(list((folder / UNREAD).glob("*.json"))),
        missing_hooks=settings.missing_hooks(),
        log=log,
        last_log_line=to_text(log.read_bytes()).strip().rpartition("\n")[2] if log.exists() else "",
    )


def _installed(root: Path) -> tuple[AgentSettings, Path, Config]:
    settings, folder = AgentSettings(root / SETTINGS_FILE), folder_for(root)
    config = Config.load(folder)
    if config is None or not settings.has_hooks():
        raise NotFoundError(f"{root} has no hooks. `forge-memory hooks install` adds them.")
    return settings, folder, config


def _write_hooks(settings: AgentSettings, root: Path, folder: Path) -> None:
    settings.add_hooks(shlex.join([sys.executable, "-I", "-S", entry.__file__, str(folder)]))
    with explaining_os_errors(root):
        settings.save()
        _keep_out_of_git(root)


def _spooled_attempts(skill: str) -> int:
    spools = spools_under(Settings.from_environment().home, skill_name(skill))
    writes = (spool.read(number) for spool in spools for number in [*spool.waiting(), *spool.refused()])
    return sum(write is not None and write.kind == "record" for write in writes)


def _retire(folder: Path) -> None:
    from forge_memory.hooks.holding import Holding

    try:
        config = Config.load(folder)
    except (ValueError, TypeError):  # Installing again is how a damaged file is mended.
        config = None
    _stop_worker(folder)
    if config:
        Holding(config).take_back()


def _stop_worker(folder: Path) -> None:
    """A worker ends when it finds its configuration gone, once it has dealt with what waits."""
    (folder / entry.CONFIG).unlink(missing_ok=True)
    deadline = time.monotonic() + _STOP_SECONDS
    while entry.is_worker_alive(str(folder / entry.LOCK)) and time.monotonic() < deadline:
        with contextlib.chdir(folder), socket.socket(socket.AF_UNIX) as nudge:
            nudge.setblocking(False)
            nudge.connect_ex(entry.SOCKET)
        time.sleep(0.05)


def _offered_skill(origin: naming.Origin, url: str | None, token: str | None) -> str | None:
    """A token that was made for a skill with the repository's plain name is meant for that one."""
    if url is None:
        return None
    from forge_memory.client.backends.wire import Wire

    with contextlib.closing(Wire(url, token)) as wire:
        skills = wire.send("GET", "/v1/me")["skills"] or ()
    return origin.plain_skill if origin.plain_skill in skills and origin.skill not in skills else None


def _exists(skill: str, url: str | None, token: str | None) -> bool:
    from forge_memory import Memory

    with contextlib.suppress(ForgeMemoryError), Memory(skill, url=url, token=token, create=False):
        return True
    return False


def _keep_out_of_git(root: Path) -> None:
    """The file holds no secret, but its paths are right only on this machine."""
    exclude = git(root, "rev-parse", "--git-path", "info/exclude")
    if exclude and git(root, "check-ignore", "--no-index", SETTINGS_FILE) is None:
        (root / exclude).parent.mkdir(exist_ok=True)
        with (root / exclude).open("a") as file:
            file.write(f"\n**/{SETTINGS_FILE}\n")
