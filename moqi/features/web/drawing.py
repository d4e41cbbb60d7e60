"""A transcript as the page shows it. Prose is HTML, as in an export. All else is the terminal's
own rows, laid out for the page's width."""

import asyncio
import sys
from collections.abc import Iterable
from functools import partial
from html import escape
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from moqi.protocol.messages import Image
from moqi.render.calls import CallLayout, Part
from moqi.render.export_html import PICTURES, prompt_html
from moqi.render.layouts import LAYOUTS, EntryLayout, LayoutOptions
from moqi.render.markdown.document import Document
from moqi.render.markdown.html import html_blocks, spans_html
from moqi.render.motion import SPINNER
from moqi.render.source import card_text
from moqi.text.amounts import byte_size
from moqi.text.clean import disarm, one_line
from moqi.text.rows import Row
from moqi.transcript.entries import CallEntry, Entry, PromptEntry, ReplyEntry, ThoughtEntry

Columns = Annotated[int, Meta(ge=20, le=400)]

_LONG = 5_000  # characters; more are laid out in a thread
_MOST_PIECES = 100  # in a block of a reply that is arriving, whose last two are sent again
_LONGEST_WHOLE = 100_000  # characters of a prompt, or of an open call's result


def rows_html(rows: Iterable[Row]) -> str:
    return "".join(f'<div class="row">{row_html(row)}</div>' for row in rows)


def row_html(row: Row) -> str:
    """A style's later words win, so they go innermost. The page turns its own spinner."""
    return spans_html(
        ("accent spinner", "●")
        if style == "accent" and len(text) == 1 and text in SPINNER
        else (" ".join(reversed(style.split())), text)
        for style, text in row
    )


def pictures_of(entry: Entry) -> list[Image]:
    if isinstance(entry, PromptEntry):
        images = entry.message.images
    else:
        images = entry.result.images if isinstance(entry, CallEntry) and entry.result else []
    return [image for image in images if image.media_type in PICTURES]


class Drawing:
    """One entry, as blocks of HTML. It remembers what need not be laid out again."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self._layout: EntryLayout[Any] | None = None
        self._document = Document(streaming=True)
        self._deltas = 0  # that the document has
        self._blocks: list[tuple[int, str]] = []  # of prose, each with its first piece
        self._is_whole = False
        self._body: tuple[object, str] = None, ""  # of a finished call, and what it depends on

    async def blocks(self, address: str, options: LayoutOptions) -> list[str]:
        """Its pictures are at `address`."""
        entry = self.entry
        if isinstance(entry, ThoughtEntry) and not options.thinking:
            return []
        if isinstance(entry, PromptEntry | ReplyEntry):
            if not self._is_whole:
                await self._write(entry, address)
            return [html for _, html in self._blocks]
        self._layout = layout = self._layout or LAYOUTS[type(entry)](entry)
        if isinstance(layout, CallLayout):
            return [
                await self._call_block(layout, part, address, options)
                for part in layout.parts(options)
            ]
        pieces = (layout.rows(piece, options) for piece in range(layout.pieces(options)))
        return [f'<div class="rows">{rows_html(rows)}</div>' for rows in pieces]

    async def _write(self, entry: PromptEntry | ReplyEntry, address: str) -> None:
        if isinstance(entry, PromptEntry):
            self._is_whole = True
            html = await asyncio.to_thread(_prompt_html, entry, address)
            self._blocks = [(0, html)]
            return
        if entry.arriving:
            text, self._deltas = "".join(entry.deltas[self._deltas :]), len(entry.deltas)
            self._document.append(disarm(text))
            size = len(text) + sum(len(html) for _, html in self._blocks[-2:])
        else:
            self._document, self._blocks = Document(disarm(entry.source)), []
            self._is_whole, size = True, len(entry.source)
        # A new line may belong to the last block, or turn the one before it into a table.
        start = self._blocks[-2][0] if len(self._blocks) > 1 else 0
        fresh = html_blocks(self._document, start, sys.maxsize if self._is_whole else _MOST_PIECES)
        self._blocks[-2:] = await asyncio.to_thread(list, fresh) if size > _LONG else list(fresh)
        if self._is_whole:
            self._document = Document()

    async def _call_block(
        self, layout: CallLayout, part: Part, address: str, options: LayoutOptions
    ) -> str:
        call = layout.entry
        if part == "run":
            return _opening("runs", options.opens_run(call), layout.rows(0, options))
        # So that opening another call does not lay this one out again.
        own = options._replace(toggled_calls=options.toggled_calls & {call})
        wanted = part, own._replace(toggled_runs=frozenset())
        if self._body[0] != wanted:
            size, is_settled = len(call.source) + _card_size(call), call.settled()
            draw = partial(_Body(call, part).html, own._replace(folded=size > _LONGEST_WHOLE))
            html = await asyncio.to_thread(draw) if is_settled and size > _LONG else draw()
            self._body = is_settled and wanted, html + _pictures_html(call, address)
        return self._body[1]


class _Body(CallLayout):
    """A call's own rows. A thread may lay them out, since this leaves its run alone."""

    def __init__(self, call: CallEntry, part: Part) -> None:
        super().__init__(call)
        self._part = part

    def parts(self, options: LayoutOptions) -> tuple[Part, ...]:
        return (self._part,)

    def html(self, options: LayoutOptions) -> str:
        return _opening("calls", options.opens_call(self.entry), self.lay_out(0, options))


def _opening(kind: str, is_open: bool, rows: Iterable[Row]) -> str:
    return (
        f'<div class="rows" role="button" tabindex="0" aria-expanded="{str(is_open).lower()}" '
        f'data-opens="{kind}">{rows_html(rows)}</div>'
    )


def _prompt_html(entry: PromptEntry, address: str) -> str:
    """A huge paste would be sent again each time that a phone wakes, so it has only its ends."""
    if len(text := entry.source) > _LONGEST_WHOLE:
        end = _LONGEST_WHOLE // 10
        text = f"{text[:end]}\n\n… {byte_size(len(text[end:-end].encode()))} …\n\n{text[-end:]}"
        entry = PromptEntry(replace(entry.message, text=text))
    return prompt_html(entry, _pictures_html(entry, address))


def _card_size(call: CallEntry) -> int:
    return len(card_text(call.result.card)) if call.result and call.result.card else 0


def _pictures_html(entry: Entry, address: str) -> str:
    """The page fetches each with its token."""
    return "".join(
        f'<img alt="{escape(one_line(image.name))}" data-picture="{escape(address)}/{number}"'
        + (f' width="{image.width}" height="{image.height}">' if image.width else ">")
        for number, image in enumerate(pictures_of(entry))
    )
