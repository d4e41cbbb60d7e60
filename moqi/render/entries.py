"""The things in a transcript, and how each is laid out.

An entry is laid out a piece at a time, so that only what is on screen costs anything.
"""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from moqi.protocol.cards import Card, CommandCard, DiffCard, TextCard
from moqi.protocol.messages import ToolResult, UserMessage
from moqi.render.motion import spinner
from moqi.render.sheet import content
from moqi.text.amounts import duration
from moqi.text.clean import clean, clean_output, disarm, one_line
from moqi.text.language import t
from moqi.text.rows import Row, Span, clip, restyle, row_width
from moqi.text.wrap import hang, wrap

if TYPE_CHECKING:
    from moqi.render.markdown.document import Document

CARD_ROWS = 24  # past this, a card is folded
_PROMPT_PIECE = 3000  # characters
_PIECES_KEPT = 200
_ENDLESS = 10_000  # columns
_TAIL_ROWS = 3
_INDENT: Row = (("frame", "  "),)
_UNDER: Row = (("frame", "  ↳ "),)
_DEEP: Row = (("frame", "    "),)
_NOTICES = {"info": ("·", "muted"), "warning": ("!", "warning"), "error": ("✗", "error")}


class Show(NamedTuple):
    """All that a layout depends on."""

    width: int
    details: bool = False
    thinking: bool = False
    language: str = ""
    details_key: str = ""
    folded: bool = True

    def opened(self) -> Show:
        """The same with nothing hidden."""
        return self._replace(details=True, thinking=True, folded=False)


class Entry:
    gap = True  # whether a blank row comes before it
    _cached: tuple[Show, dict[int, Sequence[Row]]] | None = None

    @property
    def source(self) -> str:
        """The text as it was written."""
        return ""

    def settled(self) -> bool:
        """False while it is at work, and so may still change."""
        return True

    def pieces(self, show: Show) -> int:
        """How many pieces there are; 0 hides the entry."""
        return 1

    def grows_from(self, piece: int, show: Show) -> bool:
        """Whether this piece is near the end, and more text leaves those before it as they are."""
        return False

    def rows(self, piece: int, show: Show) -> Sequence[Row]:
        if self._cached is None or self._cached[0] != show or len(self._cached[1]) > _PIECES_KEPT:
            self._cached = show, {}
        laid_out = self._cached[1]
        if piece not in laid_out:
            laid_out[piece] = self.lay_out(piece, show)
        return laid_out[piece]

    def lay_out(self, piece: int, show: Show) -> Sequence[Row]:
        return ()

    def release(self) -> None:
        """Drop the layout, because the entry changed or has long been off screen."""
        self._cached = None

    def searched(self, show: Show) -> str:
        """The text that a search counts matches in. It must cost next to nothing."""
        return self.source

    def searched_pieces(self, show: Show) -> Iterable[str]:
        """The same, piece by piece."""
        return [self.searched(show)]

    def unwrapped(self, piece: int, show: Show) -> str:
        """A piece as it is copied: with no gutters, and only its own line breaks."""
        return "\n".join(map(content, self.lay_out(piece, show._replace(width=_ENDLESS))))


class PromptEntry(Entry):
    def __init__(self, message: UserMessage) -> None:
        self.message = message

    @property
    def source(self) -> str:
        return self.message.text

    @cached_property
    def _parts(self) -> list[tuple[int, int]]:
        """A long paste is cut after a line where it can be."""
        text, start, parts = self.message.text, 0, []
        while len(text) - start > _PROMPT_PIECE:
            end = text.rfind("\n", start, start + _PROMPT_PIECE)
            parts.append((start, end if end >= 0 else start + _PROMPT_PIECE))
            start = parts[-1][1] + (end >= 0)
        return [*parts, (start, len(text))]

    def pieces(self, show: Show) -> int:
        return len(self._parts)

    def searched_pieces(self, show: Show) -> Iterable[str]:
        return (self.message.text[start:end] for start, end in self._parts)

    def unwrapped(self, piece: int, show: Show) -> str:
        return disarm(self.message.text[slice(*self._parts[piece])])

    def lay_out(self, piece: int, show: Show) -> Sequence[Row]:
        message = self.message
        text = clean(self.unwrapped(piece, show))
        spans: list[Span] = [("muted" if message.steered else "user", text)]
        if piece == len(self._parts) - 1:
            names = [f"@ {each.name}" for each in message.attachments if each.name]
            names += [f"🖼 {each.name} {each.width}x{each.height}" for each in message.images]
            spans += [("frame muted", f"\n{one_line(name)}") for name in names]
        bar: Row = (("frame accent", "▌ "),)
        return hang(wrap(spans, show.width - 2), bar, bar)


class ReplyEntry(Entry):
    def __init__(self, text: str = "") -> None:
        """With no text, it is a reply that is still arriving."""
        self._text = text
        self._document: Document | None = None

    @property
    def document(self) -> Document:
        """Made when first needed, which for most of a resumed session is never."""
        if self._document is None:
            from moqi.render.markdown.document import Document

            self._document = Document(self._text, streaming=not self._text)
        return self._document

    @property
    def source(self) -> str:
        return self._text or ("" if self._document is None else self._document.text)

    def finish(self, text: str = "") -> None:
        """No more will arrive. `text` is the message's copy of it, which need not be held twice."""
        self._text = text or self._text
        if self._document is not None:
            self._document.finish()
            if self._text and not self._document.laid_out:
                self._document = None

    def pieces(self, show: Show) -> int:
        return len(self.document)

    def grows_from(self, piece: int, show: Show) -> bool:
        """In a table, a longer cell widens the rows above."""
        ending = self.document.pieces[piece : piece + 5] if self.pieces(show) else ()
        return 0 < len(ending) < 5 and all(each.kind != "row" for each in ending)

    def rows(self, piece: int, show: Show) -> Sequence[Row]:
        return self.lay_out(piece, show)  # the document keeps its own layouts

    def lay_out(self, piece: int, show: Show) -> Sequence[Row]:
        return self.document.rows(piece, show.width)

    def release(self) -> None:
        if self._text:
            self._document = None
        else:
            self.document.release()

    def searched_pieces(self, show: Show) -> Iterable[str]:
        return (piece.text for piece in self.document.pieces)

    def unwrapped(self, piece: int, show: Show) -> str:
        part = self.document.pieces[piece]
        if part.kind == "label":
            return ""
        if part.kind in ("code", "header", "row"):  # tabs and pipes, as they were written
            return "\n" * part.gap + disarm(part.text)
        return super().unwrapped(piece, show)


class ThoughtEntry(ReplyEntry):
    def pieces(self, show: Show) -> int:
        return len(self.document) if show.thinking else 0

    def lay_out(self, piece: int, show: Show) -> Sequence[Row]:
        rows = self.document.rows(piece, show.width - 2)
        return [(("frame", "│ "), *restyle(row, "muted italic")) for row in rows]

    def searched(self, show: Show) -> str:
        return self.source if show.thinking else ""


class CallEntry(Entry):
    """A tool call: one row, and on request its outcome beneath."""

    def __init__(self, name: str, title: str, started: float) -> None:
        self.name, self.title, self.started = name, title, started
        self.result: ToolResult | None = None
        self.tail = ""
        self.waiting = False  # for the user
        self.abandoned = False  # its turn ended with no result

    @property
    def card(self) -> Card | None:
        if self.result is None:
            return None
        return self.result.card or (TextCard(self.result.text) if self.result.text else None)

    @property
    def source(self) -> str:
        return self.result.text if self.result else ""

    def settled(self) -> bool:
        return self.result is not None or self.abandoned

    def searched(self, show: Show) -> str:
        heading = f"{self.name} {self.title}"
        if not (self._is_open(show) and (card := self.card)):
            return heading
        from moqi.render.source import card_text

        return f"{heading}\n{card_text(card)}"

    def rows(self, piece: int, show: Show) -> Sequence[Row]:
        if self.settled():
            return super().rows(piece, show)
        if self.waiting:
            return [self._heading(("warning", "●"), (), show.width)]
        elapsed = time.time() - self.started
        after: Row = (("muted", f"  {duration(elapsed)}"),) if elapsed >= 1 else ()
        lines = clean_output(self.tail).rstrip().splitlines()[-_TAIL_ROWS:]
        tail = [clip((*_DEEP, ("muted", line)), show.width) for line in lines]
        return [self._heading(("accent", spinner()), after, show.width), *tail]

    def lay_out(self, piece: int, show: Show) -> Sequence[Row]:
        from moqi.render.cards import outcome_rows

        failed = self.result is None or self.result.failed
        mark = ("error", "✗") if failed else ("success", "✓")
        rows = [self._heading(mark, self._summary(), show.width)]
        if self._is_open(show) and (card := self.card):
            limit = CARD_ROWS if show.folded else None
            body = outcome_rows(card, self.title, show.width - 4, limit, t("cards.more"))
            rows += hang(body, _UNDER, _DEEP)
        elif failed and self.result:
            rows.append(clip((*_UNDER, ("error", _cause(self.result))), show.width))
        return rows

    def _is_open(self, show: Show) -> bool:
        """The user's answers are part of the conversation, so they always show."""
        asked = self.name == "ask_user_question" and self.result and not self.result.failed
        return show.details or bool(asked and self.card != TextCard(t("agent.unanswered")))

    def _summary(self) -> Row:
        card = self.card
        if isinstance(card, DiffCard):
            added = sum(file.added for file in card.files)
            removed = sum(file.removed for file in card.files)
            counts = (("added", f" +{added}"), ("removed", f" -{removed}"))
            return (("", " "), *counts[not added : 1 + bool(removed)])
        took = self.result.at - self.started if self.result else 0
        return (("muted", f"  {duration(took)}"),) if took >= 2 else ()

    def _heading(self, mark: Span, after: Row, cells: int) -> Row:
        name, title = one_line(self.name), one_line(self.title[:2000])
        row: Row = (mark, ("bold", f" {name}"), ("muted", f"  {title}"))
        room = cells - row_width(after)
        return (*clip(row, room), *after) if room >= 16 else clip(row, cells)


def _cause(result: ToolResult) -> str:
    """One line on why a call failed. A command says it last, other tools first."""
    card = result.card
    if isinstance(card, CommandCard) and card.status:
        last = clean_output(card.output[-2000:]).strip().rpartition("\n")[2]
        return " · ".join(filter(None, [t("transcript.exit", status=card.status), one_line(last)]))
    if isinstance(card, CommandCard) and card.note:
        return one_line(card.note)
    text = card.text if isinstance(card, TextCard) else result.text
    return one_line(text.strip()[:2000].partition("\n")[0])


class NoticeEntry(Entry):
    def __init__(self, text: str, level: str = "info") -> None:
        self.text, self.level = text, level

    @property
    def source(self) -> str:
        return self.text

    def lay_out(self, piece: int, show: Show) -> Sequence[Row]:
        return notice_rows(self.text, self.level, show.width)


def notice_rows(text: str, level: str, cells: int) -> list[Row]:
    mark, style = _NOTICES[level]
    return hang(wrap([(style, clean(text))], cells - 2), ((style, f"{mark} "),), _INDENT)


class DetailHint(Entry):
    """Ends a turn whose calls have more to show."""

    def pieces(self, show: Show) -> int:
        return 1 if show.details_key and not show.details else 0

    def lay_out(self, piece: int, show: Show) -> Sequence[Row]:
        hint = t("transcript.detail_hint", key=show.details_key)
        return [clip((*_INDENT, ("frame muted", hint)), show.width)]
