"""`/copy` and the keys that copy. What is copied is the source."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from moqi.app.clipboard import Copier
from moqi.app.panels.item import Item
from moqi.app.panels.modals import Modals
from moqi.app.panels.picker import Picker
from moqi.app.registry import action, command
from moqi.app.tabs import Tab
from moqi.app.turns import chosen_calls, selected_turn, turn_source
from moqi.app.viewport import Viewport
from moqi.errors import MoqiError
from moqi.features.reading.selection import Selection
from moqi.text.language import t
from moqi.text.rows import Row, clip
from moqi.transcript.entries import Entry, ReplyEntry

if TYPE_CHECKING:
    from moqi.render.source import Code

_MOST_BLOCKS = 100  # in the list, newest first


def _kinds() -> list[Item[str]]:
    return [Item("code", "code", t("copy.code")), Item("all", "all", t("copy.all"))]


@command("copy", complete=_kinds)
async def copy(argument: str, tab: Tab, copier: Copier) -> None:
    match argument.lower():
        case "" if _has_selection(tab.viewport):
            await copy_selected(tab.viewport, copier)
        case "":
            await copy_reply(tab.viewport, copier)
        case "code":
            await copy_code(tab.viewport, tab.modals, copier)
        case "all":
            await copy_all(tab, copier)
        case _:
            raise MoqiError(t("copy.usage"))


@action("copy_reply", "ctrl+y", group="read")
async def copy_reply(viewport: Viewport, copier: Copier) -> None:
    reply = next((each for each in reversed(viewport.entries) if type(each) is ReplyEntry), None)
    await copier.copy_text(reply.source.strip("\n") if reply else "")


def _has_selection(viewport: Viewport) -> bool:
    return bool(viewport.marks.selection or viewport.marks.call or selected_turn(viewport))


@action("copy_selected", "alt+c", group="read", when=_has_selection)
async def copy_selected(viewport: Viewport, copier: Copier) -> None:
    selection, turn = viewport.marks.selection, selected_turn(viewport)
    if selection and isinstance(selection, Selection):
        text = selection.text()
    elif calls := chosen_calls(viewport):
        from moqi.render.source import card_source

        text = "\n\n".join(card_source(call.card).text for call in calls if call.card)
    else:
        text = turn_source(viewport.entries[turn.start : turn.stop])
    await copier.copy_text(text)


async def copy_all(tab: Tab, copier: Copier) -> None:
    from moqi.render.export import to_markdown

    events, title = tab.journal.events[:], tab.transcript.title
    text = await asyncio.to_thread(to_markdown, events, title) if tab.transcript.entries else ""
    await copier.copy_text(text)


@action("copy_code", "alt+c", group="read")
async def copy_code(viewport: Viewport, modals: Modals, copier: Copier) -> None:
    blocks = await asyncio.to_thread(_newest_blocks, viewport.entries[:])
    if not blocks:
        raise MoqiError(t("copy.no_code"))
    items = [
        Item(
            block,
            block.text.strip().partition("\n")[0][:200],
            aside=f"{block.language}  {t('copy.lines', count=block.text.count(chr(10)) + 1)}",
        )
        for block in blocks
    ]
    if block := await modals.ask(Picker(t("copy.title"), items, preview=_preview)):
        await copier.copy_text(text=block.text)


def _newest_blocks(entries: Sequence[Entry]) -> "list[Code]":
    """The newest reply comes first, with its blocks in the order of reading."""
    from moqi.render.source import code_blocks

    blocks: list[Code] = []
    for entry in reversed(entries):
        source = entry.source if type(entry) is ReplyEntry else ""
        if "```" in source or "~~~" in source or "\n\n    " in source:
            blocks += [block for block in code_blocks(source) if block.text.strip()]
        if len(blocks) >= _MOST_BLOCKS:
            break
    return blocks


def _preview(block: "Code", cells: int) -> list[Row]:
    from moqi.render.code import Listing

    listing = Listing(block.language, block.text[:4000].split("\n")[:6])
    return [clip(listing.line(index), cells) for index in range(len(listing))]
