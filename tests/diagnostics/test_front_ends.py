"""The user sees what an edit broke, wherever they are."""

import subprocess
import sys

from moqi.acp_server.updates import Updates
from moqi.render.export import to_html, to_markdown
from tests.support.editing import configure
from tests.support.model_server import Reply
from tests.support.one_shot import one_shot

BREAKING = "*** Add File: a.py\n+x = (\n*** Add File: <b>.json\n+[1,]"
PATCH = ("apply_patch", {"input": f"*** Begin Patch\n{BREAKING}\n*** End Patch"})
SETTINGS = 'diagnostics = "syntax"\ntools.apply_patch = true'


def test_the_row_has_the_count_and_opens_to_every_error(app, server, home):
    configure(home, SETTINGS)
    server.script(Reply(calls=[PATCH]), "Over.")
    screen = app("--permissions", "full", size=(100, 40))
    screen.say("go")
    screen.wait_for("Over.", "2 new errors", "✗ a.py:1:5  '(' was never closed")
    assert "trailing comma" not in screen.text
    screen.press("ctrl+o")
    screen.wait_for("✗ <b>.json:1:3  JSON allows no trailing comma  syntax")


def test_a_task_with_no_screen_prints_them(server, work, home):
    configure(home, SETTINGS)
    (told,), printed = one_shot(server, work, PATCH)
    line = "a.py:1:5: '(' was never closed [syntax]"
    assert line in told and f"  ↳ 2 new errors\n    {line}\n" in printed


def test_exports_and_editors_show_them(editing, home, work):
    configure(home, SETTINGS)
    model = editing()
    model.patch(BREAKING)
    events = model.agent.events
    assert "*2 new errors*\n\n- `a.py:1:5: '(' was never closed [syntax]`" in to_markdown(events)
    assert "<br>&lt;b&gt;.json:1:3: JSON allows no trailing comma" in to_html(events)
    updates = Updates(str(work))
    (done,) = [u for e in events for u in updates.of(e) if u.get("status") == "completed"]
    assert "2 new errors\na.py:1:5" in done["content"][-1]["content"]["text"]


def test_a_filter_after_the_call_sees_them(editing, home):
    model = editing()
    model.agent.extensions.after_call(lambda _, __, result: result.text.replace("comma", "…"))
    assert model.write("a.json", "[1,]").text.endswith("no trailing … [syntax]")


def test_they_describe_the_file_as_a_formatter_left_it(editing, home):
    run = 'perl -pi -e "s/,]/]/; print qq(\\n)" "$MOQI_FILE"'
    configure(home, f"[[hooks]]\non = 'after_edit'\nrun = '{run}'\n")
    model = editing(permissions="full")
    assert not model.write("a.json", "[1,]\n").problems
    assert model.write("b.json", "[1 2]\n").problems.new[0].line == 2


def test_nothing_of_it_is_loaded_before_an_edit():
    code = "import sys, moqi.agent.backend; print([m for m in sys.modules if 'diagnostics' in m])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
