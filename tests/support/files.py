"""Makes files and links, with the folders above them."""

import os
import sys

# For a file's name: a byte that is not UTF-8, except on macOS, whose file system refuses those.
ODD_LETTER = "ß" if sys.platform == "darwin" else os.fsdecode(b"\xff")


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
