"""Images in the real app, in each of the forms that a terminal may take."""

import base64
import io
import re

import pytest
from PIL import Image

from moqi.text.clean import PLACEHOLDER
from tests.support.editing import configure
from tests.support.model_server import Reply
from tests.support.terminal import run_patched

RED, BLUE = "ff0000", "0000ff"
KITTY = {b"\x1b[>0q": b"\x1bP>|kitty(0.41.1)\x1b\\"}
UPLOAD = re.compile(rb"\x1b_Ga=T,U=1,f=100,i=(\d+),c=(\d+),r=(\d+),q=2,m=0;([^\x1b]+)\x1b\\")
FREE = re.compile(rb"\x1b_Ga=d,d=I,i=(\d+),q=2")


@pytest.fixture
def flag(work):
    """20 cells by 4: red above blue."""
    image = Image.new("RGB", (160, 64), "red")
    image.paste("blue", (0, 32, 160, 64))
    image.save(path := work / "flag.png")
    return path


def painted(screen):
    """The colour of each row that has the flag's 20 cells."""
    buffer = screen.screen.buffer
    rows = ([cell.bg for cell in buffer[y].values()] for y in range(screen.screen.lines))
    return [colour for row in rows for colour in (RED, BLUE) if row.count(colour) == 20]


def shows_flag(screen):
    screen.until(lambda: painted(screen) == [RED, RED, BLUE, BLUE], "the flag")


def test_an_image_in_a_prompt_shows(app, server, flag):
    server.script(Reply("Seen."))
    screen = app()
    screen.say("look at @flag.png please")
    shows_flag(screen)


def test_an_image_that_a_tool_read_shows(app, server, flag):
    server.script(Reply(calls=[("read", {"path": "flag.png"})]), Reply("Seen."))
    screen = app()
    screen.say("look")
    shows_flag(screen)
    screen.wait_for("✓ Read  flag.png  160×64")


def test_a_file_that_a_reply_shows_scrolls_away_and_back(app, server, flag):
    server.script(Reply("![the flag](flag.png)\n\n" + "".join(f"- {n}\n" for n in range(40))))
    screen = app()
    screen.say("draw")
    screen.wait_for("• 39")
    assert painted(screen) == []
    screen.press("pgup", "pgup")
    screen.wait_for("the flag (flag.png)")
    shows_flag(screen)
    screen.resize(70, 25)
    shows_flag(screen)


def test_a_url_is_never_fetched(app, server):
    server.script(Reply(f"![a]({server.url}/a.png) ![b](gone.png)\n\nThe end."))
    screen = app()
    screen.say("draw")
    screen.wait_for("The end.")
    assert screen.lines[screen.lines.index(" The end.") - 2].endswith("b (gone.png)")


def test_inline_prints_a_picture_only_once_it_is_ready(app, server, flag):
    server.script(Reply("![](flag.png)\n\nThe end."))
    screen = app("--inline", ready=False)
    screen.wait_for("test-model")
    screen.say("draw")
    shows_flag(screen)
    screen.quit()
    shows_flag(screen)


def test_the_transcript_printed_on_exit_has_its_pictures(app, server, home, flag):
    configure(home, "print_on_exit = true")
    server.script(Reply("![](flag.png)\n\nThe end."))
    screen = app()
    screen.say("draw")
    screen.wait_for("The end.")
    screen.quit()
    shows_flag(screen)


def test_kitty_is_sent_an_image_once_and_frees_it_on_exit(app, server, flag):
    server.script(Reply("![](flag.png)\n\n" + "".join(f"- {n}\n" for n in range(15)), rate=50))
    screen = app(answers=KITTY)
    screen.say("draw")
    screen.wait_for("• 14")
    screen.until(lambda: screen.output.count(PLACEHOLDER.encode()) >= 80, "placeholders")
    screen.quit()
    [(number, columns, rows, png)] = UPLOAD.findall(screen.output)
    assert (columns, rows) == (b"20", b"4")
    assert Image.open(io.BytesIO(base64.b64decode(png))).getpixel((0, 63)) == (0, 0, 255, 255)
    assert FREE.findall(screen.output) == [number]


def test_kitty_is_sent_it_again_after_the_editor(app, server, flag):
    server.script(Reply("![](flag.png)"))
    screen = app(answers=KITTY, env={"EDITOR": "true"})
    screen.say("draw")
    screen.until(lambda: UPLOAD.findall(screen.output), "an upload")
    screen.press("alt+e")
    screen.until(lambda: len(UPLOAD.findall(screen.output)) == 2, "another upload")
    assert len(FREE.findall(screen.output)) == 1


def test_a_resumed_session_waits_for_the_terminals_name(app, server, flag):
    server.script(Reply("Seen."))
    first = app()
    first.say("look at @flag.png please")
    first.wait_for("Seen.")
    first.quit()
    flag.unlink()
    screen = app("--continue", answers=KITTY)
    screen.until(lambda: UPLOAD.findall(screen.output), "an upload")
    assert b"48;2;255;0;0" not in screen.output


def test_a_drag_over_a_picture_copies_only_the_text_around_it(app, server, flag):
    server.script(Reply("Above ![](flag.png)\n\nBelow"))
    screen = app(env={"SSH_TTY": "/dev/null"})
    screen.say("draw")
    shows_flag(screen)
    screen.wait_for("Below")
    screen.until(lambda: "esc" not in screen.lines[-1], "the end of the turn")
    top, bottom = (screen.lines.index(line) + 1 for line in (" Above (flag.png)", " Below"))
    screen.send(f"\x1b[<0;2;{top}M\x1b[<32;9;{bottom}M\x1b[<0;9;{bottom}m")
    copied = screen.until(lambda: re.search(rb"\x1b]52;c;([\w+/=]+)", screen.output), "a copy")
    assert base64.b64decode(copied[1]) == b"Above (flag.png)\n\nBelow"
    shows_flag(screen)


def test_kitty_keeps_only_the_pictures_that_were_lately_on_screen(app, server, work):
    for n in range(24):
        Image.new("RGB", (80, 256), (n, 0, 0)).save(work / f"{n}.png")
    server.script(*(Reply(f"![]({n}.png)") for n in range(24)))
    screen = app(answers=KITTY)
    for n in range(24):
        screen.say("next")
        screen.until(lambda n=n: len(UPLOAD.findall(screen.output)) > n, "an upload")
    assert len(FREE.findall(screen.output)) >= 8


@pytest.mark.parametrize(
    ("setting", "code"), [("sixel", b'\x1bP0;1q"1;1;160;16'), ("iterm2", b"\x1b]1337;File=")]
)
def test_the_setting_chooses_the_form(app, server, home, flag, setting, code):
    configure(home, f'images = "{setting}"')
    server.script(Reply("![](flag.png)"))
    screen = app(answers=KITTY)
    screen.say("draw")
    screen.until(lambda: screen.output.count(code) >= 4, "a strip for each row")


def test_a_sixel_that_goes_is_written_over_as_xterm_needs(app, server, home, flag):
    configure(home, 'images = "sixel"')
    server.script(Reply("![](flag.png)"))
    screen = app()
    screen.say("draw")
    screen.until(lambda: screen.output.count(b"\x1bP0;1q") >= 4, "a strip for each row")
    screen.wait_for("/ commands")
    before = len(screen.output)
    screen.press("ctrl+n")
    spaces = re.compile(rb"\x1b\[(\d+);2H {20}\x1b\[\1H\x1b\[2K")
    screen.until(lambda: len(spaces.findall(screen.output[before:])) == 4, "spaces on each row")


def test_off_leaves_only_the_name(app, server, home, flag):
    configure(home, 'images = "off"')
    server.script(Reply("![](flag.png)\n\nThe end."))
    screen = app()
    screen.say("draw")
    screen.wait_for("The end.")
    assert screen.lines[screen.lines.index(" The end.") - 2] == " (flag.png)"


def test_an_unknown_form_is_named(app, server, home, flag):
    configure(home, 'images = "ascii"')
    server.script(Reply("![](flag.png)"))
    screen = app()
    screen.say("draw")
    screen.wait_for('images = "ascii" is unknown')
    shows_flag(screen)


def test_nothing_of_this_is_imported_without_an_image(app, server, work):
    server.script(Reply("Some **text** for $5."))
    log = work.parent / "imports"
    screen = run_patched(
        f"import sys; log = open({str(log)!r}, 'w', 1)\n"
        "sys.addaudithook(lambda event, of: event == 'import' and print(of[0], file=log))",
        server,
        work,
    )
    try:
        screen.ready().say("hello")
        screen.wait_for("Some text")
        screen.quit()
    finally:
        screen.close()
    assert "moqi.render.markdown.document" in log.read_text()
    assert not re.findall("PIL|pictures|latex|maths|dropped", log.read_text())
