"""Copying. What is copied is the source, and the message says only what is known."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from moqi.chat.flash import Flash
from moqi.chat.modals import Modals
from moqi.chat.picker import Item, Picker
from moqi.chat.tabs import Tab
from moqi.chat.terminal import Terminal
from moqi.chat.turns import selected_turn, turn_source
from moqi.chat.viewport import Viewport
from moqi.commands.services import Call
from moqi.commands.table import action, command
from moqi.errors import MoqiError
from moqi.render.entries import Entry, ReplyEntry
from moqi.text.clean import disarm, in_parts
from moqi.text.language import t
from moqi.text.rows import Row, clip

if TYPE_CHECKING:
    from moqi.render.source import Code

_MOST_BLOCKS = 100  # in the list, newest first


async def copy_text(text: str, terminal: Terminal, flash: Flash) -> None:
    """For any handler: `run(copy_text, text=...)`."""
    from moqi.host import clipboard

    if not (text := await asyncio.to_thread("".join, map(disarm, in_parts(text)))):
        raise MoqiError(t("copy.nothing"))
    lines = text.rstrip("\n").count("\n") + 1
    what = t("copy.lines", count=lines) if lines > 1 else t("copy.characters", count=len(text))
    copied = await clipboard.copy(text, terminal.write)
    if copied.system:
        flash(t("copy.done", what=what))
    elif copied.tmux:
        flash(t("copy.in_tmux", what=what), seconds=8)
    elif copied.terminal:
        flash(t("copy.sent", what=what), seconds=8)
    else:
        raise MoqiError(t("copy.too_long"))


def _kinds() -> list[Item[str]]:
    return [Item("code", "code", t("copy.code")), Item("all", "all", t("copy.all"))]


@command("copy", complete=_kinds)
def copy(argument: str, tab: Tab, run: Call) -> None:
    kinds = {"": copy_selected if _has_selection(tab.viewport) else copy_reply}
    handlers = {**kinds, "code": copy_code, "all": copy_all}
    if argument.lower() not in handlers:
        raise MoqiError(t("copy.usage"))
    run(handlers[argument.lower()], tab=tab)


@action("copy_reply", "ctrl+y", group="read")
def copy_reply(viewport: Viewport, run: Call) -> None:
    reply = next((each for each in reversed(viewport.entries) if type(each) is ReplyEntry), None)
    run(copy_text, text=reply.source.strip("\n") if reply else "")


def _has_selection(viewport: Viewport) -> bool:
    return bool(viewport.marks.selection or selected_turn(viewport))


@action("copy_selected", "alt+c", group="read", when=_has_selection, rank=1)
def copy_selected(viewport: Viewport, run: Call) -> None:
    selection, turn = viewport.marks.selection, selected_turn(viewport)
    text = selection.text() if selection else turn_source(viewport.entries[turn.start : turn.stop])
    run(copy_text, text=text)


async def copy_all(tab: Tab, run: Call) -> None:
    from moqi.render.export import to_markdown

    events, title = list(tab.journal.events), tab.transcript.title
    text = await asyncio.to_thread(to_markdown, events, title) if tab.transcript.entries else ""
    run(copy_text, text=text)


@action("copy_code", "alt+c", group="read")
async def copy_code(viewport: Viewport, modals: Modals, run: Call) -> None:
    blocks = _newest_blocks(viewport.entries)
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
        run(copy_text, text=block.text)


def _newest_blocks(entries: list[Entry]) -> list[Code]:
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


def _preview(block: Code, cells: int) -> list[Row]:
    from moqi.render.code import Listing

    listing = Listing(block.language, block.text[:4000].split("\n")[:6])
    return [clip(listing.line(index), cells) for index in range(len(listing))]
