"""`/reload`, in the real app."""

import pytest

from tests.hooks.conftest import toml
from tests.support.driver import sent
from tests.support.model_server import Reply

SIZE = (150, 50)
PLUGIN = """
def setup(moqi):
    moqi.add_command("greet", lambda _: moqi.notify("greeting {0}"))
    moqi.add_shortcut("alt+z", lambda: moqi.notify("key {0}"))
    moqi.on("prompt", lambda event: "note {0}")
    moqi.set_status("status {0}")
"""


@pytest.fixture
def put(home):
    def write(name, text):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)

    return write


def test_it_takes_in_everything_and_says_what_changed(app, put, server):
    put("themes/mine.toml", '[dark]\nmuted = "#112233"')
    put("config.toml", 'theme = "mine"')
    screen = app(size=SIZE)
    screen.say("/reload")
    screen.wait_for("Nothing is different")
    put("themes/mine.toml", '[dark]\nmuted = "#aabbcc"')
    hook = toml({"on": "prompt", "run": "echo Monday"})
    put("config.toml", f'theme = "mine"\nmouse = false\n[keys]\nhelp = "f9"\n{hook}')
    put("skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidy up\n---\nSweep.")
    put("prompts/ship.md", "Ship it.")
    put("AGENTS.md", "Be brief.")
    put("plugins/mine.py", PLUGIN.format(1))
    screen.say("/reload")
    screen.wait_for(
        "Settings: added mouse, keys",
        "Hooks: added prompt `echo Monday`",
        "Theme: mine",
        "Plugins: added mine",
        "Instructions: changed",
        "Skills: added tidy",
        "Templates: added ship",
        "From the next start: mouse",
    )
    assert screen.cell("Theme: mine").fg == "aabbcc"
    server.script("Shipped.")
    screen.say("/ship")
    screen.wait_for("Shipped.")
    assert all(text in sent(server.requests[0]) for text in ("Be brief.", "Monday", "note 1"))
    screen.send("\x1b[20~")
    screen.wait_for("── Keys")


def test_a_plugin_is_swapped_once_and_a_broken_one_leaves_the_old(app, put, home, server):
    put("plugins/mine.py", PLUGIN.format(1))
    screen = app(size=SIZE)
    screen.wait_for("status 1")
    put("plugins/mine.py", PLUGIN.format(2))
    screen.say("/reload")
    screen.wait_for("Plugins: changed mine", "status 2")
    for broken, cause in (("def setup(:", "SyntaxError"), (PLUGIN.format(3) + "    1/0", "Zero")):
        put("plugins/mine.py", broken)
        screen.say("/reload")
        screen.wait_for(cause, "earlier version goes on", "status 2")
    screen.say("/greet")
    screen.press("alt+z")
    server.script("Hello.")
    screen.say("hi")
    screen.wait_for("greeting 2", "key 2", "Hello.")
    assert screen.text.count("greeting") == screen.text.count("key 2") == 1
    assert [sent(server.requests[0]).count(f"note {n}") for n in (1, 2, 3)] == [0, 1, 0]
    (home / "plugins/mine.py").unlink()
    screen.say("/reload")
    screen.wait_for("Plugins: removed mine")
    screen.wait_gone("status 2")


def test_a_turn_and_a_draft_outlast_it_and_broken_parts_stay_as_they_were(app, put, server, work):
    put("config.toml", 'theme = "mono"')
    waits = ("bash", {"command": "until test -e go; do sleep 0.05; done"})
    server.script(Reply(calls=[waits]), "All done.")
    screen = app("--permissions", "full", size=SIZE)
    screen.say("work")
    screen.wait_for("until test")
    screen.send("my draft")
    screen.press("ctrl+n")
    screen.wait_gone("my draft")
    put("config.toml", 'theme = "nowhere"\n[keys]\nhelp = "no such key"')
    screen.say("/reload")
    screen.until(lambda: screen.text.count("Left as it was") == 2)
    (work / "go").touch()
    screen.press("alt+1")
    screen.wait_for("All done.")
    assert screen.draft == "my draft"


def test_a_mistyped_hook_is_named_and_nothing_else_is_reloaded(app, put):
    screen = app(size=SIZE)
    put("config.toml", toml({"on": "promt", "run": "true"}))
    put("plugins/mine.py", PLUGIN.format(1))
    screen.say("/reload")
    screen.wait_for("config.toml:2", "promt")
    assert "status 1" not in screen.text


def test_it_asks_about_a_projects_new_hooks(app, work):
    screen = app(size=SIZE)
    screen.say("/reload")
    screen.wait_for("Nothing is different")
    (work / ".moqi").mkdir()
    (work / ".moqi/config.toml").write_text(toml({"on": "prompt", "run": "sh .moqi/a.sh"}))
    (work / ".moqi/a.sh").write_text("echo from the script")
    screen.say("/reload")
    screen.wait_for("Trust this project's", "echo from the script", "enter select")
    screen.press("2")
    screen.wait_for("Trusted")
    screen.wait_for("Hooks: added prompt")


def test_it_yields_to_a_template_of_that_name(app, put, server):
    put("prompts/reload.md", "Restart the server.")
    server.script("Restarted.")
    screen = app()
    screen.say("/reload")
    screen.wait_for("Restart the server.", "Restarted.")
