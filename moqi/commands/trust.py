"""Asks before a project's own files may run code, move a key or widen permissions."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from moqi.chat.decision import Decision, Way, card_under, remarks
from moqi.chat.draft_keeper import restore
from moqi.chat.tabs import Tab, Tabs
from moqi.commands.table import on, service
from moqi.config import trust
from moqi.errors import MoqiError
from moqi.protocol.cards import ReadCard
from moqi.protocol.events import LiveNotice
from moqi.protocol.tools import ReconnectMcp
from moqi.store.prompts import Draft
from moqi.text.language import t
from moqi.text.rows import Row


class ProjectFile(NamedTuple):
    name: str
    path: Path
    content: bytes
    trusted: bool


def project_files(tab: Tab) -> list[ProjectFile]:
    """Those that are trusted, and those that trust would make a difference to."""
    files = []
    for name in trust.PROJECT_FILES:
        try:
            content = trust.read_project_file(path := Path(tab.cwd, name))
        except OSError:
            continue
        trusted = trust.is_trusted(path, content)
        if trusted or name == ".mcp.json" or tab.session.settings.withheld:
            files.append(ProjectFile(name, path, content, trusted))
    return files


@service
def folders_asked() -> set[str]:
    return set()


@on("tab_shown")
async def ask_for_trust(tab: Tab, tabs: Tabs, folders_asked: set[str]) -> None:
    if tab.cwd in folders_asked:
        return
    folders_asked.add(tab.cwd)
    changed = [
        file
        for file in project_files(tab)
        if not (file.trusted or trust.is_declined(file.path, file.content))
        and await review(tab, file, lambda: tab.composer.text)
    ]
    apply(tab, tabs, changed)


async def review(tab: Tab, file: ProjectFile, draft: Callable[[], str] | None = None) -> bool:
    """Show the file, and keep the user's verdict on it. True if that changed its trust."""

    def lay_out(cells: int) -> Sequence[Row]:
        risk = t("trust.mcp_risk") if file.name == ".mcp.json" else t("trust.config_risk")
        text = file.content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
        return card_under(remarks([risk], cells), ReadCard(file.name, text), cells, exact=True)

    ways = [
        Way(False, t("trust.no"), t("trust.no_short")),
        Way(True, t("trust.yes"), t("trust.yes_short"), t("trust.until")),
    ]
    title = t("trust.title", name=file.name)
    panel = Decision(title, lay_out, ways, leave=t("trust.later"), draft=draft)
    panel.index = int(file.trusted)
    if (verdict := await tab.modals.ask(panel, behind=draft is not None)) is None:
        return False
    try:
        trust.set_trust(file.path, file.content, verdict)
    except OSError as error:
        raise MoqiError(t("app.not_remembered", cause=error.strerror)) from error
    return verdict != file.trusted


def apply(tab: Tab, tabs: Tabs, changed: list[ProjectFile]) -> None:
    """Make a change of trust hold at once, in every tab on that folder."""
    if not changed or tab not in tabs.all:
        return
    for each in tabs.all:
        if each.cwd == tab.cwd:
            each.session.settings.reload()
    settings_changed = any(file.path == tab.session.settings.project_file for file in changed)
    header = tab.journal.header
    is_new = not (tab.journal.saved or tab.busy or header.origin or header.agent)
    if restarts := settings_changed and is_new and tab is tabs.current:
        old, tab = tab.composer, tabs.open(instead_of=tab)  # a backend reads some only at start
        aside = old.tokens.draft(old.recall.aside)
        restore(tab.composer, Draft(old.text, old.draft.held | aside.held), aside.text)
    for each in tabs.all:
        stale = each.cwd == tab.cwd and not (restarts and each is tab)
        if stale and each.accepts(ReconnectMcp):
            each.submit(ReconnectMcp())
    for file in changed:
        text = (
            t("trust.withdrawn", name=file.name)
            if file.trusted
            else t("trust.given", name=file.name)
        )
        tab.transcript.apply(LiveNotice(text))
    if settings_changed and not restarts:
        tab.transcript.apply(LiveNotice(t("trust.next_session")))
