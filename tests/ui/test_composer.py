"""The composer in the real app: vim's place in it, drafts, history, pastes and `$EDITOR`."""

import contextlib
import os
import random
import signal
import subprocess
import threading

import pytest

from tests.support.desktop import x_clipboard, x_display
from tests.support.editing import configure
from tests.support.model_server import Reply
from tests.support.terminal import run_patched
from tests.ui.test_keys import prompts, shows

LONG = "\n".join(f"row {n}" for n in range(40))


def test_the_badge_pending_keys_and_cursor_shape_follow_the_mode(app):
    screen = app()
    for keys, footer, shape in [
        ("one two", "INSERT", 6),
        ('\x1b"a2d', 'NORMAL "a2d', 2),
        ("\x03R", "REPLACE", 4),
        ("\x1bqqV", "VISUAL LINE ● recording @q", 2),
        ("q\x03/tw", "NORMAL /tw", 2),
    ]:
        screen.send(keys)
        screen.wait_for(footer)
        assert screen.output[screen.output.rindex(b" q") - 1 :].startswith(b"%d" % shape)
    screen.send("\rD")
    shows(screen, "one")
    screen.send("/zz\r")
    screen.wait_for("Not in the draft: zz")


def test_enter_sends_from_normal_and_the_next_prompt_starts_in_insert(app, server):
    server.script("ok then")
    screen = app()
    screen.send("hello\x1b0\r")
    screen.wait_for("ok then", "INSERT")
    assert prompts(server) == ["hello"]


def test_normal_on_an_empty_composer_scrolls_and_opens_the_palette(app, server):
    server.script("\n\n".join(f"para {n}." for n in range(60)))
    screen = app()
    screen.say("go")
    screen.wait_for("para 59.")
    screen.press("esc", "g", "g")
    screen.wait_for("para 0.")
    for away, back in (("ctrl+d", "ctrl+u"), ("j j j j", "k k k k")):
        screen.press(*away.split())
        screen.wait_gone("para 0.")
        screen.press(*back.split())
        screen.wait_for("para 0.")
    screen.press("G")
    screen.wait_for("para 59.")
    screen.send(":exi")
    screen.wait_for("› /exit")
    screen.press("enter")
    assert screen.wait_exit() == 0


def test_the_escape_chord(app, home):
    configure(home, 'vim_escape = "jk"')
    screen = app()
    screen.paste("jk j")
    screen.send("k jjk")
    screen.wait_for("NORMAL")
    assert screen.draft == "jk jk j"


def test_vim_can_be_turned_off_and_stays_off(app):
    screen = app()
    screen.say("/vim")
    screen.wait_for("Vim is off")
    screen.quit()
    screen = app()
    screen.press("a", "esc", "x")
    shows(screen, "ax")
    assert "INSERT" not in screen.text


def test_the_composer_grows_to_three_tenths_of_the_screen_and_then_scrolls(app):
    screen = app(size=(60, 30))
    screen.paste(LONG)
    screen.wait_for("[Pasted #1, 40 lines]", "ctrl+o expand")
    screen.press("ctrl+o")
    shows(screen, "\n".join(LONG.split("\n")[-7:]))
    screen.wait_for("─ ↑ ─")
    screen.send("\x1bgg")
    screen.wait_for("row 0", "─ ↓ ─")
    screen.send("u")
    shows(screen, "[Pasted #1, 40 lines]")


def test_history_is_shared_by_processes_and_keeps_pastes(app, server):
    server.script("reply a", "reply b", "reply c")
    one, other = app(), app()
    one.say("from one")
    one.wait_for("reply a")
    other.say(LONG)
    other.wait_for("reply b")
    one.press("up")
    shows(one, "from one")
    one.press("up")
    shows(one, "[Pasted #1, 40 lines]")
    one.press("enter")
    one.wait_for("reply c")
    assert prompts(server)[-1] == LONG


def test_a_draft_comes_back_after_an_earlier_prompt_is_sent_again(app, server):
    server.script("reply a", "reply b")
    screen = app()
    screen.say("again")
    screen.wait_for("reply a")
    screen.press(*"mine", "up", "enter")
    screen.wait_for("reply b")
    shows(screen, "mine")


def test_a_draft_cleared_on_the_way_out_is_one_up_away(app):
    screen = app()
    screen.send("precious")
    screen.press("ctrl+c", "ctrl+c", "ctrl+c")
    assert screen.wait_exit() == 0
    screen = app()
    assert "Ask anything" in screen.draft
    screen.press("up")
    shows(screen, "precious")


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP])
def test_a_draft_with_a_paste_survives_the_end_of_the_process(app, server, end):
    server.script("got it")
    screen = app()
    screen.send("看看 ")
    screen.paste(LONG)
    screen.send(" ok?!\x7f")
    shows(screen, draft := "看看 [Pasted #1, 40 lines] ok?")
    screen.process.send_signal(end)
    screen.wait_exit()
    screen = app()
    shows(screen, draft)
    screen.press("enter")
    screen.wait_for("got it")
    assert prompts(server) == [f"看看 {LONG} ok?"]
    screen.kill()
    screen = app()
    screen.send("x")
    shows(screen, "x")


def test_each_tab_keeps_its_own_draft_even_when_killed_during_recall(app, server):
    server.script("reply a")
    screen = app()
    screen.say("first")
    screen.wait_for("reply a")
    screen.press(*"in one", "up", "ctrl+n", *"in two")
    shows(screen, "in two")
    screen.kill()
    screen = app()
    screen.press("alt+1")
    shows(screen, "in one")
    screen.wait_for("reply a")
    screen.press("alt+2")
    shows(screen, "in two")


def test_two_processes_in_one_folder_lose_neither_draft(app):
    one = app()
    one.send("draft one")
    shows(one, "draft one")
    other = app()
    other.send("draft two")
    shows(other, "draft two")
    one.kill()
    other.kill()
    screen = app()
    shows(screen, "draft two")
    screen.press("alt+2")
    shows(screen, "draft one")


def test_a_draft_that_cannot_be_saved_is_still_usable(app, server, home):
    configure(home, "")
    (home / "drafts").write_text("in the way")
    (home / "history.jsonl").mkdir()
    server.script("fine")
    screen = app()
    screen.send("a")
    screen.wait_for("The draft cannot be saved")
    screen.press("b", "enter")
    screen.wait_for("fine")
    screen.press("up")
    shows(screen, "ab")


@pytest.mark.parametrize(
    ("editor", "message"),
    [("sh -c 'echo lost > \"$0\"; exit 3'", "status 3"), ("no-such-editor", "was not found")],
)
def test_an_editor_that_fails_leaves_the_draft(app, editor, message):
    screen = app(env={"VISUAL": editor, "EDITOR": "true"})
    screen.press(*"keep", "alt+e")
    screen.wait_for(message)
    assert screen.draft == "keep"


def test_real_vim_as_the_external_editor(app):
    screen = app(env={"EDITOR": "vim --clean -n"})
    screen.send("one\x1be\x1be")  # the key repeats, and one editor opens
    screen.wait_for("prompt.md")
    screen.send("A 二\x1b:set ff=dos bomb\ro3\x1b:wq\r")
    shows(screen, "one 二\n3")
    screen.send("!")
    shows(screen, "one 二\n3!")


def test_the_plus_register_is_the_desktops_clipboard(app):
    with x_display() as display:
        screen = app(env={"DISPLAY": display})
        screen.send('路径 one\x1b0"+y$')
        screen.until(lambda: x_clipboard(display) == "路径 one")
        screen.wait_for("Copied")
        xclip = ["xclip", "-display", display, "-selection", "clipboard"]
        subprocess.run(xclip, input=b" two", check=True)
        screen.until(lambda: x_clipboard(display) == " two")
        screen.send('$"+p')
        shows(screen, "路径 one two")


def test_keys_wait_their_turn_behind_a_slow_clipboard_and_the_screen_does_not(server, work):
    reply = Reply(text="so far", hold=threading.Event(), after=" and the rest")
    server.script(reply)
    os.mkfifo(work / "board")
    patch = "import moqi.host.clipboard as c; c.paste = lambda: open('board').read()"
    with contextlib.closing(run_patched(patch, server, work).ready()) as screen:
        screen.say("go")
        screen.wait_for("so far")
        screen.send('a\x1b"+pAc')
        screen.paste("d")
        shows(screen, "a")
        reply.hold.set()
        screen.wait_for("and the rest")
        (work / "board").write_text("b")
        shows(screen, "abcd")


def test_a_colon_command_typed_from_habit_neither_edits_nor_sends(app, server):
    screen = app()
    screen.send("one\x1b:s/one/two/\r")
    screen.wait_for(": commands are not here")
    assert screen.draft == "one" and not server.requests
    screen.send("dd：")
    screen.wait_for("Choose the model")


def test_keys_can_be_rebound_and_help_shows_them(app, server, home):
    configure(
        home, '[keys]\nsend = "Ctrl-S"\nnewline = ["enter"]\nkill_line = "alt+k"\nplan = "ctrl+w"'
    )
    server.script("done")
    screen = app()
    screen.wait_for("plan is ignored: ctrl+w is already unix_word_rubout")
    screen.press("a", "enter", *"bc", "left", "alt+k", "ctrl+s")
    screen.wait_for("done")
    assert prompts(server) == ["a\nb"]
    screen.send("？")
    screen.wait_for("ctrl+s")


@pytest.mark.parametrize("size", [(80, 24), (14, 6)])
def test_a_storm_of_keys_and_pastes_never_brings_the_app_down(app, work, size):
    (work / "a 中.py").write_text("x")
    chance = random.Random(size[0])
    keys = [*'ab 中@@/"?dcyvVpPuw$0.qiiAo:2', "\x1b[27u", "\x1b[27u", "\t", "\n", "\x7f", "\x15"]
    keys += ["\x17", "\x1f", "\x0f", "\x12", "\x1bd", "\x1by", "\x1b[A", "\x1b[B", "\x1b[D", "👍🏽"]
    screen = app(size=size)
    for _ in range(60):
        screen.send("".join(chance.choices(keys, k=25)))
        screen.paste(chance.choice([LONG, "\x1b[2J\t\0\u202e", "@a"]))
        screen.pause(0.01)
    screen.resize(80, 24)
    screen.send("\x1b[27u" * 4 + "GoTHE END")
    screen.wait_for("THE END")


def test_esc_joined_to_a_common_vim_key_is_not_taken_for_a_chord(app, server):
    server.script("Hello there.")
    screen = app()
    screen.say("an earlier prompt")
    screen.wait_for("Hello there.", "/ commands")
    screen.send("one\x1botwo\x1bk0iA\x1blrN")
    shows(screen, "ANne\ntwo")
    screen.send("\x1b[103;3u")  # the same chord, in a code of its own
    screen.wait_for("No file was changed.")
