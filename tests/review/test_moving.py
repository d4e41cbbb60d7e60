"""Whatever is pressed, at whatever size, the diff screen draws in its room and hides nothing."""

import asyncio
import base64
import random
import re
from functools import partial

import pytest

from moqi.app.diffs.screen import DiffScreen
from moqi.launch.review.comparison import compare
from moqi.launch.review.repository import uncommitted_changes
from moqi.permissions.places import Places
from moqi.text.rows import plain, row_width

KEYS = """j j j k k G g g 3 7 ] [ c f J K L H n N + - w s F z a t b enter space ctrl+d ctrl+u ctrl+e
ctrl+y wheel+down wheel+up pgup home end r / e""".split()


@pytest.fixture
def changed(commit, work):
    """Gives the marks of the changed lines."""
    chance, marks = random.Random(3), []
    files = {f"d{n % 3}/f{n}.py": [f"v{at} = '中{at}'\n" for at in range(n * 9)] for n in range(12)}
    commit({name: "".join(lines) for name, lines in files.items()})
    for name, lines in files.items():
        for at in sorted(chance.sample(range(len(lines)), len(lines) // 12), reverse=True):
            marks.append(f"M{len(marks)}M")
            tail = chance.choice(["", "", "\x1b[2J\t\r", " word" * 300, "宽" * 3000])
            lines[at : at + chance.randrange(3)] = [f"{marks[-1]} {tail}\n"]
        (work / name).write_text("".join(lines) or "no end")
    (work / "image").write_bytes(b"\0\1\2\3\xff")
    return marks


class Window:
    def __init__(self, work, size):
        places, self.size = Places(str(work)), size
        load = partial(asyncio.to_thread, uncommitted_changes, str(work), places)
        self.screen = DiffScreen("", load, None, ["A note."])

    async def text(self, *keys):
        """Once the keys have had their effect."""
        for key in keys:
            self.screen.key(key)
        done = asyncio.Event()
        self.screen.soon(done.set)
        await done.wait()
        while (rows := self.screen.pane(*self.size).rows) and self.screen.view.missing is not None:
            await asyncio.sleep(0.001)
        assert len(rows) == self.size[1] and max(map(row_width, rows)) <= self.size[0]
        text = "\n".join(map(plain, rows))
        assert "\x1b" not in text and "\r" not in text
        return text


@pytest.mark.parametrize("size", [(58, 12), (118, 30), (198, 20)])
@pytest.mark.parametrize(
    "keys", [("g", "g", "j"), ("g", "g", "ctrl+f"), ("G", "G", "k"), ("G", "G", "wheel+up")]
)
def test_going_through_shows_every_changed_line(changed, work, size, keys):
    async def main():
        window, seen, last = Window(work, size), set(), None
        text, view = await window.text(*keys[:2]), window.screen.view
        while last != (last := (view.cursor, view.above)):
            seen.update(re.findall(r"M\d+M", text))
            text = await window.text(keys[2])
        assert seen == set(changed)

    asyncio.run(main())


@pytest.mark.parametrize("seed", range(4))
def test_any_keys_at_any_size(changed, work, seed):
    async def main():
        chance, window = random.Random(seed), Window(work, (80, 24))
        for _ in range(300):
            if chance.random() < 0.1:
                window.size = chance.choice([10, 30, 58, 118, 198]), chance.choice([5, 9, 24, 50])
            if chance.random() < 0.1:
                spot = (chance.randrange(side) for side in window.size)
                window.screen.click(chance.choice(["press", "drag"]), 1, *spot)
            await window.text(*chance.choices(KEYS, k=chance.randint(1, 3)))
        assert not window.screen.answer.done()

    asyncio.run(main())


def test_a_new_function_is_cut_out_whole():
    first, last = "def a():\n    pass\n\n", "def c():\n    pass\n"
    found = compare((first + last).encode(), f"{first}def b():\n    pass\n\n{last}".encode())
    (block,) = found.blocks
    assert found.new[block.new_start : block.new_end] == ("def b():\n", "    pass\n", "\n")


def test_no_line_of_a_private_key_shows_on_either_side():
    def pem(seed):
        body = base64.encodebytes(random.Random(seed).randbytes(57) + bytes(range(228)))
        return b"a = 1\n-----BEGIN PRIVATE KEY-----\n%b-----END PRIVATE KEY-----\nb = 2\n" % body

    found = compare(pem(1), pem(2))
    assert (found.added, found.removed) == (1, 1)
    for lines, raw in ((found.old, pem(1)), (found.new, pem(2))):
        assert len(lines) == raw.count(b"\n") and lines[-1] == "b = 2\n"
        assert not any(line.decode() in "".join(lines) for line in raw.split(b"\n")[2:7])


def test_a_search_that_waits_for_files_reads_each_line_once(commit, work):
    commit()
    for number in range(60):
        (work / f"f{number:02}").write_text(f"text of {number}\n" * 150)

    async def main():
        window, read = Window(work, (80, 24)), []
        await window.text()
        view, found_in = window.screen.view, read.append
        window.screen.soon(lambda: list(view.document.matches(view.cursor, 1, found_in)))
        await window.text()
        assert [text[:11] for text in read].count("text of 30\n") == 1
        assert "text of 59" in await window.text(*"/of 59", "enter")

    asyncio.run(main())


@pytest.mark.parametrize("stop", ["esc", "ctrl+c"])
def test_a_long_search_shows_how_far_it_is_and_can_be_stopped(commit, work, stop):
    commit()
    for number in range(300):
        (work / f"f{number:03}").write_text(f"text of {number}\n" * 150)

    async def main():
        window = Window(work, (80, 24))
        await window.text()
        for key in (*"/of 299", "enter"):
            window.screen.key(key)
        assert re.search(r"esc stop.* \d+/300", plain(window.screen.pane(80, 24).rows[-1]))
        assert "text of 0" in await window.text(stop) and not window.screen.answer.done()
        assert "text of 250" in await window.text(*"/f250", "enter")
        assert "Nothing in the diff" in await window.text(*"/zq", "enter", "N")

    asyncio.run(main())


@pytest.mark.parametrize("words", ["é (x)", "a.b", "café au", "wide", "hidden", "z40"])
def test_a_search_finds_what_is_in_files_that_it_has_not_compared(commit, work, words):
    commit({"z30": "É (X)\n"})
    for number in range(45):
        (work / f"z{number:02}").write_text(f"text of {number}\n" * 150)
    (work / "z31").write_text("A.B\n")
    (work / "z32").write_bytes("un café au lait très chaud\n".encode("latin1"))
    (work / "z33").write_bytes("some wide text\n".encode("utf-16"))
    (work / "z34").write_text("ghp_" + "a1B2c3D4e5F6" * 3)

    async def main():
        window = Window(work, (80, 24))
        await window.text()
        rows = (await window.text("/", *words, "enter")).casefold().split("\n")
        assert any("▌" in row and words in row for row in rows)

    asyncio.run(main())
