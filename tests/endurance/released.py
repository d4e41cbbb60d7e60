"""A home folder that an earlier release wrote, with its workspace: how to record one, and how to
put it back.

    python -m tests.endurance.released PATH/TO/THAT/moqi tests/endurance/homes/VERSION
"""

import contextlib
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

from PIL import Image

from tests.support.model_server import ModelServer, Reply
from tests.support.terminal import Terminal

HOMES = Path(__file__).parent / "homes"
# A copy gets a path of the same length, so that no offset or binary cache is spoilt.
RECORDED_IN = "/tmp/moqi-released-00000000"
KEY = "dummy-key-of-the-office"
PASTE = "\n".join(f"pasted line {number}" for number in range(40))
FILES = {"a.txt": "first\n", "win.txt": "one\r\ntwo\r\n"}
PROJECT_SETTINGS = '[permissions]\nallow = ["mkdir"]\n'
SETTINGS = """# my settings
model = "office/test-model"
vim = false

[providers.office]
base_url = "{url}"
models.test-model = {{ context = 200000, images = true }}
models.other-model = {{ context = 100000, images = true }}

[keys]
plan = "ctrl+k"
kill_line = []
"""


def _names_for(folder):
    """What that release made of a folder's path, to name its files."""
    name = os.fsencode(folder)
    short = f"{zlib.crc32(name):08x}{zlib.crc32(name[::-1]):08x}"
    return hashlib.sha256(name).hexdigest(), short


@contextlib.contextmanager
def restored(version, url):
    """Gives a folder with `home` and `work` in it, whose provider is at `url`."""
    parent = os.path.realpath("/tmp")
    prefix = "moqi-".ljust(len(RECORDED_IN) - len(parent) - 9, "x")
    with tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as root:
        old_url = re.search(r"http://[^\"]+", (HOMES / version / "home/config.toml").read_text())
        swaps = [*zip(_names_for(f"{RECORDED_IN}/work"), _names_for(f"{root}/work"), strict=True)]
        swaps += [(RECORDED_IN, root), (old_url[0], url)]
        for source in sorted((HOMES / version).rglob("*")):
            name = os.fsencode(source.relative_to(HOMES / version))
            data = source.read_bytes() if source.is_file() else b""
            for old, new in swaps:
                name, data = (each.replace(old.encode(), new.encode()) for each in (name, data))
            target = Path(root, os.fsdecode(name))
            if source.is_dir():
                target.mkdir(0o700)
            else:
                target.touch(0o600 if name.startswith(b"home/") else 0o644)
                target.write_bytes(data)
        yield Path(root)


def _use(screen, server):
    def turn(prompt, *replies, approvals=""):
        server.script(*replies)
        screen.say(prompt)
        for key in approvals:
            screen.wait_for("esc deny")
            screen.pause(1)
            screen.press(key)
            screen.pause(1)
        screen.wait_for(replies[-1], "/ commands")

    def command(text, shown=None):
        screen.say(text)
        screen.wait_for(shown or "/ commands")
        screen.pause(1)

    def calls(*each):
        return Reply("On it.", "A thought.", list(each), usage={"input": 900, "output": 40})

    def edit(path, old, new):
        return "edit", {"path": path, "old_text": old, "new_text": new}

    screen.wait_for("Trust this project's", "esc decide later")
    screen.pause(1)
    screen.press("2")
    screen.wait_for("Trusted .moqi/config.toml.")
    command("/theme nord")
    command("/thinking")
    command("/model office/other-model", "other-model")

    todos = ("todo", {"todos": [{"text": "water the plants", "status": "active"}]})
    looks = calls(("read", {"path": "a.txt"}), ("grep", {"pattern": "two"}), todos)
    turn("look at @dot.png and 看看", looks, "It is a red dot.")
    turn("edit it", calls(edit("a.txt", "first", "second")), "Edited once.", approvals="1")
    touch = calls(("bash", {"command": "touch by-command"}))
    turn("touch a file", touch, "Touched.", approvals="3")
    new = ("write", {"path": "sub/new.txt", "content": "new\n"})
    more = calls(edit("a.txt", "second", "third"), edit("win.txt", "two", "2"), new)
    turn("edit more", more, "Edited twice.", approvals="2")
    command("/rename the editing session")
    command("/fork", "↳")
    turn("only in the fork", "Forked reply.")
    command("/rename the forked session")

    screen.press("ctrl+n")
    screen.pause(1)
    hire = calls(("subagent", {"name": "aide", "prompt": "the aide's task"}))
    turn("hire an aide", hire, "The aide's report.", "Hired.")
    turn(PASTE, "Read the paste.")
    server.script("The gist of it all.")
    command("/compact", "compacted")
    turn("after the summary", "Went on.")
    command("/rename the compacted session")
    screen.send("unsent ")
    screen.paste(PASTE)
    screen.send(" draft")
    screen.wait_for("40 lines] draft")


def record(program, into):
    root = Path(RECORDED_IN)
    home, work = root / "home", root / "work"
    for folder in (root, home, work, work / ".moqi", home / "prompts"):
        folder.mkdir(0o700)
    try:
        for name, text in FILES.items():
            (work / name).write_bytes(text.encode())
        Image.new("RGB", (8, 8), "red").save(work / "dot.png")
        (work / ".moqi/config.toml").write_text(PROJECT_SETTINGS)
        (home / "prompts/greet.md").write_text("Greet $1 warmly.")
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(PATH=path, HOME=str(root), MOQI_HOME=str(home), LANG="C.UTF-8")
        with ModelServer() as server:
            server.key = KEY
            (home / "config.toml").write_text(SETTINGS.format(url=server.url))
            code = f"from moqi.providers.keys import save_key; save_key('office', {KEY!r})"
            subprocess.run([Path(program).with_name("python"), "-c", code], cwd=work, check=True)
            screen = Terminal([program], work, size=(120, 40))
            with contextlib.closing(screen):
                _use(screen.ready(), server)
                assert screen.quit() == 0 and not server.rejections
        large = shutil.ignore_patterns("i18n-*", "presets")  # the release's own files, parsed
        shutil.copytree(root, into, ignore=large)
    finally:
        shutil.rmtree(root)


if __name__ == "__main__":
    record(*sys.argv[1:])
