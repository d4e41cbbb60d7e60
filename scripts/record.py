"""Records the real app in xterm, on a virtual X server, as the README's GIF. A scripted model
mends a small project, and its commands really run.

    python -m scripts.record [docs/demo.gif] [--theme NAME] [--light] [--lang zh]

It needs Xvfb, xterm, xdotool, git, bubblewrap, and the DejaVu and Noto CJK fonts.
"""

import argparse
import contextlib
import itertools
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from PIL import Image, ImageGrab

from moqi.config.theme import DEFAULT, load_theme
from tests.support.model_server import ModelServer, Reply

FILES = {
    "cart.py": """\
from tax import rate


def total(items, country):
    net = sum(item.price for item in items)
    return round(net * (1 + rate(country)), 2)
""",
    "tax.py": 'def rate(country):\n    return {"DE": 0.19}[country]\n',
    "test_cart.py": """\
from collections import namedtuple

from cart import total

Item = namedtuple("Item", "price count")


def test_one():
    assert total([Item(2.5, 1)], "DE") == 2.97


def test_several():
    paid = total([Item(2.5, 4)], "DE")
    assert paid == 11.9
""",
    ".gitignore": "__pycache__\n.pytest_cache\n",
}
PROMPT = "Orders with several of one item are undercharged. Fix it."
EDIT = {"path": "cart.py", "old_text": "item.price", "new_text": "item.price * item.count"}
ANSWER = """\
`total` added each price once, whatever the count. Both tests pass now.

| Order | Before | Now |
|---|--:|--:|
| 4 × 2.50, with tax | 2.97 | **11.90** |
"""
STEPS: list[tuple[str, list[tuple[str, dict[str, str]]]]] = [
    (
        "",
        [
            *(("read", {"path": name}) for name in ("cart.py", "tax.py", "test_cart.py")),
            ("grep", {"pattern": "count"}),
        ],
    ),
    ("", [("bash", {"command": "pytest -q | tail -2"})]),
    ("", [("edit", EDIT)]),
    ("", [("bash", {"command": "pytest -q | tail -1"})]),
    (ANSWER, []),
]
SETTINGS = """\
model = "demo/demo-model"
[providers.demo]
base_url = "{url}"
context = 128000
price = {{ input = 0.5, output = 2 }}
"""
COMMIT = "git init -qb main; git add .; git -c user.name=a -c user.email=a@b commit -qm start"
FRAME_SECONDS = 0.1


@contextlib.contextmanager
def running(*argv: str, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(argv, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


class Recording:
    """Films the xterm of `env`'s display while it types at it."""

    def __init__(self, env: dict[str, str]) -> None:
        self._env = env
        self._frames: list[tuple[float, Image.Image]] = []
        find = "xdotool mousemove 5 5 search --sync --onlyvisible --class xterm getwindowgeometry"
        size = re.search(rb"(\d+)x(\d+)", subprocess.check_output(find.split(), env=env))
        assert size
        self._box = (0, 0, int(size[1]), int(size[2]))

    def until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + 60
        while not condition():
            if (now := time.monotonic()) > deadline:
                raise TimeoutError("the app did not get as far as the script")
            self._frames.append((now, ImageGrab.grab(self._box, xdisplay=self._env["DISPLAY"])))
            time.sleep(max(0, now + FRAME_SECONDS - time.monotonic()))

    def hold(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def type(self, text: str) -> None:
        with running("xdotool", "type", "--delay", "60", text, env=self._env) as typing:
            self.until(lambda: typing.poll() is not None)

    def save(self, path: str) -> None:
        """All frames share one palette, so that each is stored as what it changed."""
        times, frames = zip(*self._frames, strict=True)
        samples, (width, height) = frames[::10], frames[0].size
        sheet = Image.new("RGB", (width, height * len(samples)))
        for index, frame in enumerate(samples):
            sheet.paste(frame, (0, height * index))
        palette = sheet.quantize(128, Image.Quantize.MAXCOVERAGE)
        first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in frames)
        lengths = [round(1000 * (end - start)) for start, end in itertools.pairwise(times)]
        first.save(path, save_all=True, append_images=rest, duration=[*lengths, 100], loop=0)


def perform(recording: Recording, server: ModelServer) -> None:
    """Ask, let it work on its own, review, and undo. Each hold is time for a viewer to read."""
    recording.hold(0.5)
    recording.type(f"{PROMPT}\r")
    recording.until(lambda: len(server.requests) == 2)
    recording.hold(3.5)
    recording.type("6")
    recording.until(lambda: len(server.requests) == len(STEPS))
    recording.hold(4)
    for keys, seconds in (("/diff\r", 3), ("q", 0.5), ("/undo\r", 2.5), ("\r", 3)):
        recording.type(keys)
        recording.hold(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gif", nargs="?", default="docs/demo.gif")
    parser.add_argument("--theme", default=DEFAULT)
    parser.add_argument("--light", action="store_true")
    parser.add_argument("--lang", default="en")
    args = parser.parse_args()
    paper = load_theme(args.theme)["light" if args.light else "dark"]["background"].foreground
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        env = {"PATH": path, "HOME": str(home), "MOQI_HOME": str(home / "moqi"), "LANG": "C.UTF-8"}
        (work := home / "shop").mkdir()
        for name, text in FILES.items():
            (work / name).write_text(text)
        subprocess.run(["sh", "-ec", COMMIT], cwd=work, env=env, check=True)

        server = stack.enter_context(ModelServer())
        server.title = Reply("Fix undercharged orders")
        usage = {"input": 4200, "output": 90, "cache_read": 3600}
        server.script(*(Reply(text, calls=calls, usage=usage, rate=12) for text, calls in STEPS))
        (home / "moqi").mkdir()
        (home / "moqi/config.toml").write_text(SETTINGS.format(url=server.url))

        screen = "-displayfd 1 -screen 0 1600x1200x24".split()
        x = stack.enter_context(running("Xvfb", *screen, stdout=subprocess.PIPE))
        assert x.stdout
        env |= {"DISPLAY": f":{int(x.stdout.readline())}"}
        xterm = ["xterm", "-geometry", "88x30+0+0", "-b", "14", "-bw", "0", "-fs", "11"]
        xterm += ["-fa", "DejaVu Sans Mono", "-fd", "Noto Sans Mono CJK SC"]
        xterm += ["-bg", paper, "-fg", "#3c3a48" if args.light else "#dedce8"]
        moqi = [sys.executable, "-m", "moqi", "--theme", args.theme, "--lang", args.lang]
        stack.enter_context(running(*xterm, "-e", *moqi, env=env, cwd=work))

        recording = Recording(env)
        time.sleep(2)  # the window is still empty
        perform(recording, server)
    recording.save(args.gif)


if __name__ == "__main__":
    main()
