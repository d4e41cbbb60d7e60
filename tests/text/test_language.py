"""The catalogs agree with each other and with the source, and nothing is said past them."""

import ast
import re
import string
from pathlib import Path

import pytest

import moqi
import moqi.features
from moqi.app.registry import ACTIONS, COMMANDS
from moqi.errors import UsageError
from moqi.host.folders import bundled
from moqi.host.toml import read_toml
from moqi.text import language
from moqi.text.language import catalog, find_language, languages, set_language, t

PACKAGE = Path(moqi.__file__).parent
SOURCES = {path.relative_to(PACKAGE): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}
NODES = [(path, node) for path, tree in SOURCES.items() for node in ast.walk(tree)]


def entries(code):
    names = read_toml(Path(bundled("i18n"), f"{code}.toml")).keys() - {"language"}
    sections = {name: catalog(code)[name] for name in names}
    return {
        f"{name}.{key}": text for name, table in sections.items() for key, text in table.items()
    }


def placeholders(entry):
    texts = entry.values() if isinstance(entry, dict) else [entry]
    return {name for text in texts for _, name, _, _ in string.Formatter().parse(text) if name}


def called(node):
    return isinstance(node, ast.Call) and getattr(node.func, "id", getattr(node.func, "attr", ""))


def literal_text(node):
    """The fixed words of a string expression."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    parts = {ast.JoinedStr: "values", ast.IfExp: ("body", "orelse"), ast.BinOp: ("left", "right")}
    names = parts.get(type(node), ())
    children = getattr(node, names) if isinstance(names, str) else [getattr(node, n) for n in names]
    return " ".join(map(literal_text, children))


@pytest.mark.parametrize("code", languages())
def test_every_catalog_has_the_same_keys_and_placeholders(code):
    english, other = entries("en"), entries(code)
    assert other.keys() == english.keys()
    for key, entry in english.items():
        assert placeholders(other[key]) == placeholders(entry), key


def test_every_call_names_an_entry_and_fills_its_placeholders():
    english = entries("en")
    for path, node in NODES:
        if called(node) == "t" and isinstance(node.args[0], ast.Constant):
            key, given = node.args[0].value, {keyword.arg for keyword in node.keywords}
            assert key in english, f"{path}: {key}"
            assert None in given or placeholders(english[key]) <= given, f"{path}: {key}"


def test_every_entry_is_used():
    literals = {node.value for _, node in NODES if isinstance(node, ast.Constant)}
    families = tuple(text for text in literals if re.fullmatch(r"\w+\.(\w+_)?", str(text)))
    assert [
        key for key in entries("en") if key not in literals and not key.startswith(families)
    ] == []


def test_every_command_and_action_is_described():
    wanted = [f"command.{each.name}" for each in COMMANDS.all()]
    wanted += [f"action.{each.name}" for each in ACTIONS.all()]
    described = [key for key in entries("en") if key.startswith(("command.", "action."))]
    assert sorted(wanted) == sorted(described)


def test_nothing_is_said_to_the_user_past_the_catalogs():
    """Words in a literal that is shown, raised as a message, or put in a row."""
    errors = {"MoqiError"}
    for _ in range(3):
        classes = (node for _, node in NODES if isinstance(node, ast.ClassDef))
        errors |= {c.name for c in classes if errors & {getattr(b, "id", "") for b in c.bases}}
    takes_text_first = errors | {"flash", "print", "notify", "Notice", "LiveNotice", "NoticeEntry"}
    takes_text_first |= {"Picker", "Pager", "LineInput", "title_row", "print_on_exit", "input"}
    styles = re.compile(r"(accent|muted|warning|error|success|bold|user)( \w+)*")
    said = []
    for path, node in NODES:
        shown = []
        if called(node) in takes_text_first:
            shown = node.args[:1]
        elif called(node) in ("Item", "confirm"):
            shown = node.args[1:]
        elif isinstance(node, ast.Tuple) and len(node.elts) == 2:
            shown = node.elts[1:] if styles.fullmatch(literal_text(node.elts[0])) else []
        if isinstance(node, ast.Call):
            shown += [each.value for each in node.keywords if each.arg in ("help", "note")]
        texts = [text for text in map(literal_text, shown) if not styles.fullmatch(text)]
        said += [
            f"{path}: {text}" for text in texts if re.search(r"[A-Za-z]{2,} [A-Za-z]{2,}", text)
        ]
    assert said == []


@pytest.mark.parametrize(
    "name", ["zh", "zh_CN", "ZH-cn", "中文", "zh_CN.UTF-8", "chinese", " zh-Hans "]
)
def test_chinese_goes_by_many_names(name):
    assert find_language(name) == "zh-CN"


def test_plurals_follow_the_count():
    assert t("app.still_working", count=1).startswith("1 session is")
    assert t("app.still_working", count=2).startswith("2 sessions are")


def test_a_language_is_one_file_and_a_missing_key_falls_back_to_english(tmp_path, monkeypatch):
    catalog("en")
    (tmp_path / "de.toml").write_text('[language]\nname = "Deutsch"\n[picker]\nback = "zurück"\n')
    monkeypatch.setattr(language, "bundled", lambda _: str(tmp_path))
    set_language(find_language("deutsch"))
    assert (t("picker.back"), t("picker.move")) == ("zurück", "move")


def test_a_broken_catalog_is_named_and_a_bare_one_shows_english(tmp_path, monkeypatch):
    english = t("undo.nothing")
    (tmp_path / "aa.toml").write_text("")
    (tmp_path / "bb.toml").write_text("[undo]\nnothing = no quotes\n")
    monkeypatch.setattr(language, "bundled", lambda _: str(tmp_path))
    monkeypatch.setattr(language, "_catalogs", {"en": catalog("en")})
    set_language("aa")
    assert (language.own_name("aa"), t("undo.nothing")) == ("aa", english)
    with pytest.raises(UsageError, match=r"bb\.toml.*line 2"):
        set_language("bb")
    assert language.language() == "aa"
