"""Random keys, pastes, mouse reports and resizes, while a hostile model streams and calls tools."""

import collections
import contextlib
import json
import random
import re
import shlex
import signal
import sys
import time
from pathlib import Path

import pytest
from PIL import Image

import moqi.features  # noqa: F401
from moqi.app.registry import ACTIONS, COMMANDS
from tests.endurance import hostile, samples
from tests.endurance.disks import with_disk
from tests.endurance.fenced import CLEAR, PING, PONG
from tests.endurance.mangle import garble
from tests.endurance.sizes import SEED, patient, size
from tests.endurance.unread import Unread
from tests.support.files import put
from tests.support.model_server import Reply
from tests.support.programs import need
from tests.support.repositories import shell
from tests.support.terminal import PATIENCE, assert_restored, encode_key
from tests.support.trees import tree

ROOT = Path(__file__).parents[2]
FLAGS = (
    ["--mouse", "--thinking"],
    ["--no-vim", "--permissions", "full", "--mouse", "--lang", "zh"],
    ["--inline", "--no-vim"],
    ["--permissions", "full"],
)
DISKS = ("", "", "full", "read-only", "")
COMMON = ("enter", "enter", "esc", "up", "down", "down", "tab", "pgdn", "pgup", "backspace")
ARGUMENTS = (
    "",
    "",
    "",
    "",
    "",
    "",
    "",
    "",
    "all",
    "code",
    "html",
    "on",
    "off",
    "session",
    "--sessions w",
    "1",
    "99",
)
NUMBERS = ("", "0", "1", "2", "5", "13", "27", "97", "155", "8238", "55296", "1114112", "9" * 30)
REVIEW_KEYS = [
    *"jjjjkkJJKGbnNwvVyfFsrcCdxXueSq/?+-0139",
    *"enter enter enter esc esc tab shift+tab space pgdn pgup left right home end".split(),
    *("ctrl+d", "backspace", "g g", "] c", "] c", "[ c", "] f", "[ f", "z a", "z z", "z b"),
    *("x y", "X y", "x enter", "c a enter", "v j j c b enter", "/ w enter"),
]
PICTURE_MARKS = {
    "kitty": b"\x1b_Ga=T",
    "iterm2": b"\x1b]1337;File=",
    "sixel": b'q"1;1;',
    "blocks": "▀".encode(),
}
KITTY_IMAGES = rb"\x1b_Ga=T,U=1,f=100,i=(\d+)", rb"\x1b_Ga=d,d=I,i=(\d+)"
_PONG = re.compile(re.escape(PONG) + rb"(\d)(\d)")


class Pinged(Unread):
    def ping(self):
        """Whether a turn runs and whether a modal is open; None once the app has ended."""
        start = len(self.output)
        for wait in (0.2, 0.3, 3, 6, PATIENCE):  # a sequence with no end swallows keys for a while
            self.send(PING)
            again = time.monotonic() + wait
            while time.monotonic() < again:
                if not self.read(0.05) or self.process.poll() is not None:
                    return None
                if found := _PONG.search(self.output, start):
                    return found[1] == b"1", found[2] == b"1"
        raise TimeoutError


class Hands:
    """Makes the input. Every command comes round in turn."""

    def __init__(self, chance):
        self.chance = chance
        self.keys = []
        for key in sorted({key for action in ACTIONS.all() for key in action.keys}):
            with contextlib.suppress(TypeError):  # the wheel and function keys have no encoding
                self.keys += {encode_key(key), encode_key(key, kitty=True)} - {"\x1b"}
        self.keys.sort()
        self.commands = []

    def command(self):
        chance = self.chance
        names = sorted(each.name for each in COMMANDS.all())
        self.commands = self.commands or chance.sample(names, len(names))
        argument = chance.choice([*ARGUMENTS, hostile.text(chance, 3)])
        return self.line(f"/{self.commands.pop()} {argument}")

    def line(self, text):
        return f"{CLEAR}\x1b[200~{text}\x1b[201~\r"

    def event(self, columns, rows):
        chance = self.chance
        kind = chance.random()
        if kind < 0.35:
            return chr(chance.randrange(32, 127))
        if kind < 0.6:
            return encode_key(chance.choice(COMMON), kitty=True)
        if kind < 0.8:
            return chance.choice(self.keys)
        if kind < 0.85:
            return chance.choice([*hostile.WIDE, *"/@!?123", "\x1b[I", "\x1b[O", "\x1bOP"])
        if kind < 0.89:
            return f"\x1b[200~{hostile.markdown(chance, chance.choice([2, 10, 500]))}\x1b[201~"
        if kind < 0.96:
            return self.mouse(columns, rows)
        return self.garbage()

    def mouse(self, columns, rows):
        chance = self.chance
        button, end = chance.choice([0, 0, 0, 1, 2, 32, 32, 64, 65, 66]), chance.choice("MMm")
        x, y = chance.randint(0, columns + 2), chance.randint(0, rows + 2)
        return f"\x1b[<{button};{x};{y}{end}"

    def garbage(self):
        """What a broken terminal or line might send: odd sequences, and any bytes at all."""
        chance = self.chance
        numbers = chance.choice(";;:").join(chance.choices(NUMBERS, k=chance.randint(1, 3)))
        start, end = chance.choice(["", "", "<", "?", "27;"]), chance.choice("uuu~~MmRAcn")
        return chance.choice(
            [
                f"\x1b[{start}{numbers}{end}",
                f"\x1b]{chance.choice(['10', '11', '4;1'])};rgb:{numbers}/0/{numbers}\x07",
                chance.choice([b"", b"\x1b", b"\x1b[", b"\x1b[M"]) + chance.randbytes(3),
                self.reply(),
            ]
        )

    def reply(self):
        """An answer to one of the app's queries, with other numbers or damaged."""
        chance = self.chance
        sound = chance.choice(samples.TERMINAL_REPLIES)
        if chance.random() < 0.2:
            return garble(chance, sound, longest=300)

        def number(found):
            return chance.choice([found[0], found[0], chance.choice(NUMBERS).encode()])

        return re.sub(rb"\d+", number, sound)

    def window(self):
        chance = self.chance
        if chance.random() < 0.4:
            return chance.randint(1, 30), chance.randint(1, 16)
        return chance.randint(30, 160), chance.randint(12, 50)


def let_run(scratch, program):
    (scratch / "bin" / program).write_text(f'#!/bin/sh\nexec {shlex.quote(need(program))} "$@"\n')
    (scratch / "bin" / program).chmod(0o755)


def furnish(scratch, chance):
    """A workspace of hostile files, and stand-ins for programs that print one of them."""
    (scratch / "bin").mkdir()
    noise = scratch / "noise"
    noise.write_text(hostile.markdown(chance, 300))
    for name in ("bash", "sh", "git", "xclip"):
        (scratch / "bin" / name).write_text(f"#!/bin/sh\n/bin/cat '{noise}'; exit $(($$ % 2))\n")
        (scratch / "bin" / name).chmod(0o755)
    let_run(scratch, "rg")
    (scratch / "home").mkdir()
    (scratch / "home/config.toml").write_text('[mcp.noisy]\ncommand = "sh"\n')
    work = scratch / hostile.file_name(chance)
    work.mkdir()
    names = [hostile.file_name(chance) for _ in range(8)]
    for name in names:
        (work / name).write_text(hostile.markdown(chance).replace("\0", ""))
    return work, names


def open_undo(screen, hands):
    """Left to chance, `/undo` hardly ever finds the app idle after an edit."""
    screen.until(lambda: screen.ping() == (False, False), "the turn to end")
    screen.send(hands.line("/undo"))
    screen.until(lambda: screen.ping() == (False, True), "the undo's preview")


def batter(screen, hands, count, tally):
    """Send up to `count` inputs, stopping early if they make the app quit."""
    chance, window, end = hands.chance, (100, 30), tally["inputs"] + count
    while tally["inputs"] < end and (state := screen.ping()):
        running, modal = state
        burst = chance.randint(1, 6)
        if chance.random() < 0.08:
            screen.resize(*(window := hands.window()))
            tally["resizes"] += 1
        if modal and chance.random() < 0.1:
            screen.press("ctrl+c")
        elif not modal and chance.random() < 0.15:
            if running and chance.random() < 0.3:  # some commands wait for a turn to end
                screen.send(hands.line("/interrupt"))
                screen.ping()
            screen.send(hands.command())
            screen.pause(0.02)  # some open their panel only after work in a thread
        elif not modal and not running and chance.random() < 0.5:
            screen.send(hands.line(hostile.text(chance)))
        else:
            for _ in range(burst):
                screen.send(hands.event(*window))
            tally.update(inputs=burst, during_a_turn=burst * running, in_a_modal=burst * modal)


@contextlib.contextmanager
def fenced_app(server, scratch, work, flags, disk=""):
    """Checks at the end that nothing went wrong, and that it leaves in good order."""
    argv = [sys.executable, "-m", "tests.endurance.fenced", scratch, str(server.server_port)]
    argv += ["--base-url", server.url, "--model", "test-model", *flags]
    if disk:
        argv = with_disk(disk, scratch / "home", argv)
    env = {"HOME": scratch, "MOQI_HOME": scratch / "home", "TMPDIR": scratch, "PYTHONPATH": ROOT}
    env |= {"PATH": scratch / "bin", "SHELL": scratch / "bin/sh"}
    screen = Pinged(argv, work, env=env, echo=False)
    try:
        screen.wait_to_write(b"\x1b[?1004h")
        yield screen
        status = screen.quit()
        assert read(scratch / "home/crash.log") == ""
        assert status == 0, screen.output[-2000:]
        assert_restored(screen)
        leak = hostile.LEAK.search(screen.output)
        assert not leak, screen.output[max(leak.start() - 200, 0) : leak.end() + 50]
    except TimeoutError:
        screen.process.send_signal(signal.SIGUSR1)
        screen.pause(1)
        pytest.fail(f"the app hangs:\n{read(scratch / 'stack')}")
    finally:
        screen.close()
    assert not read(scratch / "faults").splitlines()[:5]
    assert not server.rejections


@patient
@pytest.mark.parametrize("round", range(size(4, 40)))
def test_no_input_breaks_the_app_or_the_terminal(server, tmp_path, round):
    chance, scratch = random.Random(f"{SEED} {round}"), tmp_path.resolve()
    work, names = furnish(scratch, chance)
    model = random.Random(chance.random())
    server.otherwise = lambda _: hostile.reply(model, names)
    job = ("bash", {"command": hostile.text(chance), "background": True})
    edit = ("write", {"path": "new.md", "content": hostile.markdown(chance, 100)})
    server.script(Reply(calls=[job, edit]), "Edited.")
    flags, disk = FLAGS[round % len(FLAGS)], DISKS[round % len(DISKS)]
    hands, tally, total = Hands(chance), collections.Counter(), size(400, 2500)

    while tally["inputs"] < total:
        if tally["starts"]:  # the app then starts by asking whether to trust it
            server_table = {"command": "sh", "args": [hostile.markdown(chance, 100)]}
            servers = {"mcpServers": {hostile.text(chance): server_table}}
            text = json.dumps(servers, ensure_ascii=False, indent=1)
            (work / ".mcp.json").write_text(text, errors="replace")
        tally["starts"] += 1
        with fenced_app(server, scratch, work, flags, disk) as screen:
            if tally["starts"] == 1:
                screen.say("Leave a job to list and an edit to undo.")
                screen.until(lambda: len(server.requests) > ("full" in flags), "the first step")
                if "full" in flags and not disk:
                    open_undo(screen, hands)
            batter(screen, hands, min(total - tally["inputs"], total // 2), tally)

    assert tally["during_a_turn"] and tally["in_a_modal"]
    seen = set(read(scratch / "seen").split())
    assert "Decision" in seen
    print("storm", dict(tally), *sorted(seen))


def commit_and_change(work, chance):
    """Every kind of change that git lists."""

    def text():
        return "".join(
            f"{hostile.markdown(chance, 4)}\n" for _ in range(chance.choice([1, 9, 200]))
        )

    paths = [work / chance.choice(["", "sub"]) / hostile.file_name(chance) for _ in range(14)]
    for path in paths:
        put(path, text().replace("\0", ""))
    shell(work, "git init -b main; git add .; git -c user.name=a -c user.email=a@b commit -m first")
    for path in dict.fromkeys(paths):
        old, other = path.read_bytes(), path.with_name(hostile.file_name(chance) + "~")
        match chance.randrange(9):
            case 0:
                path.unlink()
            case 1:
                path.rename(other)
            case 2:
                path.chmod(0o755)
            case 3:
                path.unlink()
                path.symlink_to(other.name)
            case 4:
                other.write_text(text())
            case _:
                path.write_bytes(garble(chance, garble(chance, old), longest=3000))


@patient
@pytest.mark.parametrize("round", range(size(1, 4)))
def test_no_input_breaks_the_review_screen(server, tmp_path, round):
    chance, scratch = random.Random(f"{SEED} review {round}"), tmp_path.resolve()
    work, _ = furnish(scratch, chance)
    let_run(scratch, "git")
    commit_and_change(work, chance)
    repository, model = tree(work / ".git"), random.Random(chance.random())

    def edit(request):
        path, text = f"{model.randrange(3)}.md", hostile.markdown(model, 100)
        calls = [("read", {"path": path}), ("write", {"path": path, "content": text})]
        return "Done." if request["messages"][-1]["role"] == "tool" else Reply(calls=calls)

    server.otherwise = edit
    hands, window, tally = Hands(chance), (100, 30), collections.Counter()
    flags = ["--permissions", "full", "--mouse", "--lang", ("en", "zh")[round % 2]]
    with fenced_app(server, scratch, work, flags) as screen:
        screen.say("Edit.")
        while tally["inputs"] < size(100, 2500):
            if not screen.ping()[1]:
                screen.send(hands.line(f"/diff {chance.choice(['git', 'git', 'session', ''])}"))
                screen.until(lambda: screen.ping()[1], "the review")
                tally["opened"] += 1
            if chance.random() < 0.04:
                screen.resize(*(window := chance.choice([hands.window(), (200, 50)])))
            if (kind := chance.random()) < 0.1:
                screen.send(hands.mouse(*window))
            elif kind < 0.13:
                screen.paste(hostile.markdown(chance, 10))
            else:
                keys = chance.choice(REVIEW_KEYS).split()
                screen.send("".join(encode_key(key, kitty=True) for key in keys))
            tally["inputs"] += 1
    assert tree(work / ".git") == repository
    assert "ReviewScreen" in read(scratch / "seen")
    print("review", dict(tally))


@patient
@pytest.mark.parametrize("round", range(size(1, 2)))
@pytest.mark.parametrize("form", size(["kitty"], PICTURE_MARKS))
def test_no_input_breaks_it_among_pictures(server, tmp_path, form, round):
    chance, scratch = random.Random(f"{SEED} {form} {round}"), tmp_path.resolve()
    work, _ = furnish(scratch, chance)
    (scratch / "home/config.toml").write_text(f'images = "{form}"\n')
    names = ["0.png", "1.jpg", "2.gif", "3.png", "4.webp"]
    for name, shape in zip(
        names, [(160, 64), (1, 1), (3000, 2), (2, 900), (500, 400)], strict=True
    ):
        Image.linear_gradient("L").resize(shape).convert("RGB").save(work / name)
    (work / "cut.png").write_bytes((work / "0.png").read_bytes()[:-40])
    model, names = random.Random(chance.random()), [*names, "cut.png"]

    def show(_):
        shown = (
            f"\n\n{model.choice(['', '> ', '- '])}![a]({n})\n\n" for n in model.sample(names, 2)
        )
        calls = [("read", {"path": model.choice(names)})] * (model.random() < 0.5)
        return Reply(hostile.markdown(model, 9).join(shown), calls=calls, rate=1000)

    server.script("![a](0.png)")
    server.otherwise = show
    hands, tally = Hands(chance), collections.Counter()
    hands.commands = ["fork", "find", "tools", "theme", "output", "rewind"] * 999
    with fenced_app(server, scratch, work, ["--inline" if round else "--mouse"]) as screen:
        screen.say("Look at @0.png please")
        screen.wait_to_write(PICTURE_MARKS[form])
        for _ in range(size(3, 40)):
            screen.send(hands.reply())
        batter(screen, hands, size(30, 800), tally)
    uploaded, freed = (set(re.findall(each, screen.output)) for each in KITTY_IMAGES)
    assert freed == (set() if round else uploaded), "only the scrollback keeps its pictures"
    print(form, dict(tally), screen.output.count(PICTURE_MARKS[form]), "pictures")


def read(path):
    return path.read_text() if path.exists() else ""
