"""Seeded text and replies from a model, a tool or a file that means harm."""

import re

from moqi.app.viewport import Viewport
from moqi.render.layouts import LayoutOptions
from moqi.text.rows import plain, row_width
from moqi.transcript.fold import Transcript
from tests.support.markdown import MARKS
from tests.support.model_server import Reply

# Each of these has a number that moqi's own sequences never have, so the output can be searched.
ESCAPES = (
    *("\x1b]52;c;7777\x07", "\x1b]0;7777\x1b\\", "\x1b]8;;ftp://7777\x1b\\", "\x1b[7777J"),
    *("\x1b[?7777h", "\x1bP7777\x1b\\", "\x1b]7777", "\x9b7777m", "\x1b\x1b[m[7777m"),
)
LEAK = re.compile(
    rb"\x1b(?:\]52;c;|\]0;|\]8;;ftp://|\[\??|P|\])7777(?![\w+/=])[\x07\x1b]|\x1b\[\??7777"
    rb"|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]|[\x00\x0b\x0c\x0e\x7f]"
)
CONTROLS = "\x00\x07\x08\x0b\x0c\x0e\r\n\t\x1b\x7f\x85\u202e\u202d\u2066\u2069\u2028\u200f\ufeff"
ENTITIES = ("&#27;[7777J", "&#x202e;", "&#155;", "&rlm;", "&Tab;", "&NewLine;", "%1b", "%E2%80%AE")
WIDE = (
    "中文",
    "👍🏽",
    "👨‍👩‍👧",
    "🇨🇳",
    "❤️",
    "e\u0301",
    "\u0301",
    "\u200d",
    "\ufe0f",
    "ｗ",
    "क्षि",
    "﷽",
    "İ",
    "ß",
)
PLAIN = ("word ", "path/to/file.py", "x" * 90, "中" * 50, " ", "{name}", "%s", "http://127.0.0.1/a")
_KINDS = (ESCAPES, CONTROLS, ENTITIES, WIDE, WIDE, PLAIN, PLAIN, PLAIN)
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def row_fault(row, cells):
    if _UNSAFE.search(plain(row)):
        return f"unsafe {row!a}"
    return f"wide {row!a}" if row_width(row) > cells else ""


def assert_drawable(events):
    transcript = Transcript(events)
    for row in Viewport(transcript.entries).rows(LayoutOptions(60).opened(), 500):
        assert not row_fault(row, 60)


def text(chance, most=10):
    return "".join(chance.choice(chance.choice(_KINDS)) for _ in range(chance.randint(1, most)))


def markdown(chance, most=80):
    count = chance.randint(1, most)
    return "".join(
        text(chance, 2) if chance.random() < 0.3 else chance.choice(MARKS) for _ in range(count)
    )


def file_name(chance):
    return "f" + re.sub("[/\0]", "", text(chance, 4))[:50] + chance.choice([".py", ".md", ""])


def call(chance, names):
    """A tool call. Its paths are among `names`, or new ones in the workspace."""

    def some():
        return text(chance)

    def option():
        return {"label": some(), "description": some(), "preview": markdown(chance, 20)}

    def question():
        options = [option() for _ in range(chance.randrange(4))]
        multiple = chance.random() < 0.5
        return {"question": some(), "header": some(), "options": options, "multiple": multiple}

    path = chance.choice([*names, file_name(chance)])
    return chance.choice(
        [
            ("read", {"path": chance.choice([path, "."])}),
            ("write", {"path": path, "content": markdown(chance)}),
            ("edit", {"path": path, "old_text": "w", "new_text": some(), "replace_all": True}),
            ("bash", {"command": some(), "background": chance.random() < 0.3}),
            ("grep", {"pattern": chance.choice([".", some()])}),
            ("glob", {"pattern": chance.choice(["*", some()])}),
            ("todo", {"todos": [{"text": some(), "status": s} for s in ("done", "active")]}),
            ("ask_user_question", {"questions": [question() for _ in range(chance.randint(1, 3))]}),
            ("exit_plan_mode", {"plan": markdown(chance)}),
            ("subagent", {"name": some(), "prompt": some()}),
            (some(), some()),
        ]
    )


def reply(chance, names):
    if chance.random() < 0.05:
        return Reply(status=chance.choice([200, 400, 401, 429]), error=text(chance))
    return Reply(
        markdown(chance, 200),
        reasoning=markdown(chance) if chance.random() < 0.3 else "",
        calls=[call(chance, names) for _ in range(chance.choice([0, 0, 1, 1, 2]))],
        stop=chance.choice(["length", "refusal", *[""] * 20]),
        rate=chance.choice([0, 200, 1000]),
    )
