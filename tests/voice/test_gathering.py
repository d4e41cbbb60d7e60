"""Which names dictation learns, and which it must not."""

import os
import subprocess

from moqi.voice.names import gathering
from moqi.voice.names.english import Lexicon, read_lexicon
from moqi.voice.names.gathering import NameSources, gather, nearby_names
from moqi.voice.names.primer import primer
from tests.support.files import ODD_LETTER


def names(sources, listed=()):
    lexicon = Lexicon({})
    return gather(sources, nearby_names(sources, listed, lexicon), lexicon).names


def texts(sources):
    return {name.text for name in names(sources)}


def test_secrets_are_not_names(tmp_path):
    folder, token = tmp_path / "project", "ghp_" + "abcdefghijklmnopqrstuvwxyzABCDEFGHIJ"
    folder.mkdir()
    (folder / ".env").write_text("in_the_env=1")
    (folder / "secrets.yaml").write_text("in_the_yaml: 1")
    (folder / "vault.py").write_text("listed_by_user = 1")
    (tmp_path / "outside.py").write_text("behind_a_link = 1")
    (folder / "link.py").symlink_to(tmp_path / "outside.py")
    (folder / "app.py").write_text(f'use_it("{token}")\ndb_password = "correctHorse_battery"\n')
    sources = NameSources(folder, f"my password is tigerLily {token}", [token], ["vault.py"])
    found = " ".join(texts(sources))
    assert "use_it" in found
    for secret in ("in_the", "listed_by", "behind", "ghp_", "Horse", "tigerLily"):
        assert secret not in found


def test_ignored_and_odd_files_are_passed_over(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / ".gitignore").write_text("made.py")
    (tmp_path / "made.py").write_text("was_generated = 1")
    (tmp_path / "windows.py").write_bytes(b"\xef\xbb\xbfdef saved_so():\r\n  \xff\0")
    (tmp_path / f"odd\n{ODD_LETTER}.py").write_text("")
    os.mkfifo(tmp_path / "pipe.py")
    found = texts(NameSources(tmp_path))
    assert "saved_so" in found and found.isdisjoint(("was_generated", "made.py"))
    assert "pytest" in texts(NameSources(tmp_path / "gone"))


def test_a_large_project_is_sampled_from_every_folder_and_where_the_talk_is(tmp_path, monkeypatch):
    monkeypatch.setattr(gathering, "MOST_FILES", 4)
    for folder in "abc":
        (tmp_path / folder).mkdir()
        for number in range(9):
            (tmp_path / folder / f"{folder}x{number}.py").write_text(f"in_{folder}{number} = 1")
    found = texts(NameSources(tmp_path, conversation=["Look at c/cx8.py"]))
    assert {text for text in found if text[:3] == "in_"} == {"in_c8", "in_a0", "in_b0", "in_c0"}
    assert "bx7.py" in found


def test_the_primer_is_short_and_has_the_newest_names():
    talk = [f"We changed oldName{number} today." for number in range(5000)]
    found = names(NameSources(None, "about draftName", talk), ["Anaïs", "默契"])
    english = primer("en", found)
    assert len(english) < 400 and "默契" not in english and "默契" in primer("zh", found)
    assert all(name in english for name in ("Anaïs", "draft name", "old name4999"))
    assert primer("de", found) == ""


def test_weights_with_no_vocabulary_make_every_word_common(tmp_path):
    (tmp_path / "ggml.bin").write_bytes(b"lmgg")
    assert read_lexicon(tmp_path / "ggml.bin").is_common("getuser")
