"""Forks: `/fork`, `/rewind` and `/tree`. The original is never changed."""

import asyncio
import time

from msgspec.structs import replace

from moqi.chat.flash import Flash
from moqi.chat.modals import Modals
from moqi.chat.picker import Item, Picker
from moqi.chat.tabs import Tab, Tabs
from moqi.commands.resume import show_session
from moqi.commands.table import command
from moqi.commands.undo import offer_undo
from moqi.config.options import Options
from moqi.errors import MoqiError
from moqi.protocol.events import ModeChanged, TitleChanged
from moqi.protocol.messages import UserMessage
from moqi.protocol.others import Fork, Undo
from moqi.store.timeline import excerpt, settled, turn_starts
from moqi.text.amounts import age
from moqi.text.clean import clean
from moqi.text.language import t
from moqi.text.rows import Row
from moqi.text.wrap import wrap

_FORK_MARK = "↳ "


def _require(tab: Tab, ability: type[Fork | Undo]) -> None:
    """Another agent's history lives in its own program, so a copy of the log is not enough."""
    if tab.agent and not tab.accepts(ability):
        raise MoqiError(t("app.unsupported"))


async def _open_fork(tab: Tab, tabs: Tabs, options: Options, cut: int, title: str) -> Tab:
    from moqi.store.family import fork_at

    journal = tab.journal
    forked = await asyncio.to_thread(fork_at, journal.header, list(journal.events), cut)
    forked.emit(TitleChanged(_FORK_MARK + title.removeprefix(_FORK_MARK)))
    now = tab.transcript.latest(ModeChanged)
    opened = tabs.open(forked, replace(options, permissions=now.mode if now else None))
    opened.use_model_of(tab)
    return opened


@command("fork")
async def fork(tab: Tab, tabs: Tabs, options: Options, flash: Flash) -> None:
    _require(tab, Fork)
    finished = settled(tab.journal.events)
    if not turn_starts(finished):
        raise MoqiError(t("branches.nothing_to_fork"))
    await _open_fork(tab, tabs, options, len(finished), tab.title)
    flash(t("branches.forked"))


@command("rewind")
async def rewind(tab: Tab, tabs: Tabs, options: Options, flash: Flash) -> None:
    _require(tab, Undo)
    if tab.transcript.running:
        raise MoqiError(t("branches.stop_first"))
    if not (starts := turn_starts(tab.journal.events)):
        raise MoqiError(t("branches.nothing_to_rewind"))
    items = [
        Item(start, excerpt(start[1].text), aside=age(time.time() - start[1].at))
        for start in reversed(starts)
    ]
    note = t("branches.rewind_note")
    picker = Picker(t("branches.rewind_title"), items, note=note, preview=_whole_prompt)
    if not (chosen := await tab.modals.ask(picker)):
        return
    cut, prompt = chosen
    report = await offer_undo(tab, prompt.at, t("branches.restore"), t("branches.keep_files"))
    if report is None:
        return
    forked = await _open_fork(tab, tabs, options, cut, excerpt(prompt.text))
    if report.text not in ("", t("undo.no_edits")):
        forked.journal.emit(report)
    forked.composer.load(prompt.text)
    for image in prompt.images:
        forked.composer.attach(image)
    flash(t("branches.rewound"))


def _whole_prompt(start: tuple[int, UserMessage], width: int) -> list[Row]:
    return wrap([("muted", clean(start[1].text[:1000]))], width)


@command("tree")
async def tree(tab: Tab, tabs: Tabs, modals: Modals, flash: Flash) -> None:
    from moqi.chat import stored
    from moqi.store import family
    from moqi.store.summaries import summaries

    branches = await asyncio.to_thread(family.tree, tab.journal.header, summaries())
    if not any(each.id != tab.id for each, _ in branches):
        flash(t("branches.no_forks"))
        return
    items = [
        Item(
            each,
            stored.short_title(each).removeprefix(_FORK_MARK),
            "" if each.title.endswith(each.last_prompt) else each.last_prompt,
            aside=stored.last_used(each),
            current=each.id == tab.id,
            lead=lines,
        )
        for each, lines in branches
    ]
    picker = Picker(t("branches.tree_title"), items, filtered=False, preview=stored.last_turn)
    if chosen := await modals.ask(picker):
        await show_session(tabs, chosen.id)
