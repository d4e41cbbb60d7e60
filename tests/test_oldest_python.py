"""What the first releases of Python 3.11 get wrong. Debian 12 has 3.11.2."""

import re
from pathlib import Path

import moqi

POSSESSIVE_GROUP = re.compile(r"(?<![(\\])\)(?:[*+?]|\{+[\d,]+\}+)\+")


def test_no_pattern_repeats_a_group_possessively():
    """Before 3.11.5, `(?:ab)*+` keeps the half of a repeat that failed. Write `(?>(?:ab)*)`."""
    found = [
        f"{path}:{number}"
        for path in Path(moqi.__file__).parent.rglob("*.py")
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if POSSESSIVE_GROUP.search(line)
    ]
    assert found == []
