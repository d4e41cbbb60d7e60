"""`/fork` and `/tree`. The original is never changed."""

import asyncio

from moqi.app import stored
from moqi.app.flash import Flash
from moqi.app.panels.item import Item
from moqi.app.panels.modals import Modals
from moqi.app.panels.picker import Picker
from moqi.app.registry import command
from moqi.app.tabs import Tab, Tabs
from moqi.launch import forking
from moqi.launch.session import FORK_MARK, WORKTREE_MARK, Session
from moqi.store import family
from moqi.store.summaries import summaries
from moqi.text.kinship import kinship
from moqi.text.language import t


@command("fork", costly=True)
async def fork(session: Session, tabs: Tabs, flash: Flash) -> None:
    tabs.add(await forking.fork(session))
    flash(t("branches.forked"))


@command("tree")
async def tree(tab: Tab, tabs: Tabs, modals: Modals, flash: Flash) -> None:
    branches = await asyncio.to_thread(family.tree, tab.journal.header, summaries())
    if not any(each.id != tab.id for each, _ in branches):
        flash(t("branches.no_forks"))
        return
    items = [
        Item(
            each,
            stored.short_title(each).removeprefix(WORKTREE_MARK).removeprefix(FORK_MARK),
            "" if each.title.endswith(each.last_prompt) else each.last_prompt,
            aside=stored.last_used(each),
            current=each.id == tab.id,
            lead=lines,
        )
        for each, lines in branches
    ]
    note = kinship(tab.worktree, is_fork=False)  # the whole family shares it
    title = t("branches.tree_title")
    picker = Picker(title, items, note=note, filtered=False, preview=stored.last_turn)
    if chosen := await modals.ask(picker):
        await tabs.show_stored(chosen.id)
