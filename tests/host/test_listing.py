import os

import pytest

from moqi.host import listing
from moqi.host.listing import list_files


def test_ignored_files_are_listed_only_on_request(work):
    for name in (".git/HEAD", "b/中文.txt", "b/x.log", "a b"):
        (work / name).parent.mkdir(exist_ok=True)
        (work / name).touch()
    (work / ".gitignore").write_bytes(b"\xef\xbb\xbf*.log\r\n")
    assert list_files(work) == [".gitignore", "a b", "b/中文.txt"]
    assert list_files(work, ignored=True) == [".gitignore", "a b", "b/x.log", "b/中文.txt"]
    assert len(list_files(work, most=2)) == 2


def test_without_the_wheel_ripgrep_comes_from_the_path(work, monkeypatch):
    folder = os.path.dirname(listing.ripgrep()[0])
    monkeypatch.setattr(listing, "PACKAGE", "not-installed")
    monkeypatch.setattr(listing, "_program", listing._program.__wrapped__)
    monkeypatch.chdir(work)
    (work / "a").touch()
    monkeypatch.setenv("PATH", folder)
    assert list_files(work) == ["a"]
    monkeypatch.setenv("PATH", str(work))
    with pytest.raises(OSError, match="Install ripgrep"):
        list_files(work)


def test_a_wheel_whose_program_was_removed_is_passed_over(work, tmp_path, monkeypatch):
    real = listing.ripgrep()[0]
    (record := tmp_path / "hollow-1.dist-info" / "RECORD").parent.mkdir()
    record.write_text("bin/rg,,\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(listing, "PACKAGE", "hollow")
    monkeypatch.chdir(work)
    monkeypatch.setenv("PATH", os.path.dirname(real))
    assert os.path.samefile(listing._program.__wrapped__(), real)
