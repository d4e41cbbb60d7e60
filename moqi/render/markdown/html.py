"""Markdown as HTML, from the same pieces and spans as the terminal shows.

All text passes through `spans_html`, which escapes it; a link needs a style that only a safe
destination is given.
"""

import sys
from collections.abc import Iterable, Iterator
from html import escape
from itertools import groupby

from moqi.render.links import with_links
from moqi.render.markdown.document import Document
from moqi.render.markdown.inline import inline_spans
from moqi.render.markdown.layout import alert_title, math_spans
from moqi.render.markdown.pieces import QUOTE, Container, Piece
from moqi.render.markdown.tables import read_cells
from moqi.text.clean import clean
from moqi.text.rows import Span

_TAGS = {"bold": "strong", "italic": "em", "strike": "s", "code": "code"}
_ROOM = 80  # columns, for a formula
_SIDES = {"<": "", "^": ' class="center"', ">": ' class="right"'}


def spans_html(spans: Iterable[Span]) -> str:
    return "".join(_span(style, text) for style, text in spans if text)


def _span(style: str, text: str) -> str:
    html = escape(text, quote=False)
    for word in style.split():
        if word.startswith("@"):
            html = f'<a href="{escape(word[1:])}" rel="noreferrer">{html}</a>'
        elif word in _TAGS:
            html = f"<{_TAGS[word]}>{html}</{_TAGS[word]}>"
        elif word != "link":
            html = f'<span class="{escape(word.removeprefix("code."))}">{html}</span>'
    return html


def markdown_html(text: str) -> str:
    return "".join(html for _, html in html_blocks(Document(text)))


def html_blocks(
    document: Document, start: int = 0, most: int = sys.maxsize
) -> Iterator[tuple[int, str]]:
    """Each outermost element, with its first piece, from the one that begins at piece `start`.
    A fence or a list of over `most` pieces becomes several."""
    pieces = document.pieces
    html: list[str] = []
    held: tuple[Container, ...] = ()
    for _, group in groupby(range(start, len(pieces)), lambda at: _block_of(pieces[at], at, most)):
        indices = list(group)
        first = pieces[indices[0]]
        joins = _are_siblings(held, first.containers) and indices[0] - start < most
        if html and not (first.continued or joins):
            yield start, "".join([*html, *_move(held, (), 0)])
            start, html, held = indices[0], [], ()
        html += _move(held, first.containers, first.continued)
        html.append(_block(document, indices))
        held = first.containers
    if html:
        yield start, "".join([*html, *_move(held, (), 0)])


def _are_siblings(ending: tuple[Container, ...], starting: tuple[Container, ...]) -> bool:
    return bool(ending and starting) and _tag(ending[0]) == _tag(starting[0]) != "blockquote"


def _block_of(piece: Piece, index: int, most: int) -> int:
    if piece.kind == "code" and not piece.containers:
        return index - (index - piece.first) % most
    return piece.first if piece.kind in ("code", "header", "row") else index


def _move(old: tuple[Container, ...], new: tuple[Container, ...], kept: int) -> Iterator[str]:
    """Close the containers that have ended and open the new ones. A next item keeps its list."""
    ending, starting = old[kept:], new[kept:]
    sibling = _are_siblings(ending, starting)
    for depth in reversed(range(len(ending))):
        if ending[depth].marker != QUOTE:
            yield "</li>"
        if depth or not sibling:
            yield f"</{_tag(ending[depth])}>"
    for depth, container in enumerate(starting):
        if depth or not sibling:
            alert = f' class="alert {container.alert}"' if container.alert else ""
            yield f"<{_tag(container)}{alert}>"
        if container.marker != QUOTE:
            number = "" if container.number is None else f' value="{container.number}"'
            task = {None: "", True: ' class="done"', False: ' class="todo"'}[container.done]
            yield f"<li{number}{task}>"


def _tag(container: Container) -> str:
    if container.marker == QUOTE:
        return "blockquote"
    return "ul" if container.number is None else "ol"


def _block(document: Document, indices: list[int]) -> str:
    pieces = document.pieces
    piece = pieces[indices[0]]
    match piece.kind:
        case "code":
            lines = (
                ("" if pieces[i].joined else "\n") + spans_html(document.code(i)) for i in indices
            )
            more = "" if indices[0] == piece.first else ' class="more"'
            return f"<pre{more}>{''.join(lines)}</pre>"  # a browser drops the newline after <pre>
        case "header":
            rows = "".join(_table_row(document, pieces[index]) for index in indices)
            return f'<div class="scroll"><table>{rows}</table></div>'
        case "rule":
            return "<hr>"
        case "alert":
            return f'<p class="title">{escape(alert_title(piece.text)[1])}</p>'
        case "math":
            return f'<p class="math">{spans_html(math_spans(piece.text, _ROOM))}</p>'
        case "label":
            return f'<div class="label">{spans_html([("", clean(piece.text))])}</div>'
        case "definition":
            return f"<p>{spans_html(with_links(clean(piece.text), 'muted'))}</p>"
    tag = f"h{min(len(piece.info) + 1, 6)}" if piece.kind == "heading" else "p"
    spans = inline_spans(piece.text, document.references, room=_ROOM)
    is_in_columns = "\\\\" in piece.text and spans != inline_spans(piece.text, document.references)
    kind = ' class="math"' if is_in_columns else ""
    return f"<{tag}{kind}>{spans_html(spans)}</{tag}>"


def _table_row(document: Document, piece: Piece) -> str:
    tag = "th" if piece.kind == "header" else "td"
    cells = zip(read_cells(piece, document.references, False), piece.info, strict=True)
    html = "".join(f"<{tag}{_SIDES[side]}>{spans_html(cell)}</{tag}>" for cell, side in cells)
    return f"<tr>{html}</tr>"
