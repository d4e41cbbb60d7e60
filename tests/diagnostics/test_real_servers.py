"""The same story with each real server, in the real sandbox."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.editing import configure, lay_out, lsp_table, places
from tests.support.programs import CACHE, need, unavailable
from tests.support.sandbox import need_sandbox

PYTHON = {
    "lib.py": "def area(side: int) -> int:\n    return side * side\n",
    "use.py": "from lib import area\n\nprint(area(2))\nprint(already_missing)\n",
    "pyproject.toml": "[project]\nname = 'demo'\n",
}
TYPESCRIPT = {
    "lib.ts": "export function area(side: number) {\n  return side * side\n}\n",
    "use.ts": "import { area } from './lib'\n\nconsole.log(area(2))\nconsole.log(alreadyMissing)\n",
    "tsconfig.json": '{"compilerOptions": {"strict": true, "noEmit": true}}',
}
SERVERS = ["ty", "basedpyright", "tsc", "tsserver", "typescript-language-server"]


def node_modules(version):
    folder = CACHE / "programs" / f"typescript-{version}" / "node_modules"
    return folder if folder.is_dir() else unavailable(f"TypeScript {version} is not in {folder}")


@pytest.fixture(params=SERVERS)
def project(request, work, home):
    """The extension of a small project that one server serves."""
    need_sandbox(work)
    name, settings = request.param, ""
    is_python = name in SERVERS[:2]
    lay_out(work, PYTHON if is_python else TYPESCRIPT)
    if name == "ty":  # found in the project's environment
        lay_out(
            work, {".venv/pyvenv.cfg": f"home = {Path(os.path.realpath(need('python3'))).parent}"}
        )
        (work / ".venv/lib/python3.11/site-packages").mkdir(parents=True)
        (work / ".venv/bin").mkdir()
        shutil.copy(need("ty"), work / ".venv/bin")
    elif name == "basedpyright":
        settings = lsp_table("python", need("basedpyright-langserver"), "--stdio")
    else:
        need("node")
        (work / "node_modules").symlink_to(node_modules(7 if name == "tsc" else 5))
        if name == "typescript-language-server":
            settings = lsp_table("typescript", name, "--stdio")
    configure(home, "tools.apply_patch = true\n" * ("patch" in request.node.name) + settings)
    return name, "py" if is_python else "ts"


def test_new_errors_are_told_here_and_in_other_files_whatever_else_changed(project, editing, work):
    (name, suffix), model = project, editing()
    lib, use = f"lib.{suffix}", f"use.{suffix}"
    assert not model.edit(use, "area(2)", "area(3)").problems

    typo = model.edit(lib, "side * side", "side * sied")
    assert places(typo) == [f"{lib}:2"] and "sied" in typo.text
    assert typo.problems.new[0].source.startswith(name)
    assert model.edit(lib, "sied", "side").problems.gone == 1

    renamed = model.edit(lib, "area(", "square(")
    assert places(renamed) == [f"{use}:1"]
    model.call("bash", command=f"perl -pi -e s/square/area/ {lib}")
    assert model.edit(use, "area(3)", "area(4)").text.endswith("1 gone, none left.")

    # A command makes a file that no edit has touched, and then changes it.
    model.call("bash", command=f"sed s/area/first/ {lib} > made.{suffix}")
    line = "from made import {0}\nprint({0})\n"
    line = line if suffix == "py" else "import {{ {0} }} from './made'\nconsole.log({0})\n"
    assert not model.write(f"one.{suffix}", line.format("first")).problems
    model.call("bash", command=f"perl -pi -e s/first/second/ made.{suffix}")
    assert not model.write(f"two.{suffix}", line.format("second")).problems
    assert places(model.write(f"three.{suffix}", line.format("first")))[0] == f"three.{suffix}:1"


def test_a_patch_that_moves_a_file_hears_of_its_importers_but_not_its_old_errors(project, editing):
    (_, suffix), model = project, editing()
    assert not model.patch(f"*** Update File: use.{suffix}\n*** Move to: main.{suffix}").problems
    moved = model.patch(f"*** Update File: lib.{suffix}\n*** Move to: shapes.{suffix}")
    assert places(moved) == [f"main.{suffix}:1"]


def test_after_an_undo_the_same_mistake_is_new_again(editing, work, home):
    need_sandbox(work)
    lay_out(work, PYTHON)
    configure(home, lsp_table("python", need("ty"), "server"))
    model = editing()
    for old, new, place in [("area(", "square(", "use.py:1"), ("side * side", "(", "lib.py:2")] * 2:
        assert places(model.edit("lib.py", old, new)) == [place]
        model.undo()
    assert not places(model.write("other.py", "from lib import area\n\narea(1)\n"))


def test_ruff_reports_errors_but_not_style_and_repeats_no_other_server(editing, work, home):
    need_sandbox(work)
    lay_out(work, PYTHON)
    ruff = lsp_table("ruff", need("ruff"), "server")
    configure(home, ruff + "[lsp.python]\nenabled = false\n")
    model = editing()
    (problem,) = model.write("a.py", "import os\nprint('😀', nope)\n").problems.new
    assert (problem.line, problem.column) == (2, 12) and problem.source.startswith("ruff")
    configure(home, ruff + lsp_table("python", need("ty"), "server"))
    assert places(model.write("b.py", "print(nope)\n")) == ["b.py:1"]


def test_a_slip_of_syntax_brings_no_cascade_and_hides_no_error(editing, work, home):
    need_sandbox(work)
    lay_out(work, PYTHON)
    configure(home, lsp_table("python", need("ty"), "server"))
    model = editing()
    slip = model.edit("use.py", "area(2))", "area('2')")
    assert [each.source for each in slip.problems.new] == ["syntax"]
    mended = model.edit("use.py", "area('2')", "area('2'))")
    assert places(mended) == ["use.py:3"] and mended.problems.gone == 1
