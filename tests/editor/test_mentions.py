import os

import pytest

from moqi.editor import mentions
from moqi.editor.mentions import being_typed, find_mentions, gather, spelled
from moqi.editor.paths import PathList, with_folders
from moqi.errors import MoqiError


@pytest.fixture
def cwd(work):
    (work / "src").mkdir()
    for name in ["a.py", "a", "src/b.py", "my file.txt", "说明.md", 'q"\\ x']:
        (work / name).write_text("".join(f"line {n}\n" for n in range(1, 51)))
    return str(work)


@pytest.mark.parametrize(
    ("prompt", "names"),
    [
        ("see @a.py, then (@src/b.py).", ["a.py", "src/b.py"]),
        ("is it in @a.py?", ["a.py"]),
        ("看看@a.py这个文件和@说明.md。", ["a.py", "说明.md"]),
        ('@"my file.txt":2-3 @a.py:7', ["my file.txt:2-3", "a.py:7-7"]),
        ("@a.py @a.py", ["a.py"]),
        ("@src/ and @src", ["src/", "src"]),
        (spelled('q"\\ x'), ['q"\\ x']),
        ("me@a.py @a.pyc @abc @src/gone.py @property `@a.py` @ @. @/ @\0", []),
    ],
)
def test_what_counts_as_a_mention(cwd, prompt, names):
    assert [each.name for each in gather(prompt, cwd).attachments] == names


def test_the_mention_being_typed():
    assert being_typed("see @sr more", 7) == (4, "sr")
    assert being_typed(spelled("my dir/", finished=False), 9) == (0, "my dir/")
    assert [being_typed(text, len(text)) for text in ("me@ho", "@a ", '@"a b"')] == [None] * 3


def test_a_range_is_those_lines_and_may_run_past_the_end(cwd):
    texts = [each.text for each in gather("@a.py:10-11 @a.py:50-99", cwd).attachments]
    assert texts == ["line 10\nline 11", "line 50"]


@pytest.mark.parametrize("lines", ["0", "51", "9-3"])
def test_a_range_outside_the_file_is_refused(cwd, lines):
    with pytest.raises(MoqiError, match="has 50 lines"):
        gather(f"@a.py:{lines}", cwd)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_people_save_them(work, encoding):
    (work / "w.txt").write_bytes("一\r\n二\r\n".encode(encoding))
    assert gather("@w.txt", str(work)).attachments[0].text == "一\n二"


def test_large_files_are_cut_to_the_stated_sizes_and_both_sides_are_told(work):
    for name in "abcd":
        (work / name).write_text(("x" * 99 + "\n") * 5000)
    found = gather("@a @b @c @d", str(work))
    assert found.attachments[0].text.endswith("line 1000 of 5000. Read the file for the rest.]")
    assert sum(len(each.text) for each in found.attachments) < mentions.TOTAL_CHARACTERS + 200
    assert len(found.warnings) == 4


def test_what_is_not_text_is_named_but_not_sent(work, monkeypatch):
    monkeypatch.setattr(mentions, "LARGEST_TEXT", 1000)
    (work / "blob").write_bytes(bytes(range(256)))
    (work / "huge").write_text("x" * 2000)
    found = gather("@blob @huge", str(work))
    assert all(each.text.startswith("[Not attached") for each in found.attachments)
    assert len(found.warnings) == 2


def test_a_pipe_and_a_broken_image_are_refused(work):
    os.mkfifo(work / "pipe")
    (work / "x.png").write_text("no")
    for prompt, error in [("@pipe", "not an ordinary file"), ("@x.png", "as an image")]:
        with pytest.raises(MoqiError, match=error):
            gather(prompt, str(work))


def test_a_folder_brings_its_entries_and_a_tilde_is_home(cwd, home):
    (home.parent / "rc").write_text("mine")
    texts = [each.text for each in gather("@src/ @~/rc", cwd).attachments]
    assert texts[0].endswith("\nb.py") and texts[1] == "mine"


def test_a_long_run_of_at_signs_names_nothing(cwd):
    assert not list(find_mentions("(@" * 3000, cwd))


def test_paths_rank_by_the_files_own_name_and_then_by_depth():
    files = ["a/b/c/main.py", "docs/domain.md", "main.py", "maintain/x.py", "src/main.py", ".env"]
    paths = PathList(with_folders([*files, "bad\nname", "bad\udcff"]))
    assert paths.best("main.py")[:3] == ["main.py", "src/main.py", "a/b/c/main.py"]
    assert paths.best("MAIN")[0] == "main.py"
    assert paths.best("")[:6] == ["a/", "docs/", "maintain/", "src/", "main.py", ".env"]
    assert paths.best("bad") == []
    assert paths.best("srcmain")[0] == "src/main.py"


def test_a_full_folder_of_the_same_name_does_not_crowd_a_file_out():
    paths = PathList(with_folders([*(f"core/{n}.c" for n in range(999)), "a/b/core.py"]))
    assert paths.best("core")[:2] == ["core/", "a/b/core.py"]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_lines_are_numbered_whatever_ends_them(work, ending):
    (work / "ends.txt").write_bytes(ending.join(["one", "two", "three", ""]).encode())
    assert gather("@ends.txt:2-3", str(work)).attachments[0].text == "two\nthree"
