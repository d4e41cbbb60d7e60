"""The pages of the manual, and the examples in them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FENCE = re.compile(r"(?ms)^```(\w*)\n(.*?)^```")


def prose(page):
    return FENCE.sub("", page.read_text())


def examples(page, language):
    return [text for kind, text in FENCE.findall((ROOT / page).read_text()) if kind == language]
