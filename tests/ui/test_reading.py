import re
import stat
import subprocess
import threading
import time

from tests.support.desktop import tmux_server, x_clipboard, x_display
from tests.support.logs import stored
from tests.support.model_server import Reply
from tests.support.mouse import copied, wait_copied
from tests.support.terminal import MOQI, PATIENCE

CODE = "def 路径():\n\treturn 'naïve ✔ " + "long " * 30 + "'"
REPLY = f"Use **this**:\n\n```python\n{CODE}\n```\n\nOr:\n\n```sh\nls -l\n```\n\nDone."


def resumed(app, work, *turns, flags=(), **options):
    return app("--resume", stored(*turns, cwd=work), *flags, **options)


def mouse(screen, button, text, final="M"):
    y, line = next((y, line) for y, line in enumerate(screen.lines) if text in line)
    screen.send(f"\x1b[<{button};{line.index(text) + 1};{y + 1}{final}")


def test_find_steps_through_matches_and_gives_the_letters_back(app, work):
    turns = [(f"ask {n}", f"reply {n} {'needle' * (n % 20 == 5)}") for n in range(60)]
    screen = resumed(app, work, *turns)
    screen.say("/find NEEDLE")
    screen.wait_for("match 1/3", "reply 5 needle")
    assert screen.cell("needle").bg != "default"
    screen.press("n")
    screen.wait_for("match 2/3", "reply 25 needle")
    screen.press("N", "N")
    screen.wait_for("match 3/3", "reply 45 needle")
    screen.press("esc")
    screen.wait_gone("match 3/3")
    screen.press("n")
    screen.until(lambda: screen.draft == "n")
    screen.press("backspace")
    screen.say("/find absent")
    screen.wait_for("is not in this conversation")


def test_copies_are_the_source_and_an_unconfirmed_one_says_so(app, work):
    screen = resumed(app, work, ("first", "old *reply*"), ("second", REPLY))
    screen.press("ctrl+y")
    screen.wait_for("does not confirm", "/export")
    assert copied(screen) == [REPLY] and "Copied" not in screen.text
    screen.press("alt+up", "alt+up", "alt+up")
    screen.wait_for("▎old reply")
    screen.press("alt+c")
    wait_copied(screen, "old *reply*")
    screen.press("ctrl+c")
    screen.wait_gone("▎")
    screen.say("/copy code")
    screen.wait_for("Copy a code block")
    screen.press("enter")
    wait_copied(screen, CODE)


def test_a_copy_reaches_a_real_x_clipboard(app, work):
    with x_display() as display:
        screen = resumed(app, work, ("go", REPLY), env={"DISPLAY": display})
        screen.say("/copy")
        screen.wait_for("Copied 14 lines.")
        screen.quit()
        assert x_clipboard(display) == REPLY


def test_a_copy_in_tmux_claims_only_its_buffer(app, work):
    with tmux_server() as (tmux, variable):
        screen = resumed(app, work, ("go", REPLY), env={"TMUX": variable})
        screen.press("ctrl+y")
        screen.wait_for("tmux's buffer", "unconfirmed")
        assert subprocess.check_output([*tmux, "save-buffer", "-"]).decode() == REPLY


def test_the_mouse_scrolls_and_selects(app, work):
    turns = [*((f"ask {n}", "ok") for n in range(30)), ("go", REPLY)]
    screen = resumed(app, work, *turns, flags=["--mouse"])
    screen.wait_for("Done.")
    mouse(screen, 0, "def ")
    mouse(screen, 32, "r:")
    mouse(screen, 0, "r:", "m")
    wait_copied(screen, f"{CODE}\n\nOr")
    for final in "MmMm":
        mouse(screen, 0, "his", final)
    wait_copied(screen, "this")
    for _ in range(3):
        mouse(screen, 64, "moqi")
    screen.wait_gone("Done.")


def test_a_folded_output_is_read_in_full_in_the_pager(app, server):
    server.script(Reply(calls=[("bash", {"command": "seq 1000 1200"})]), "Counted.")
    screen = app("--permissions", "full")
    screen.say("count")
    screen.wait_for("Counted.", "197 earlier lines")
    screen.press("ctrl+o")
    screen.wait_for("1190", "1200")
    screen.press("alt+up", "enter")
    screen.wait_for("$ seq 1000 1200", "1001")
    screen.press("G", "y")
    wait_copied(screen, "$ seq 1000 1200\n" + "\n".join(map(str, range(1000, 1201))))


def test_export_writes_private_files_and_asks_before_replacing_one(app, work):
    screen = resumed(app, work, ("Fix the ../bug", REPLY))
    screen.say("/export")
    screen.wait_for("Exported to")
    (made,) = work.glob("moqi-fix-the-bug-*.md")
    assert REPLY in made.read_text() and stat.S_IMODE(made.stat().st_mode) == 0o600
    page = work / "my page.HTML"
    page.write_text("mine")
    for keys in (["enter"], ["down", "enter"]):
        assert page.read_text() == "mine"
        screen.say("/export my page.HTML")
        screen.wait_for("already exists")
        screen.press(*keys)
        screen.wait_gone("already exists")
    screen.until(lambda: page.read_text().startswith("<!doctype html>"))
    screen.say("/export my page.HTML/x.md")
    screen.wait_for("Could not export")
    screen.say("/export html 'out/the page'")
    screen.until((work / "out" / "the page.html").exists)


def history(screen):
    """The scrollback and the screen."""
    columns = range(screen.screen.columns)
    above = ("".join(row[x].data for x in columns).rstrip() for row in screen.screen.history.top)
    return "\n".join([*above, *screen.lines])


def test_inline_leaves_each_finished_turn_in_the_scrollback_once(app, server):
    hold, items = threading.Event(), [f"item {n}." for n in range(60)]
    text = "".join(f"- {item}\n" for item in items)
    server.script(
        Reply(text, hold=hold, after="\nThe end."), Reply("Cut short", hold=threading.Event())
    )
    screen = app("--inline", ready=False, size=(80, 16))
    screen.wait_for("test-model")
    screen.say("first")
    screen.wait_for("item 59.")
    hold.set()
    screen.until(lambda: "item 0." in history(screen))
    screen.press("pgup", "pgup")
    screen.wait_for("ctrl+g")
    screen.say("second")
    screen.wait_for("Cut short")
    screen.quit()
    shown = history(screen)
    assert re.findall(r"item \d+\.", shown) == items
    assert [shown.count(each) for each in ("▌ first", "The end.", "Cut short", "╭")] == [1, 1, 1, 0]
    assert "moqi --resume" in shown and b"\x1b[?1049h" not in screen.output


def test_inline_at_the_top_of_a_tmux_pane_leaves_no_composer_in_its_history(server, work):
    with tmux_server() as (tmux, _):

        def wait_for(text):
            deadline = time.monotonic() + PATIENCE
            capture = [*tmux, "capture-pane", "-p", "-S", "-"]
            while text not in (shown := subprocess.check_output(capture, text=True)):
                assert time.monotonic() < deadline, shown
                time.sleep(0.05)
            return shown

        flags = ["--inline", "--base-url", server.url, "--model", "test-model"]
        subprocess.run([*tmux, "new-window", "-c", work, *MOQI, *flags], check=True)
        wait_for("test-model")
        subprocess.run([*tmux, "send-keys", "C-l", "typed"], check=True)
        assert wait_for("typed").count("╭") == 1


def test_the_transcript_can_be_printed_on_exit(app, work, home):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text("print_on_exit = true\n")
    screen = resumed(app, work, ("go", "a **reply**"))
    screen.quit()
    assert screen.lines[:4] == [" ▌ go", "", " a reply", ""]
    assert "moqi --resume" in screen.text


def test_a_window_that_shrinks_mid_reply_recovers(app, server, work):
    path, hold = "a/long/path/" * 4 + "file.py", threading.Event()
    table = "| Name | Meaning |\n|-|-|\n| 部署状态 | a fairly long cell |\n\n"
    write = Reply(calls=[("write", {"path": path, "content": "x = 1\n"})])
    server.script(write, Reply(table + "Half", hold=hold, after=" and whole."))
    screen = app("--permissions", "full")
    screen.press("ctrl+o")
    screen.say("go")
    screen.wait_for("1 + x = 1", "Half")
    screen.resize(18, 30)
    screen.wait_for("Name: 部署状态")
    hold.set()
    screen.resize(100, 30)
    screen.wait_for(path, "部署状态 │ a fairly long cell", "Half and whole.")


def test_table_borders_line_up_on_a_terminal_that_counts_emoji_its_own_way(app, work):
    table = "| a | b |\n|-|-|\n| plain | 1 |\n| 部署 🇨🇳 | 2 |\n| 👍🏽 | 3 |"
    screen = resumed(app, work, ("go", table))
    screen.wait_for("│ 3")
    rows = [
        screen.screen.buffer[y] for y, line in enumerate(screen.lines) if re.search(r"│ \d", line)
    ]
    assert [[x for x in row if row[x].data == "│"] for row in rows] == [[9]] * 3
