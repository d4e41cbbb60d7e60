import random
import sys
from pathlib import Path

import pytest

from moqi.diagnostics.faults import Fault, newly
from moqi.diagnostics.syntax import first_error
from moqi.diagnostics.syntax_python import _compile, _respelled
from tests.support.editing import configure, lay_out, places

ROOT = Path(__file__).parents[2]

NEWER_PYTHON = [
    "type Pair[T] = tuple[T, T]\n",
    "def first[T: (int, str), *Ts, **P](x: T) -> T:\n    return x\n",
    "class Box[\n    T = int,  # a default ]\n](Base):\n    type Inner = T\n",
    'print(f"{row["name"]!r:>{width}} {"\\n".join(f"{x}" for x in xs)}")\n',
    "print(f'{\n    a  # why\n}', f'{a = }', f'{a != b}', rf'\\{a}', f'\\N{DASH}{d['k']}')\n",
    'page = t"<p>{name}</p>" t""\n',
    "try:\n    pass\nexcept ValueError, os.error:\n    pass\n",
    "lazy import json\nlazy from os import path\n",
    "flat = [*row for row in rows]\nmerged = {**d for d in ds}\n",
]
SOUND = [
    *(("a.py", text) for text in NEWER_PYTHON),
    ("a.py", "import re\nre.compile('\\d')\nawait main()\n"),
    ("a.py", "# %%\n%matplotlib inline\n!pip list\n"),
    ("a.py", "{% if cli %}\nimport sys\n{% endif %}\n"),
    ("{{cookiecutter.name}}/a.py", "import {{ cookiecutter.name }}\n"),
    ("a.json", ""),
    ("a.json", "9" * 5000),
    ("a.json", "[" * 50_000 + "]" * 50_000),
    ("a.json", '{"a": 1}\n{"a": 2}\n'),
    ("a.json", '{\n  "a": 1\n}\n\n{\n  "a": 2\n}\n'),
    ("a.json", '{"port": ${PORT}, "n": {{ n }}}'),
    ("tsconfig.build.json", '{ // why\n "paths": {"@/*": ["src/*",], /* "a": 1 */ },\n}'),
    (".vscode/mcp.json", '{"url": "http://x", // note\n}'),
    ("a.jsonl", '{"a": 1}\n\n[2]\n'),
    ("a.toml", "a = {\n  b = 1,\n}\n"),
    ("a.yaml", "a: 1\n---\na: !Ref b\nc: !!python/name:os.getcwd ''\n...\n"),
    ("a.yaml", "base: &b {x: 1}\nc:\n  <<: *b\n  <<: *b\n  x:\t2\n1: a\n'1': b\n"),
    ("a.yaml", '{{- if .Values.on }}\nname: {{ include "x" . }}\n{{- end }}\n'),
    ("a.yml", "{% for x in xs %}\n- {{ x }}\n{% endfor %}\n"),
    ("database.yml", "pool: <%= ENV.fetch('N') { 5 } ? a : b %>\n"),
    ("a.sh", "shopt -s extglob\nrm !(a|b)\n"),
    ("a.sh", "echo unpacking\nexit 0\n)))(((\n"),
    ("a.sh", "#!/usr/bin/env fish\nif true\nend\n"),
    ("notes.txt", "def ("),
]
BROKEN = [
    ("a.py", "x = 1\ndef f(:\n    pass\n", 2, "invalid syntax"),
    ("a.PY", "def f():\n    pass\nreturn 1\n", 3, "outside function"),
    ("a.py", 'x = f"{a +}"\n', 1, "f-string"),
    ("a.py", 'page = "{{ name }}"\nx = (\n', 2, "never closed"),
    ("tool", "#!/usr/bin/env -S python3 -u\nif x\n", 2, "expected ':'"),
    ("package.json", '{\n  "a": 1,\n}\n', 2, "trailing comma"),
    ("package.json", '{\n  // why\n  "a": 1\n}\n', 2, "no comments"),
    ("tsconfig.json", '{\n  // why\n  "a": 1\n  "b": 2\n}\n', 4, "','"),
    ("a.json", '{"a": 1}\n}\n', 2, "Extra data"),
    ("a.jsonl", '{"a": 1}\n{"a": \n', 2, "Expecting value"),
    ("a.toml", "a = 1\na = 2\n", 2, "overwrite"),
    ("a.yaml", "a: 1\n---\nb: [1, 2\nc: 3\n", 4, "flow sequence at line 3"),
    ("a.yaml", "a: 1\nb:\n  a: 1\na: 2\n", 4, "duplicate key `a`"),
    ("a.yaml", "a: *nowhere\n", 1, "undefined alias"),
    ("ci.yml", "on: ${{ github.ref }}\njobs:\n  a: 1\n b: 2\n", 4, "expected"),
    ("a.sh", "if true; then\n  echo\n", 2, "end of file"),
    ("a.sh", "cat <<END\ntext\n  END\n", 3, "here-document"),
    ("run", "#!/bin/sh\necho\nfi\nexit 0\n", 3, "`fi'"),
]


def error(work, name, text, before=None):
    return first_error(str(work / name), text, before, str(work))


@pytest.mark.parametrize(("name", "text"), SOUND, ids=range(len(SOUND)))
def test_what_is_sound_in_its_dialect_raises_no_alarm(work, name, text, recwarn):
    assert error(work, name, text) is None
    assert not recwarn


@pytest.mark.parametrize(("name", "text", "line", "words"), BROKEN, ids=range(len(BROKEN)))
def test_an_error_is_found_on_its_line(work, name, text, line, words):
    fault = error(work, name, text)
    assert fault.line == line and words in fault.message


@pytest.mark.parametrize("text", NEWER_PYTHON)
def test_an_error_after_newer_python_is_still_found(work, text):
    assert error(work, "a.py", text + "if x\n").line == text.count("\n") + 1


def test_newer_python_is_an_error_only_where_the_project_is_known_to_be_older(work):
    text = "lazy from json import *\n"  # which no Python takes yet, so any may run this test
    lay_out(work, {".venv/pyvenv.cfg": "version_info = 3.11.2\n"})
    assert error(work, "src/a.py", text).line == 1
    lay_out(work, {".venv/pyvenv.cfg": "version = 3.99.0\n"})
    assert error(work, "src/a.py", text) is None


def test_a_pyproject_is_held_to_the_toml_that_python_reads(work):
    fault = error(work, "pyproject.toml", "a = {\n  b = 1,\n}\n")
    assert fault is None if sys.version_info >= (3, 15) else fault.line == 1


def test_a_json_file_keeps_the_dialect_that_it_had(work):
    commented = '{"a": 1} // why\n'
    assert error(work, "a.json", '{"a": 2,} // why\n', commented) is None
    assert error(work, "a.json", '{"a" 2} // why\n', commented).column == 6
    assert "Extra data" in error(work, "a.json", "{}\n{}\n", "{}\n").message


def test_respelling_keeps_real_code_sound_and_on_its_lines():
    for path in random.Random(1).sample(sorted(ROOT.glob("moqi/**/*.py")), 60):
        older = _respelled(text := path.read_text())
        assert _compile(older) is None and older.count("\n") == text.count("\n"), path


def test_damaged_text_gives_an_error_within_the_file_or_none(work):
    chance = random.Random(2)
    cases = [case[:2] for case in SOUND + BROKEN if len(case[1]) < 200 and ".sh" not in case[0]]
    for _ in range(1500):
        name, text = chance.choice(cases)
        at = chance.randrange(len(text) + 1)
        text = text[:at] + chance.choice("{}[]()\"'\\\n#*:\té") + text[at + chance.randrange(3) :]
        fault = error(work, name, text)
        assert fault is None or 1 <= fault.line <= text.count("\n") + 1


def test_an_old_error_is_known_when_it_moves_and_a_second_like_it_is_new():
    old, twin = Fault(1, 1, "no x", "E", "print(x)"), Fault(1, 1, "no x", "E", "y = x")
    moved = old._replace(line=9)
    assert newly([twin, moved], [old]) == [twin]
    assert newly([twin], [old]) == newly([moved._replace(message="no z")], [old]) == []


def test_the_model_hears_of_a_break_then_that_it_remains_and_that_it_is_gone(editing, home):
    configure(home, 'diagnostics = "syntax"')
    model = editing()
    assert model.write("a.py", "x = 1\ny = 2\n").text == "Created a.py (2 lines)."
    broken = model.edit("a.py", "x = 1", "x = (1")
    assert broken.text.endswith("\n1 new error:\na.py:1:5: '(' was never closed [syntax]")
    assert model.write("b.py", "z = 1\n").text == "Created b.py (1 line)."
    still = model.edit("a.py", "y = 2", "y = 3")
    assert still.text.endswith("Errors reported earlier: 1 left (a.py:1).") and not still.problems
    mended = model.edit("a.py", "(1", "1")
    assert mended.text.endswith("1 gone, none left.") and mended.problems.gone == 1


def test_what_was_broken_before_is_not_blamed_on_the_edit(editing, work, home):
    configure(home, 'diagnostics = "syntax"\ntools.apply_patch = true')
    lay_out(work, {"old.py": "x = 1\nprint 'a'\n"})
    model = editing()
    assert not model.patch("*** Update File: old.py\n@@\n-x = 1\n+print 'b'").problems
    moved = "*** Update File: old.py\n*** Move to: new.py\n*** Add File: a.toml\n+a = \n"
    assert places(model.patch(moved + "*** Add File: a.sh\n+fi")) == ["a.toml:1", "a.sh:1"]


def test_line_endings_a_mark_and_size_make_no_difference(editing, work, home):
    configure(home, 'diagnostics = "syntax"')
    (work / "a.sh").write_bytes(b"\xef\xbb\xbfif true; then\r\n  echo a\r\nfi\r\n")
    (work / "big.py").write_text("x = 1\n" * 20_000 + "y = 2\n")
    model = editing()
    assert not model.edit("a.sh", "echo a", "echo b").problems
    assert places(model.edit("a.sh", "echo b", "done")) == ["a.sh:2"]
    assert places(model.edit("big.py", "y = 2", "y = = 2")) == ["big.py:20001"]


def test_it_can_be_turned_off(editing, home):
    configure(home, 'diagnostics = "off"')
    assert editing().write("a.json", "{").text == "Created a.json (1 line)."
