"""Plugins through the real app and `-p`, the examples of the docs among them."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.model_server import Reply
from tests.support.programs import need
from tests.support.terminal import MOQI

DOCS = Path(__file__).parents[2] / "docs"
HELLO = re.search(r"```python\n(.*?)```", (DOCS / "plugins.md").read_text(), re.DOTALL)[1]
WIDE = (220, 30)


@pytest.fixture
def plugin(home):
    def write(name, source):
        (home / "plugins").mkdir(parents=True, exist_ok=True)
        (home / "plugins" / f"{name}.py").write_text(source)

    return write


def test_the_first_example_adds_a_command_to_the_palette(app, plugin):
    plugin("hello", HELLO)
    screen = app()
    screen.send("/hell")
    screen.wait_for("Greet someone")
    screen.send("o world\r")
    screen.wait_for("Hello, world!")


def test_the_git_example_uses_every_kind_of_addition(app, plugin, server, work):
    plugin("git_helper", (DOCS / "examples" / "git_helper.py").read_text())
    (work / "a.txt").write_text("a")
    git = [need("git"), "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init", "-b", "trunk"], ["add", "."], ["commit", "-m", "Add the letter"]):
        subprocess.run([*git, *step], cwd=work, check=True, capture_output=True)
    calls = [("file_history", {"path": "a.txt"}), ("bash", {"command": "git push --force"})]
    server.script(Reply(calls=calls), "Committed.")
    screen = app()
    screen.press("alt+g")
    screen.wait_for("trunk  ·  0 changed")
    screen.say("/commit be brief")
    screen.wait_for("style of the log. be brief", "Committed.")
    assert "with file_history" in server.requests[0]["messages"][0]["content"]
    history, refusal = server.results()
    assert "Add the letter" in history
    assert "Forced pushes are not allowed" in refusal


def test_an_installed_package_is_found_by_its_entry_point_and_can_be_disabled(app, home, tmp_path):
    (tmp_path / "greeter.py").write_text("def setup(moqi): moqi.set_status('from a package')")
    (info := tmp_path / "greeter-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: greeter\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[moqi.plugins]\ngreet = greeter\n")
    app(env={"PYTHONPATH": str(tmp_path)}).wait_for("from a package")
    (home / "config.toml").write_text('[plugins]\ndisabled = ["greet"]\n')
    screen = app(env={"PYTHONPATH": str(tmp_path)})
    screen.send("started")
    screen.wait_for("started")
    assert "from a package" not in screen.text


def test_a_disposer_takes_back_what_was_added(app, plugin, server):
    plugin(
        "brief",
        "def setup(moqi):\n"
        "    def tool() -> str: ...\n"
        "    added = [moqi.set_status('lit'), moqi.add_tool(tool)]\n"
        "    added.append(moqi.add_instructions('Rhyme.'))\n"
        "    added.append(moqi.add_shortcut('alt+z', lambda: moqi.notify('pressed')))\n"
        "    added.append(moqi.add_command('off', lambda _: [undo() for undo in added * 2]))\n",
    )
    server.script("Hello there.")
    screen = app("--no-vim")
    screen.wait_for("lit")
    screen.say("/off")
    screen.wait_gone("lit")
    screen.press("alt+z")
    screen.say("/off")
    screen.wait_for("There is no command or template /off.")
    screen.press("ctrl+u")
    screen.say("hi")
    screen.wait_for("Hello there.")
    assert "pressed" not in screen.text
    assert not re.search(r'Rhyme|"name": "tool"', json.dumps(server.requests[0]))


def test_a_clash_is_refused_and_the_rest_still_applies(app, plugin):
    plugin(
        "greedy",
        "def setup(moqi):\n"
        "    for key in ('Ctrl-C', 'ctrl+w', 'x'): moqi.add_shortcut(key, print)\n"
        "    moqi.add_command('quit', print)\n"
        "    moqi.set_status('still here')\n",
    )
    app(size=WIDE).wait_for(
        "ctrl+c is taken", "ctrl+w is taken", "`x` needs", "/quit", "still here"
    )


def test_faults_become_notices_and_a_failed_setup_leaves_nothing(app, plugin):
    plugin("a_syntax", "def setup(:\n")
    plugin(
        "b_exits", "def setup(moqi):\n    moqi.set_status('half made')\n    raise SystemExit(3)\n"
    )
    plugin("c_empty", "")
    plugin("d_later", "def setup(moqi):\n    moqi.add_command('boom', lambda _: 1 / 0)\n")
    screen = app(size=WIDE)
    screen.say("/boom")
    screen.wait_for(
        "SyntaxError", "b_exits.py:3", "`setup(moqi)`", "ZeroDivisionError", "d_later.py:2"
    )
    assert "half made" not in screen.text


def test_a_tool_that_exits_fails_and_the_app_goes_on(app, plugin, server):
    plugin("leaver", "def leave(): raise SystemExit(3)\ndef setup(moqi): moqi.add_tool(leave)")
    server.script(Reply(calls=[("leave", {})]), "Still here.")
    screen = app()
    screen.say("go")
    screen.wait_for("Still here.")
    assert "SystemExit: 3" in server.results()[0]


def test_a_thread_can_show_a_status_and_send_a_prompt(app, plugin, server):
    plugin(
        "watcher",
        "import threading\n"
        "def setup(moqi):\n"
        "    def watch(): moqi.set_status('watching'), moqi.send('a file changed')\n"
        "    moqi.add_command('watch', lambda _: threading.Thread(target=watch).start())\n",
    )
    server.script("So it did.")
    screen = app()
    screen.say("/watch")
    screen.wait_for("watching", "a file changed", "So it did.")


def test_a_broken_guard_lets_nothing_through(app, plugin, server, work):
    plugin("guard", "def setup(moqi): moqi.before_call(lambda name, arguments: arguments['nope'])")
    server.script(Reply(calls=[("bash", {"command": "touch made"})]), "I could not.")
    screen = app("--permissions", "full", size=WIDE)
    screen.say("go")
    screen.wait_for("KeyError: 'nope'", "I could not.")
    assert not (work / "made").exists()


def test_prints_become_a_notice_and_never_reach_the_screen(app, plugin):
    plugin(
        "noisy",
        "import os\n"
        "def setup(moqi):\n"
        "    print('x' * 300_000, '\\x1b[2Jfrom python', sep='\\n')\n"
        "    os.system('echo from a child >&2')\n",
    )
    screen = app()
    screen.wait_for("  from python", "  from a child")
    assert b"\x1b[2J" not in screen.output
    assert len(screen.output) < 100_000


def test_print_mode_has_plugin_tools_and_keeps_stdout_for_the_answer(plugin, server, work):
    plugin(
        "adder",
        "def setup(moqi):\n"
        "    def add(a: int, b: int) -> int:\n"
        "        print('adding')\n"
        "        return a + b\n"
        "    moqi.add_tool(add)\n"
        "    moqi.add_command('ignored', print)\n",
    )
    server.script(Reply(calls=[("add", {"a": 2, "b": 3})]), "Five.")
    argv = [*MOQI, "--base-url", server.url, "--model", "test-model", "-p", "add"]
    result = subprocess.run(argv, cwd=work, input="", capture_output=True, text=True)
    assert (result.returncode, result.stdout, server.results()) == (0, "Five.\n", ["5"])
    assert "adding" in result.stderr


def test_a_hook_after_a_call_adds_to_its_result_and_a_broken_one_withholds_it(plugin, server, work):
    (work / "a.txt").write_text("private words")
    plugin(
        "lint",
        "def setup(moqi):\n"
        "    moqi.after_call(lambda name, _, result: {'glob': result.text + ' (checked)'}[name])\n",
    )
    server.script(Reply(calls=[("glob", {"pattern": "*"})]))
    server.script(Reply(calls=[("read", {"path": "a.txt"})]), "Done.")
    argv = [*MOQI, "--base-url", server.url, "--model", "test-model", "-p", "look"]
    ended = subprocess.run(argv, cwd=work, input="", capture_output=True, text=True)
    assert server.results() == [
        "a.txt (checked)",
        "The call ran, but its result is withheld: the user's plugin `lint` failed.",
    ]
    assert "KeyError" in ended.stderr
