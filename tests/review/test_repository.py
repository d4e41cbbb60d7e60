"""What a review shows of a real repository, and that reading it changes and runs nothing."""

import os

import pytest

from moqi.errors import MoqiError
from moqi.launch.review.repository import branch_changes, changes_between, uncommitted_changes
from moqi.permissions.places import Places
from tests.support.files import ODD_LETTER
from tests.support.trees import tree

LINES = "".join(f"line {number}\n" for number in range(30))


def shown(folder, find=uncommitted_changes, **more):
    """Each file's heading, with its counts and notes."""
    changes = find(str(folder), places=Places(str(folder)), **more)
    for at in range(len(changes.files)):
        changes.compare_from(at, 10**6)
    found = ((file.heading, file.comparison) for file in changes.files)
    return {name: (each.added, each.removed, *each.notes) for name, each in found}


def test_staged_unstaged_and_untracked_changes_show_and_the_repository_is_untouched(
    git, commit, work
):
    names = ("staged", "unstaged", "touched", "gone", "run", "forgotten", "old", "moved")
    commit({name: LINES + name + "\n" for name in names} | {".gitignore": "*.log\n"})
    for name in ("staged", "unstaged"):
        (work / name).write_text(LINES)
    git("add", "staged")
    git("rm", "--cached", "forgotten")
    git("mv", "old", "new")
    (work / "new").write_text(LINES + "old\nmore\n")
    (work / "moved").rename(work / "there")
    (work / "gone").unlink()
    (work / "run").chmod(0o755)
    (work / "link").symlink_to("run")
    (work / "fresh").write_text("one\n")
    (work / "ignored.log").write_text("noise\n")
    os.utime(work / "touched", (1, 1))
    before = tree(work / ".git")
    assert shown(work) == {
        "fresh (created)": (1, 0),
        "gone (deleted)": (0, 31),
        "link (created)": (0, 0, "Link to run"),
        "old → new (renamed)": (1, 0),
        "run (mode 644 → 755)": (0, 0),
        "staged": (0, 1),
        "moved → there (renamed)": (0, 0),
        "unstaged": (0, 1),
    }
    assert tree(work / ".git") == before


def test_with_no_repository_the_error_says_so(work):
    with pytest.raises(MoqiError, match="not in a git repository"):
        shown(work)


@pytest.mark.parametrize("find", [uncommitted_changes, branch_changes])
def test_before_the_first_commit_everything_is_new(git, work, find):
    (work / "a").write_text("a\n")
    git("add", "a")
    (work / "b").write_text("b\n")
    assert shown(work, find) == {"a (created)": (1, 0), "b (created)": (1, 0)}


@pytest.mark.parametrize("detached", [False, True])
def test_a_branch_shows_all_since_it_left_the_default_one(git, commit, work, detached):
    commit({"a": "a\n"})
    git("switch", "-c", "topic")
    commit({"b": "b\n"})
    git("switch", "main")
    commit({"later": "x\n"})
    git("switch", *(["--detach"] if detached else []), "topic")
    (work / "a").write_text("A\n")
    assert shown(work, branch_changes) == {"a": (1, 1), "b (created)": (1, 0)}
    assert shown(work, branch_changes, base="topic") == {"a": (1, 1)}
    assert list(shown(work, changes_between, old="main", new="topic")) == [
        *("b (created)", "later (deleted)")
    ]
    for base in ("nowhere", "--all"):
        with pytest.raises(MoqiError, match="is not a branch"):
            shown(work, branch_changes, base=base)


def test_the_remotes_default_branch_counts_and_unpushed_commits_show(git, commit, work):
    git("switch", "-c", "stable")
    commit({"a": "a\n"})
    git("clone", str(work), str(clone := work.parent / "clone"))
    commit({"b": "b\n"}, cwd=clone)
    assert list(shown(clone, branch_changes)) == ["b (created)"]
    with pytest.raises(MoqiError, match="/diff branch NAME"):
        shown(work, branch_changes)


def test_from_a_subfolder_its_own_files_come_first(commit, work):
    commit({"a": "a\n", "sub/z": "z\n"})
    for name in ("a", "sub/z", "other"):
        (work / name).write_text("new\n")
    assert list(shown(work / "sub")) == ["z", "../a", "../other (created)"]


def test_odd_names_and_contents(commit, work):
    names = [
        'a "b"\\',
        "new\nline",
        "-dash",
        ":(top)*",
        "中文",
        "esc\x1b[31m",
        ODD_LETTER,
    ]
    chinese = "# 这是一个用来测试的文件，里面有很多中文注释。\nx = 1\n"
    commit(
        dict.fromkeys(names, "old\n")
        | {"crlf": "a\r\nb\r\n", "ends": "a\nb\n", "gbk": chinese.encode("gbk"), ".env": "A=1\n"}
        | {"wide": "a\nb\n".encode("utf-16"), "image": b"\x89PNG\0\0\0", "huge": "a\n"}
    )
    for name in names:
        (work / name).write_text("new\n")
    (work / "crlf").write_bytes(b"a\r\nB\r\n")
    (work / "ends").write_bytes(b"a\r\nB\r\n")
    (work / "gbk").write_bytes(chinese.replace("1", "2").encode("gbk"))
    (work / "wide").write_bytes("a\nB\n".encode("utf-16"))
    (work / "image").write_bytes(b"\x89PNG\0\0\0\1")
    (work / "huge").write_bytes(b"a\n" * 2**22)
    (work / ".env").write_text("A=2\n")
    os.mkfifo(work / "pipe")
    plain = [
        'a "b"\\',
        "new<U+000A>line",
        "-dash",
        ":(top)*",
        "中文",
        "esc<U+001B>[31m",
        ODD_LETTER.replace("\udcff", "<U+DCFF>"),
    ]
    assert shown(work) == dict.fromkeys([*plain, "crlf", "wide"], (1, 1)) | {
        "ends": (1, 1, "Line endings: LF → CRLF"),
        "gbk": (1, 1, "Not UTF-8. Shown as GB18030, which is a guess."),
        "image": (0, 0, "Binary file"),
        "huge": (0, 0, "Too large to compare: 8.0 MB."),
        ".env": (0, 0, "A secrets file: its lines are not shown."),
    }


def test_line_endings_that_git_converts_are_no_change(git, commit, work):
    commit({".gitattributes": "*.bat eol=crlf\n", "a.bat": "a\r\nb\r\n", "b.bat": "a\r\nb\r\n"})
    (work / "a.bat").write_bytes(b"a\r\nB\r\n")
    os.utime(work / "b.bat", (1, 1))
    assert shown(work) == {"a.bat": (1, 1)}


def test_no_program_that_the_repository_names_is_run(git, commit, work):
    attributes = "a diff=mine\nb filter=mine\nc filter=odd=name\n"
    commit({".gitattributes": attributes, "a": "a\n", "b": "b\n", "c": "c\n"})
    program = work.parent / "program"
    program.write_text(f"#!/bin/sh\ntouch {work.parent}/ran\ncat\n")
    program.chmod(0o755)
    for name in "abc":
        (work / name).write_text("x\n")
    os.utime(work / ".git/index", (1, 1))  # so that git doubts every entry, and reads the files
    keys = ["diff.external", "diff.mine.textconv", "diff.mine.command", "core.fsmonitor"]
    keys += ["core.pager", "filter.mine.clean", "filter.mine.smudge", "filter.odd=name.process"]
    for key in keys:
        git("config", key, str(program))
    git("config", "filter.mine.required", "true")
    for find in (uncommitted_changes, branch_changes):
        found = shown(work, find)
        assert found["a"] == (1, 1) and "mine filter" in found["b"][2]
    assert not (work.parent / "ran").exists()


def test_a_submodule_shows_its_commit_and_its_own_changes(git, commit, work):
    git("init", str(library := work.parent / "library"))
    commit({"a": "a\n", "b": "b\n"}, cwd=library)
    git("submodule", "add", str(library), "lib")
    commit()
    assert shown(work) == {}
    (work / "lib/a").write_text("A\n")
    assert shown(work) == {"lib/a": (1, 1)}
    commit(cwd=work / "lib")
    git("init", "nested")
    found = shown(work)
    assert list(found) == ["lib/", "nested/ (created)", "lib/a"]
    assert found["lib/"][2].startswith("Submodule at") and "→" in found["lib/"][2]


def test_a_merge_with_conflicts_shows_the_file_once(git, commit, work):
    commit({"a": "a\n"})
    git("switch", "-c", "topic")
    commit({"a": "b\n"})
    git("switch", "main")
    commit({"a": "c\n"})
    with pytest.raises(Exception, match="non-zero"):
        git("merge", "topic")
    assert shown(work) == {"a": (4, 0)}


def test_a_partial_clone_fetches_nothing(git, commit, work):
    commit({"a": LINES, "b": LINES + "b\n"})
    git("switch", "-c", "topic")
    git("mv", "b", "c")
    commit({"a": "new\n", "c": LINES + "c\n"})
    git("config", "uploadpack.allowFilter", "true")
    git("clone", "--filter=blob:none", f"file://{work}", str(clone := work.parent / "clone"))
    before = tree(clone / ".git")
    found = shown(clone, branch_changes, base="origin/main")
    assert found["a"] == (0, 0, "This clone does not have the old version.")
    assert found["c (created)"] == (31, 0) and tree(clone / ".git") == before
