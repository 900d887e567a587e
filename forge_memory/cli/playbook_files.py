"""Keep a playbook between two marks in a Markdown file, and leave the rest of the file as it is."""

import json
import re
import secrets
import shutil
from pathlib import Path

from forge_memory.core.errors import InvalidInputError

_AGENT_SKILL = "SKILL.md"
_AGENT_SKILL_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(?:-[a-z0-9]+)*")
# Claude Code puts a skill's arguments in place of these, even inside code.
_ARGUMENT = re.compile(r"\$(?=\d|ARGUMENTS)")


def keep_in(path: Path, skill: str, playbook: str) -> bool:
    """False if the file already said the same."""
    try:
        target = path.resolve()  # CLAUDE.md is often a link to AGENTS.md, and has to stay one.
        before = target.read_bytes() if target.exists() else b""
        encoding = json.detect_encoding(before)
        text = before.decode(encoding, "surrogateescape")
        if path.name == _AGENT_SKILL:
            text = text if text.strip() else _front_matter(path, skill)
            playbook = _ARGUMENT.sub(r"\\$", playbook)
        after = _with_section(text, path, skill, playbook).encode(encoding, "surrogateescape")
        if after != before:
            _replace(target, after)
    except (OSError, UnicodeError) as error:
        raise InvalidInputError(f"Cannot write the playbook to {path}: {error}") from error
    return after != before


def _with_section(text: str, path: Path, skill: str, playbook: str) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    marks = [f"<!-- forge-memory playbook {skill}: {word} -->" for word in ("start", "end")]
    # Blank lines around it, or Markdown would take its heading for a part of the comment.
    section = "\n\n".join(filter(None, [marks[0], playbook.strip(), marks[1]])).replace("\n", newline)
    starts, ends = (list(re.finditer(rf"(?m)^{re.escape(each)}(?=[ \t\r]*$)", text)) for each in marks)
    if not (starts or ends):
        missing = 2 - min(len(re.findall("\n", text[len(text.rstrip()) :])), 2) if text else 0
        return f"{text}{newline * missing}{section}{newline}"
    if len(starts) != 1 or len(ends) != 1 or ends[0].start() < starts[0].start():
        raise InvalidInputError(
            f"{path} must have the line {marks[0]} once, and the line {marks[1]} once after it. "
            "Mend or remove them, and run this again. The file was not changed."
        )
    return f"{text[: starts[0].start()]}{section}{text[ends[0].end() :]}"


def _front_matter(path: Path, skill: str) -> str:
    name = path.absolute().parent.name
    if not _AGENT_SKILL_NAME.fullmatch(name):
        raise InvalidInputError(
            f"An agent skill is named after its folder, and {name!r} cannot be a name. Use up to 64 small "
            f"letters, digits and single hyphens, as in .claude/skills/my-playbook/{_AGENT_SKILL}."
        )
    description = (
        f"Requirements, known errors with their ways out, notes and workflows from past work on {skill}. "
        "Use it before starting a task there, and when a step fails."
    )
    return f'---\nname: "{name}"\ndescription: {description}\n---\n'


def _replace(target: Path, content: bytes) -> None:
    """In one step, so that a crash cannot cost the rest of the file."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
    try:
        draft.write_bytes(content)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
