"""The manual's examples work as they are written."""

import importlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections import Counter

import pytest

import moqi.features  # noqa: F401
from moqi.app.keymap import Keymap
from moqi.app.registry import COMMANDS
from moqi.cli import mcp
from moqi.cli.arguments import Parser, parse_options
from moqi.cli.words import subcommand
from moqi.config.options import Options
from moqi.config.settings import Settings
from moqi.config.theme import load_theme
from moqi.doctor.config import check_config
from moqi.errors import UsageError
from moqi.protocol.events import Notice
from moqi.store.records import decode, split_header
from moqi.tools.mcp.config import ServerConfig, read_servers
from tests.support.driver import drive, last, sent, system  # noqa: F401
from tests.support.manual import FENCE, PAGES, ROOT, examples, prose
from tests.support.model_server import MODEL, Reply
from tests.support.programs import need
from tests.support.repositories import make_project, shell

# These have a test each, with what they should print or do. `text` is a picture of the screen.
TESTED_ONE_BY_ONE = {
    ("api.md", "python"): 4,  # tests/agent/test_api.py
    ("architecture.md", "python"): 1,  # tests/app/test_wiring.py
    ("hooks.md", "python"): 1,  # tests/hooks/test_recipes.py
    ("plugins.md", "python"): 1,  # tests/plugins/test_plugins.py
    ("agent.md", "markdown"): 1,
    ("templates.md", "markdown"): 2,
    ("templates.md", "yaml"): 1,
    ("other-agents.md", "json"): 1,
    ("session-format.md", "json"): 1,
    ("reading.md", "tmux"): 1,
}
# Other programs' commands, an editor's, the examples' own, and folders.
NOT_THE_APPS = {"connect", "goal", "trust", "check", "name", "release", "run", "tmp"}
# Other lines need a terminal, the network or a download, or run the tests. They are only parsed.
RUNNABLE = re.compile(
    r"^(mkdir|echo) |moqi (-p|sessions|models list|permissions|mcp (add|import)|.*--print-only)"
)


def all_of(language, pages=PAGES):
    return [
        pytest.param(text, id=f"{page.name}-{number}")
        for page in pages
        for number, text in enumerate(examples(page, language))
    ]


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def parse(argv):
    if not subcommand(argv):
        return parse_options(argv)
    parser = Parser(prog=f"moqi {argv[0]}")
    importlib.import_module(f"moqi.cli.{argv[0]}").add_arguments(parser)
    given = parser.parse_args(argv[1:])
    return mcp._parse(given.action, given.words) if argv[0] == "mcp" and given.action else given


def commands(line):
    """The words of each command in a line of shell, up to any redirection."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    parts = "\0".join(lexer).split("\0|\0")
    return [part.partition("\0>")[0].split("\0") for part in parts]


def test_no_example_goes_unchecked():
    kinds = [(page.name, kind) for page in PAGES for kind, _ in FENCE.findall(page.read_text())]
    rest = Counter(each for each in kinds if each[1] not in ("sh", "toml", "text"))
    assert rest == TESTED_ONE_BY_ONE


@pytest.mark.parametrize("text", all_of("toml", [p for p in PAGES if p.name != "themes.md"]))
def test_settings_are_sound(text, home, work, monkeypatch):
    monkeypatch.setenv("TRACKER_TOKEN", "a-token")
    save(home / "config.toml", text)
    found = check_config(Options(cwd=str(work)), lambda keys: Keymap(keys).problems)
    assert [(each.state, each.text) for each in found] == [("ok", str(home / "config.toml"))]
    servers = read_servers(Settings(str(work)), pytest.fail)
    assert [type(each) for each in servers.values()] == [ServerConfig] * text.count("[mcp.")


def test_the_theme(home):
    save(home / "themes/mine.toml", *examples("docs/themes.md", "toml"))
    mine, nord = load_theme("mine")["dark"], load_theme("nord")["dark"]
    assert (mine["accent"].foreground, mine["error"]) == ("#ff9e64", nord["error"])


@pytest.mark.parametrize("text", all_of("sh"))
def test_shell_lines_are_understood(text):
    for words in (each for line in text.splitlines() for each in commands(line)):
        program = next(word for word in words if "=" not in word)
        if "moqi" in words:
            parse(words[words.index("moqi") + 1 :])
        elif "/" in program:
            assert os.access(ROOT / program, os.X_OK)
        elif words[1:2] == ["-m"]:
            assert importlib.util.find_spec(words[2])
        else:
            assert program in ("echo", "git", "jq", "mkdir", "pipx", "uv")


def test_commands_within_sentences_are_understood():
    quoted = {each for page in PAGES for each in re.findall(r"`moqi ([^`]+)`", prose(page))}
    assert len(quoted) > 10
    for words in quoted:
        try:
            parse(shlex.split(words))
        except SystemExit as leaving:  # it printed the help
            assert leaving.code == 0
        except UsageError as error:  # a sentence may name a command without its argument
            assert re.search("is missing|needs a value", str(error)), words


def test_slash_commands_exist():
    named = {each for page in PAGES for each in re.findall(r"`/([a-z]+)[` ]", prose(page))}
    known = {name for each in COMMANDS.all() for name in (each.name, *each.aliases)}
    assert named - known - NOT_THE_APPS == set()


@pytest.fixture
def terminal(server, work, monkeypatch):
    """Runs lines in a repository with a change, for a user with the usual folders and a model."""
    monkeypatch.delenv("MOQI_HOME")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=":")
    provider = f'base_url = "{server.url}"\nprice = {{ input = 1, output = 2 }}\n'
    config = work.home() / ".config/moqi/config.toml"
    save(config, f'model = "mine/{MODEL}"\n[providers.mine]\n{provider}')
    (make_project(work) / "a.txt").write_text("changed\n")
    server.otherwise = Reply('{"count": 2}')
    return lambda lines: shell(work, "\n".join(["set -o pipefail; exec </dev/null", *lines]))


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("README.md", '{"count": 2}'),
        ("docs/configuration.md", "already in place"),
        ("docs/mcp.md", "tracker"),
        ("docs/models.md", "claude-sonnet"),
        ("docs/scripting.md", '{"count":2}'),
        ("docs/security.md", "ask: "),
        ("docs/sessions.md", ""),
        ("docs/switching.md", "Claude Code"),
    ],
)
def test_shell_lines_run(terminal, server, page, printed):
    lines = list(filter(RUNNABLE.search, "".join(examples(page, "sh")).splitlines()))
    if any("| jq" in line for line in lines):
        need("jq")
    assert lines and printed in terminal(lines)
    assert not server.rejections


def test_the_variant(terminal, server):
    *making, using = examples("docs/agent.md", "sh")[0].splitlines()
    terminal([*making, f"{using} -p go"])
    assert "Write a failing test" in system(server.requests[0])


def test_the_link_to_opencodes_commands(terminal, server, work):
    command = "---\ndescription: Test a file\nagent: build\n---\nRun the tests of $ARGUMENTS."
    save(work.home() / ".config/opencode/commands/try.md", command)
    terminal([examples("docs/switching.md", "sh")[1], "moqi -p '/try a.py'"])
    assert "Run the tests of a.py." in sent(server.requests[0])


def test_the_skill_the_template_and_the_profile(drive, server, work):  # noqa: F811
    template, profile = examples("docs/templates.md", "markdown")
    save(work / ".moqi/skills/release/SKILL.md", *examples("docs/agent.md", "markdown"))
    save(work / ".moqi/prompts/check.md", template)
    save(work / ".moqi/agents/tester.md", profile)
    delegate = Reply(calls=[("subagent", {"agent": "tester", "prompt": "Test it."})])
    server.script("Tagged.", "Sound.\nStatus: done", delegate, "They pass.", "All is well.")
    agent = drive()
    for prompt in ("/release", '/check a.py "slow loops"', "Have the tester look."):
        assert agent.ask(prompt).outcome == "done"
    released, checked, _, tested, _ = server.requests
    assert "update the changelog" in sent(released)
    assert "Review a.py, looking for slow loops." in sent(checked) and "commit" in last(checked)
    assert "give the cause and the line" in system(tested)
    assert {"read", "grep", "bash"} <= {tool["function"]["name"] for tool in tested["tools"]}
    assert [each.text for each in agent.all(Notice) if each.level != "info"] == []


def test_the_chain(drive, server, home):  # noqa: F811
    (header,) = examples("docs/templates.md", "yaml")
    save(home / "prompts/fix.md", f"---\n{header}---\nFix it.")
    server.script("Fixed.\nStatus: done\nNext: /commit", "Committed.")
    assert drive().ask("/fix").outcome == "done"
    first, second = map(sent, server.requests)
    assert "When code has changed" in first and "Fix it." not in second


def test_the_log():
    data = examples("docs/session-format.md", "json")[0].encode()
    header, start = split_header("695df638f4b7", data)
    events, damaged = decode(data, start)
    assert (header.cwd, len(events), damaged) == ("/home/me/site", data.count(b"\n") - 1, 0)


def test_the_editors_settings(terminal):
    entry = json.loads(*examples("docs/other-agents.md", "json"))["agent_servers"]["moqi"]
    hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": 1}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([entry["command"], *entry["args"]], text=True, **pipes) as agent:
        print(json.dumps(hello), file=agent.stdin, flush=True)
        assert json.loads(agent.stdout.readline())["result"]["agentInfo"]["name"] == "moqi"


def test_the_lines_for_tmux(work):
    (work / "tmux.conf").write_text(*examples("docs/reading.md", "tmux"))
    tmux = f"{need('tmux')} -S socket -f /dev/null start-server"
    assert shell(work, rf"{tmux} \; source-file tmux.conf \; show -sv focus-events") == "on\n"
