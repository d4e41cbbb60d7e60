"""`/sources`: the web pages that the agent cited, read or only found."""

import asyncio

from moqi.app.clipboard import Copier
from moqi.app.flash import Flash
from moqi.app.panels.item import Item
from moqi.app.panels.picker import Picker
from moqi.app.registry import command
from moqi.app.tabs import Tab
from moqi.text.language import t
from moqi.text.rows import shorten

_COPY = "copy"  # no address
_TITLE = 40  # cells, so that the host has room


@command("sources", yields=True)
async def list_sources(tab: Tab, flash: Flash, copier: Copier) -> None:
    from moqi.features.reading.places import browse
    from moqi.render.links import safe_url
    from moqi.transcript.sources import session_sources

    groups = await asyncio.to_thread(session_sources, tab.transcript.entries[:])
    items = [
        Item(
            url,
            shorten(source.title or source.host, _TITLE),
            f"{source.host}/{url.partition('://')[2].partition('/')[2]}".removesuffix("/"),
            t(f"sources.{use}"),
            t("sources.unread") if use == "cited" and not source.was_read else "",
        )
        for use, sources in groups.items()
        for source in sources
        if (url := safe_url(source.url))
    ]
    if not items:
        flash(t("sources.none"))
        return
    picker = Picker(t("sources.title"), items)
    picker.bind("alt+c", t("sources.copy_all"), lambda: picker.close(_COPY))
    chosen = await tab.modals.ask(picker)
    if chosen == _COPY:
        titles = {safe_url(s.url): s.title or s.host for group in groups.values() for s in group}
        lines = (f"- {titles[each.value]}: {each.value}" for each in picker.shown)
        await copier.copy_text("\n".join(lines))
    elif chosen:
        await browse(chosen, tab.session.cwd, copier, flash)
