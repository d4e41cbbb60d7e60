"""Makes up editing scripts, and plays them in real Vim and in moqi's editor.

A script is a text and a list of commands. Each command is a string of keys, with control
characters for the named ones. The outcome is the text with a bar before the cursor.
"""

import json
import random
import subprocess

from moqi.editor.editor import Editor
from moqi.editor.vim.macros import key_of
from tests.support.programs import need

ESC, REDO = "\x1b", "\x12"

PROSE = [
    "the cat sat on the mat. The end",
    "def total(items, tax=0.25): return sum(items)",
    "  if name == \"cat\" or 'dog' in pets[0]:",
    "    count = -3 + 0x1f  # 009 cats",
    "先看日志，再改 config 文件。看日志",
    "ひらがな カタカナ漢字 cafe\u0301 😀 cat",
    "config = {",
    "  size: (4, [5, 6]),",
    "}",
    "trailing space ",
    "   ",
    "",
    "x",
]

# Everything is reset between scripts, the last change and the last search included.
PRELUDE = f'"ayw"byyqqlq@qyl/a\rgg0famambix{ESC}x'
PLAYER = r"""
set encoding=utf-8 shiftwidth=4 tabstop=4 expandtab nojoinspaces nrformats=bin,hex belloff=all
set backspace=2 nomore shortmess+=s report=999
let outcomes = []
for [text, commands] in json_decode(readfile('scripts.json')[0])
  bwipeout!
  for name in split('0123456789-abcq', '\zs') | call setreg(name, []) | endfor
  let [levels, &undolevels] = [&undolevels, -1]
  call setline(1, split(text, '\n', 1))
  let &undolevels = levels
  for keys in commands
    try | call feedkeys(keys, 'ntx') | catch | endtry
    let &undolevels = &undolevels
  endfor
  let offset = line2byte('.') + col('.') - 2
  let whole = join(getline(1, '$'), "\n")
  call add(outcomes, strpart(whole, 0, offset) . '|' . strpart(whole, offset))
endfor
call writefile([json_encode(outcomes)], 'outcomes.json')
quitall!
"""


def in_vim(scripts, folder):
    (folder / "scripts.json").write_text(json.dumps(scripts, ensure_ascii=False))
    (folder / "play.vim").write_text(PLAYER)
    argv = [need("vim"), "--clean", "-u", "NONE", "-Nn", "--not-a-term", "-S", "play.vim"]
    subprocess.run(argv, cwd=folder, check=True, stdout=subprocess.DEVNULL, stdin=subprocess.PIPE)
    return json.loads((folder / "outcomes.json").read_text())


def normal(text, **options):
    """An editor in NORMAL at the start of `text`, with nothing to undo."""
    editor = Editor(vim=True, **options)
    editor.buffer.text = text
    editor.key("esc")
    return editor


def press(editor, keys):
    for key in keys:
        editor.key(key_of(key))
    return editor.text[: editor.cursor] + "|" + editor.text[editor.cursor :]


def in_moqi(text, commands):
    return press(normal(text), "".join(commands))


class Maker:
    """Each public method makes a few commands that exercise one topic."""

    def __init__(self, seed):
        self._random = random.Random(seed)

    def script(self, topic):
        lines = ["a start", *self._random.choices(PROSE, k=self._random.randint(2, 6)), "finish"]
        where = f"{self._random.randint(1, len(lines))}G{self._random.randint(1, 24)}|"
        return "\n".join(lines), [PRELUDE, where, *getattr(self, topic)()]

    def _one(self, choices):
        return self._random.choice(choices.split(" ") if isinstance(choices, str) else choices)

    def _some(self, *makers):
        return [self._one(makers)() for _ in range(self._random.randint(1, 4))]

    def _count(self):
        return self._one(["", "", "", "2", "3"])

    def _move(self):
        counted = "h j k l w W b B e E ge gE fa ta Ft Tt f， ; , { } + - _ $ g_"
        return self._one([self._count() + self._one(counted)] * 4 + ["0", "^", "%", "gg", "G"])

    def _object(self):
        return self._one("i a") + self._one("w w W \" ' ( [ { p")

    def _edit(self):
        plain = "x X dd D J gJ ~ r. >> << p P \x01 \x18 dw de dj g~w g~~"
        typing = self._one("i a I A o O R s cw cc") + self._one(["ok", "好", "a b", "x\ry"]) + ESC
        return self._count() + self._one([self._one(plain), self._one(plain), typing])

    def editing(self):
        def operator():
            target = self._one([self._move(), self._count() + self._object()])
            return self._one("d d y > <") + target

        return self._some(self._move, self._edit, operator, lambda: self._count() + ".")

    def selecting(self):
        def select():
            reach = [self._one([self._move(), self._move(), "o"]) for _ in range(2)]
            reach = self._one([reach, [self._object()], ["iw", self._one("iw aw")]])
            use = self._one(f"d y > < ~ u U J gJ p P rx D Y cok{ESC} Sok{ESC} {ESC}")
            return [self._one("v v V"), *reach, use]

        # Vim leaves VISUAL between two calls of feedkeys, so a selection is one command.
        return ["".join(select()), self._move(), self._one([".", "p", "l"])]

    def registers(self):
        def fill():
            name = self._one(["", "", '"a', '"b', '"A', '"B', '"_', '"3'])
            return name + self._one(f"yy dd yw dw x D y$ yj d% cwok{ESC} viwd Vy")

        def put():
            name = self._one(["", "", '"a', '"b', '"0', '"1', '"2', '"-', '"_'])
            return name + self._count() + self._one("p P")

        return [*self._some(fill, fill, self._move), put(), *self._some(put, fill, lambda: ".")]

    def marks(self):
        def use():
            return self._one(["", "", "d", "y"]) + self._one("' `") + self._one("a a b")

        marking = ["ma", self._move(), self._move(), "mb", self._move()]
        back = [self._one("G gg 2G"), "l", self._one("`` ''")]
        return [*marking, *self._some(self._move, self._edit), *self._one([[use()], [use()], back])]

    def macros(self):
        body = "".join(self._some(self._move, self._edit, self._edit))
        return [f"qq{body}q", self._move(), self._count() + "@q", self._one(["@@", ".", "l"])]

    def searching(self):
        patterns = r"cat the at 日志 \<cat\> ^\s\+\a s$ [0-9]\+ t.e c\(at\|on\) \cTHE a\{2} ( none"

        def find():
            typed = self._one("/ ?") + self._one(patterns) + "\r"
            how = self._one([typed, typed, self._one("n N * # g*")])
            return self._one(["", "", "", "d", "y"]) + self._count() + how

        return self._some(find, find, find, self._move, lambda: self._one("n N ."))

    def undoing(self):
        def change():  # Vim also counts an edit that changes nothing, so these all do
            typing = self._one("i a I A o O s C R") + "ok" + ESC
            return self._count() + self._one([typing, self._one("p P dd yyp")])

        changes = [change(), self._move(), change(), *self._some(change, self._move)]
        return [*changes, self._one("u 2u"), *self._one([[], [REDO], [REDO, "u"]])]


TOPICS = [name for name in vars(Maker) if not name.startswith("_") and name != "script"]
