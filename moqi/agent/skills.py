"""Agent Skills. The model sees each one's description, and reads its `SKILL.md` when it fits."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from moqi.agent.claude_prompts import ClaudePrompt, Occasion, reading_notes
from moqi.agent.documents import (
    CommandFile,
    Report,
    Source,
    as_command,
    find_sources,
    first_line,
    read_document,
    until_changed,
    variant_sources,
    walk,
)
from moqi.agent.front_matter import is_no, is_yes, read_front_matter
from moqi.errors import MoqiError
from moqi.host.claude_folder import claude_folder
from moqi.host.files import place
from moqi.protocol.messages import Attachment
from moqi.text.clean import one_line
from moqi.text.language import t

if TYPE_CHECKING:
    from moqi.config.variants import Version

HEADING = (
    "Skills. When one fits the task, read its file first; its paths are relative to that file."
)
LONGEST_DESCRIPTION = 1536  # characters, as in Claude Code


class Skill(NamedTuple):
    name: str
    description: str
    path: Path  # with links resolved
    body: str
    listed: bool  # whether the model hears of it, or only the user may call it
    typed: bool = True  # whether the user may call it
    hint: str = ""  # of its arguments
    alias: str = ""  # Claude Code takes both the folder's name and the header's
    claude: ClaudePrompt | None = None
    file: CommandFile | None = None

    @property
    def folder(self) -> Path | None:
        """Its own files' folder. None if its file is a link into a folder of other things."""
        others = Path(os.path.realpath(claude_folder())), Path(os.path.realpath(Path.home()))
        holds_others = any(each.is_relative_to(self.path.parent) for each in others)
        return None if holds_others or self.path.name.lower() != "skill.md" else self.path.parent

    def attachments(self, arguments: str, occasion: Occasion) -> list[Attachment]:
        """For a prompt that calls it, and that keeps the arguments as they were typed."""
        lead = f"The user invoked this skill. Its paths are relative to {self.path.parent}."
        body, more = self.body, []
        if self.claude:
            more = self.claude.attachments(body, occasion)
            body, _ = self.claude.filled(body, arguments, occasion)
        return [Attachment(f"skill:{self.name}", f"{lead}\n\n{body}"), *more]


def find_skills(cwd: str, report: Report, variant: "Version | None" = None) -> dict[str, Skill]:
    """By name. Blocks."""
    own = [place("config", "skills"), Path.home() / ".agents" / "skills"]
    skills: dict[str, Skill] = {}
    done: set[Path] = set()
    files: set[Path] = set()
    usual = find_sources(cwd, own, ".moqi/skills", ".agents/skills", claude="skills")
    for source in (*variant_sources(variant, "skills"), *usual):
        for path in filter(None, map(_skill_file, walk(source, report, _skill_file, done))):
            try:
                if not (skill := _remembered(path, source, report)).path.exists():
                    skill = _read(path, source, report)  # what a link leads to has been moved
            except MoqiError as error:
                report(str(error))
                continue
            if skill.path not in files and skill.name not in skills:
                files.add(skill.path)
                skills[skill.name] = skill
    return skills


def find_skill(
    cwd: str, name: str, report: Report, variant: "Version | None" = None
) -> Skill | None:
    skills = find_skills(cwd, report, variant)
    return skills.get(name) or next((s for s in skills.values() if name and s.alias == name), None)


def skills_fact(skills: Iterable[Skill]) -> str:
    listed = [skill for skill in skills if skill.listed]
    heading = " ".join([HEADING, *reading_notes([s.body for s in listed if s.claude])])
    lines = [f"- {s.name}: {s.description} ({s.path})" for s in listed]
    return "\n".join([heading, *lines]) if lines else ""


def _skill_file(files: list[Path]) -> Path | None:
    return next((path for path in files if path.name.lower() == "skill.md"), None)


def _read(path: Path, source: Source, report: Report) -> Skill:
    text = read_document(path, source.bound, report).text
    header, body = read_front_matter(text, path)
    description = one_line(header.get("description", ""))
    name, alias = as_command(header.get("name") or path.parent.name), ""
    if source.is_claudes:
        when = one_line(header.get("when-to-use", ""))
        description = f"{description or first_line(body)} {when}".strip()[:LONGEST_DESCRIPTION]
        if path.parent != source.folder:
            name, alias = as_command(path.parent.name), name
    if not description:
        raise MoqiError(t("agent.skill_no_description", file=path))
    claude = ClaudePrompt.of(path, source, header)
    # Installers keep one copy in `.agents/skills`, and link to it from Claude Code's folder.
    uses_claude = claude.takes_arguments or "$ARGUMENTS" in body or "${CLAUDE_" in body
    return Skill(
        name,
        description,
        Path(os.path.realpath(path)),
        body,
        listed=not is_yes(header.get("disable-model-invocation", "")),
        typed=not is_no(header.get("user-invocable", "")),
        hint=one_line(header.get("argument-hint", "")),
        alias=alias,
        claude=claude if source.is_claudes or uses_claude else None,
        file=CommandFile(path, text, {}, source.bound is None, source.is_claudes),
    )


_remembered = until_changed(_read)
