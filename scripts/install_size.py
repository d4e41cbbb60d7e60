"""Measures the default install, in all and by package.

    python scripts/install_size.py [FOLDER, WHEEL OR GIT URL]

pip installs the last commit, or what is named, into a new environment. The count is `du`'s: the
room taken on disk, with bytecode, and without Python and pip.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def megabytes(paths: Iterable[Path]) -> float:
    return sum(path.lstat().st_blocks for path in paths) * 512 / 2**20


def main(source: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        venv = Path(folder, "venv")
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
        pip = [sys.executable, "-m", "pip", "--python", str(venv / "bin/python")]
        subprocess.run([*pip, "install", "--quiet", "--compile", source], check=True)
        site = next(venv.glob("lib/*/site-packages"))
        sizes = {
            package.name: megabytes(Path(file.locate()) for file in package.files or ())
            for package in metadata.distributions(path=[str(site)])
        }
        print("| Package | MB |\n|---|--:|")
        for name in sorted(sizes, key=sizes.__getitem__, reverse=True):
            print(f"| {name} | {sizes[name]:.1f} |")
        print(f"| All, with the folders | {megabytes(venv.rglob('*')):.1f} |")


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else f"git+{ROOT.as_uri()}")
