"""Whatever is done to a workspace, the differences that scans report add up to it."""

import contextlib
import os
import random
import shutil
import stat

import pytest

from moqi.store import tree as module
from moqi.store.manifest import Manifest, read_manifest
from moqi.store.tree import Tree
from moqi.store.versions import look, version_of
from tests.support.files import ODD_LETTER

NAMES = ("a", "b", "c d", f"{ODD_LETTER}\n")


def on_disk(root):
    paths = [
        os.path.join(folder, name)
        for folder, folders, files in os.walk(root)
        for name in folders + files
    ]
    return {path: (look(path)[0], stat.S_IMODE(os.lstat(path).st_mode)) for path in paths}


def meddle(root, chance):
    def somewhere():
        return os.path.join(root, *chance.choices(NAMES, k=chance.choice((1, 1, 2, 2, 3))))

    def write(path, mode):
        with open(path, mode) as file:
            file.write(chance.choice("xyz"))

    def write_unnoticed(path):
        was = os.stat(path)
        write(path, "r+")
        os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))

    steps = [
        lambda path: write(path, "w"),
        lambda path: write(path, "a"),
        write_unnoticed,
        os.makedirs,
        os.unlink,
        shutil.rmtree,
        lambda path: (shutil.rmtree(path), os.mkdir(path)),
        lambda path: os.rename(path, somewhere()),
        lambda path: os.symlink(f"/nowhere/{chance.random()}", path),
        lambda path: os.chmod(path, chance.choice((0o700, 0o755))),
    ]
    with contextlib.suppress(OSError):
        chance.choice(steps)(somewhere())


@pytest.mark.parametrize("few", [-1, 1000], ids=["told by the kernel", "walked"])
@pytest.mark.parametrize("seed", range(4))
def test_scans_keep_up_with_any_change(work, monkeypatch, few, seed):
    monkeypatch.setattr(module, "FEW", few)
    chance, known = random.Random(seed), {}
    tree = Tree(str(work), (), lambda contents: list(map(version_of, contents)))
    manifest = Manifest(work.parent / "manifest")
    with contextlib.closing(tree), contextlib.closing(manifest):
        tree.begin({})
        for _ in range(150):
            for _ in range(chance.randrange(12)):
                meddle(work, chance)
            for path, *states in tree.scan():
                before, after = (s and (s.version, stat.S_IMODE(s.mode)) for s in states)
                assert known.pop(path, None) == before
                known |= {path: after} if after else {}
            assert known == on_disk(work)
            manifest.update(tree)
    stored = read_manifest(work.parent / "manifest")
    assert {f"{folder}/{name}" for folder in stored for name in stored[folder]} == set(known)


def test_a_write_under_another_name_of_a_file_is_seen(work, monkeypatch):
    monkeypatch.setattr(module, "FEW", -1)
    (work / "a").write_text("one")
    tree = Tree(str(work), (), lambda contents: list(map(version_of, contents)))
    with contextlib.closing(tree):
        tree.begin({}), tree.scan(), tree.scan()
        os.link(work / "a", work / "b")
        for text in ("two", "three"):
            (work / "b").write_text(text)
            assert {each.path for each in tree.scan()} == {f"{work}/a", f"{work}/b"}
