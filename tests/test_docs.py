"""The manual stays short and whole: its links lead somewhere, and it names every setting."""

import re
from typing import get_args

import msgspec
import pytest

from moqi import __version__
from moqi.doctor.config import KINDS
from moqi.tools.mcp.config import ServerConfig
from tests.support.manual import PAGES, ROOT, examples, prose

MOST_WORDS = 26_000
ENGLISH = [page for page in PAGES if ".zh-CN" not in page.name]


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [target.partition("#") for target in targets if "://" not in target]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, _, anchor in links(page):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("readme", ["README.md", "README.zh-CN.md"])
def test_the_readme_lists_every_page(readme):
    listed = {path for path, _, _ in links(ROOT / readme)}
    assert {f"docs/{page.name}" for page in ENGLISH if page.parent != ROOT} <= listed


@pytest.mark.parametrize("twin", sorted({*PAGES} - {*ENGLISH}), ids=lambda page: page.name)
def test_a_chinese_twin_keeps_up(twin):
    def shape(page):
        rows = re.findall(r"(?m)^(#+|\||-) ", prose(page))
        figures = re.findall(r"[\d.]+ (?:ms|s|MB) \|", prose(page))
        return rows, figures, [text.count("\n") for text in examples(page, "sh")]

    original = twin.with_name(twin.name.replace(".zh-CN", ""))
    assert shape(twin) == shape(original)
    assert twin.name in {path for path, _, _ in links(original)}


def test_the_manual_stays_short():
    """Counted as `wc -w` does. To make room, move internals into the module's docstring."""
    assert sum(len(page.read_text().split()) for page in ENGLISH) <= MOST_WORDS


def test_the_keys_inside_the_tables_of_settings_are_named():
    kinds = [*KINDS.values(), ServerConfig]
    kinds += [inner for kind in kinds for inner in get_args(kind)]
    tables = [kind for kind in kinds if isinstance(kind, msgspec.StructMeta)]
    keys = {field.encode_name for table in tables for field in msgspec.structs.fields(table)}
    manual = "".join(page.read_text() for page in ENGLISH if page.parent != ROOT)
    assert {"writable", "searxng_url", "extensions", "startup_timeout"} < keys
    assert {key for key in keys if not re.search(rf"(?m)`{key}[` ]|^{key} =", manual)} == set()


def test_the_source_points_only_at_pages_that_exist():
    files = [*ROOT.glob("moqi/**/*.py"), *ROOT.glob("i18n/*"), *ROOT.glob("themes/*")]
    named = {name for file in files for name in re.findall(r"docs/[\w-]+\.md", file.read_text())}
    assert named and {name for name in named if not (ROOT / name).exists()} == set()


def test_the_changelog_has_this_version():
    assert f"\n## {__version__}\n" in (ROOT / "CHANGELOG.md").read_text()
