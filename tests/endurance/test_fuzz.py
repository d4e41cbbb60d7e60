"""Damaged input gives each parser's result or a plain error, and what it gives can be drawn."""

import asyncio
import contextlib
import os
import random
from pathlib import Path

import msgspec
import pytest

from moqi.agent import template_terms
from moqi.agent.claude_prompts import Occasion
from moqi.agent.memory.notes import Notebook
from moqi.agent.memory.recall import search_notes
from moqi.agent.memory.titles import titles_fact
from moqi.agent.memory.writing import write_note
from moqi.agent.skills import find_skills
from moqi.agent.subagents import read_profiles
from moqi.agent.templates import find_templates
from moqi.config import variants
from moqi.config.mcp_sources import source_files
from moqi.config.settings import Settings
from moqi.config.trust import set_trust
from moqi.diagnostics.config import Kind, Preset
from moqi.diagnostics.config import ServerConfig as LanguageServerConfig
from moqi.diagnostics.finding import Found
from moqi.diagnostics.lsp import LanguageServer
from moqi.errors import MoqiError
from moqi.hooks.claude import decision_in
from moqi.hooks.verdict import last_words
from moqi.host import processes
from moqi.launch.importing.saving import import_log
from moqi.launch.review.comparison import compare, without
from moqi.protocol.base import to_json
from moqi.protocol.messages import AssistantMessage, Text
from moqi.store.git import GitFailed, git
from moqi.store.paths import log_path
from moqi.store.reading import read_log
from moqi.tools.base import ToolError
from moqi.tools.distil import distil
from moqi.tools.mcp.config import ServerConfig, read_servers
from moqi.tools.mcp.importing import find_servers, origin, remarks
from moqi.tools.mcp.wire import Exchange
from moqi.tools.notebooks.document import notebook_in
from moqi.tools.notebooks.editing import NotebookSource, scripts_to_compare
from moqi.tools.notebooks.reading import read_notebook
from moqi.tools.output import readable
from tests.endurance import samples
from tests.endurance.hostile import assert_drawable
from tests.endurance.mangle import damage, garble
from tests.endurance.sizes import SEED, patient, size
from tests.support.files import put

PARSERS = {}


def parser(sound):
    """The function takes bytes and an empty workspace. It may raise `MoqiError`."""

    def listed(read):
        PARSERS[read.__name__] = read, sound
        return read

    return listed


def ignore(_):
    pass


@parser(samples.LOGS)
def imported_log(data, work):
    id = import_log(str(put(work / "log", data)), str(work)).id
    log = read_log(id)
    log_path(id).unlink()
    assert not log.damaged
    assert_drawable(log.events)


@parser(samples.FORMULAS)
def formula(data, work):
    assert_drawable([AssistantMessage([Text(data.decode(errors="replace"))])])


@parser(samples.SOURCES)
def reviewed_file(data, work):
    for old in samples.SOURCES:
        found = compare(old, data)
        assert without(old, data, found.blocks[:1]) != data or not found.blocks


@parser(samples.HOOK_OUTPUT)
def hook_output(data, work):
    for is_guard in (False, True):
        to_json(decision_in(data, is_guard))
    assert "\n" not in last_words(data.decode(errors="replace"))


@parser(samples.MCP_FILES)
def projects_mcp_file(data, work):
    set_trust(put(work / ".mcp.json", data), data, True)
    for server in read_servers(Settings(str(work)), ignore).values():
        if isinstance(server, ServerConfig):
            to_json([server.target, server.may_sign_in, server.offers("get_a")])


@parser(samples.MCP_FILES)
def other_programs_mcp_file(data, work):
    for _, path in source_files()[:4]:
        assert path.startswith(os.environ["HOME"])
        put(Path(path), data)
    for found in find_servers(Settings(str(work)))[0]:
        assert found.name and origin(found) and len(remarks(found)) < 3


@parser(samples.MCP_ANSWERS)
def mcp_answer(data, work):
    exchange = Exchange()
    for number, method in enumerate(samples.MCP_METHODS, 1):
        exchange.sent({"id": number, "method": method})
    assert all("jsonrpc" in message for message in exchange.read(data))


@parser(samples.DOCUMENTS)
def profile(data, work):
    for folder in (".moqi/agents", ".claude/agents"):
        put(work / folder / f"{folder[1]}.md", data)
    assert all(each.description for each in read_profiles(str(work), ignore).values())


@parser(samples.DOCUMENTS)
def template_and_skill(data, work):
    for name in (".moqi/prompts/a.md", ".claude/commands/b.md", ".claude/skills/c/SKILL.md"):
        put(work / name, data)
    occasion = Occasion(str(work), "id", ignore)
    for skill in find_skills(str(work), ignore).values():
        to_json(skill.attachments("one 'two three'", occasion))
    for name, template in find_templates(str(work), ignore).items():
        to_json(template.prompt("one 'two three'", occasion))
        template_terms.read_sequel(template.file, ignore)
        template_terms.read_narrowing(name, template.file)


@parser(samples.DOCUMENTS)
def memory_note(data, work):
    book = Notebook(str(work))
    put(book.folder("user") / "a.md", data)
    found = search_notes(notes := book.notes(), ["title", "do"])
    to_json([titles_fact(notes), *(lines for _, lines in found)])
    for note in notes:
        write_note(book, note.title, "One more fact.", "user", {}).carry_out()
        assert any(note.text.strip() in each.text for each in book.notes())


@parser(samples.VARIANT_HOOKS)
def variant(data, work):
    version = variants.checked({"config.toml": data, "AGENTS.md": data}, "a", work)
    assert version.may_run == (not version.hooks)


@parser(samples.NOTEBOOKS)
def notebook(data, work):
    scripts_to_compare(samples.NOTEBOOKS[0], data)
    if found := notebook_in(data):
        to_json(read_notebook("a.ipynb", found, 1, 100, 5000)[0].text)
        source = NotebookSource("a.ipynb", data, found)
        assert notebook_in(source.encode(source.decoded.text.replace("x = 1", "x = 2")))


@parser(samples.OUTPUT)
def long_output(data, work):
    text, _ = readable((data + samples.OUTPUT[0] * 30).decode(errors="surrogateescape"))
    assert len(distil(text, 2000) or "") <= 2000


@parser(samples.LSP_MESSAGES)
def language_server(data, work):
    """Each line is a message. Now and then the framing is damaged too."""
    framed = b"".join(b"Content-Length: %d\r\n\r\n%s" % (len(m), m) for m in data.splitlines())
    if data not in samples.LSP_MESSAGES and len(data) % 3 == 0:
        framed = garble(random.Random(data), framed)
    argv, faults = ("sh", "-c", 'read -r _; cat "$0"', str(put(work / "said", framed))), []

    async def check():
        asyncio.get_running_loop().set_exception_handler(lambda _, fault: faults.append(fault))
        child = await processes.start(argv, stdin=processes.PIPE, stderr=processes.PIPE)
        kind = Kind("x", Preset(".x"), LanguageServerConfig())
        client = LanguageServer(child, kind, Found(argv, str(work), False, False))
        client.show("/project/a.x", "é bad")
        try:
            await client.begin()
            with contextlib.suppress(msgspec.ValidationError):  # reported as a garbled answer
                to_json(await client.errors("/project/a.x"))
        finally:
            await client.connection.close()

    try:
        asyncio.run(check())
    finally:
        assert not faults


@patient
@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input_gives_a_result_or_a_plain_error(name, work):
    read, sound = PARSERS[name]
    chance, refused, rounds = random.Random(f"{SEED} {name}"), 0, size(12, 2000)
    for data in sound:
        read(data, work)
    for _ in range(rounds):
        data = damage(chance, chance.choice(sound))
        try:
            read(data, work)
        except (MoqiError, ToolError):
            refused += 1
        except BaseException as error:
            error.add_note(f"The input was {data[:3000]!r}")
            raise
    assert refused < rounds
    print(name, rounds, "inputs,", refused, "refused")


def test_a_nul_in_an_argument_for_git_is_a_plain_failure(work):
    with pytest.raises(GitFailed, match="null byte"):
        git(work, "check-ref-format", "--branch", "a\0b")
