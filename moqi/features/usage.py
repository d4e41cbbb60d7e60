"""`/usage`: a session's tokens and cost, by what used them."""

import asyncio
from collections.abc import Iterable

from msgspec import Struct

from moqi.app.flash import Flash
from moqi.app.panels.pager import Pager
from moqi.app.registry import command
from moqi.app.tabs import Tab
from moqi.protocol.base import Event
from moqi.protocol.events import Spent
from moqi.protocol.messages import AssistantMessage, Usage
from moqi.text.amounts import dollars, short_count
from moqi.text.clean import one_line
from moqi.text.language import t
from moqi.text.rows import BLANK, Row, clip, pad, width
from moqi.text.wrap import wrap

_GAP = 3


class Tally(Struct):
    requests: int = 0
    input: int = 0
    cached: int = 0
    output: int = 0
    cost: float = 0
    unpriced: int = 0  # requests whose price is not known

    def add(self, usage: Usage) -> None:
        self.requests += 1
        self.input += usage.input
        self.cached += usage.cache_read
        self.output += usage.output
        self.cost += usage.cost or 0
        if usage.cost is None:
            self.unpriced += 1

    def cells(self) -> list[str]:
        cost = f"≥{dollars(self.cost)}" if self.unpriced else dollars(self.cost)
        counts = map(short_count, (self.input, self.cached, self.output))
        return [str(self.requests), *counts, "–" if self.unpriced == self.requests else cost]


def tallies(events: Iterable[Event]) -> tuple[dict[str, Tally], Tally]:
    """One for each model of the conversation and each other use, and the total."""
    parts: dict[str, Tally] = {}
    total = Tally()
    for event in events:
        if isinstance(event, AssistantMessage | Spent) and event.usage:
            name = t(f"usage.{event.on}") if isinstance(event, Spent) else event.model
            if isinstance(event, Spent) and event.on == "subagent" and event.model:
                name = f"{name} · {event.model}"  # a profile may have a model of its own
            parts.setdefault(name, Tally()).add(event.usage)
            total.add(event.usage)
    return parts, total


def usage_rows(parts: dict[str, Tally], total: Tally, context: str, cells: int) -> list[Row]:
    heads = [t(f"usage.{name}") for name in ("requests", "input", "cached", "output", "cost")]
    lines = [("", one_line(name), tally.cells()) for name, tally in parts.items()]
    if len(lines) > 1:
        lines.append(("bold", t("usage.total"), total.cells()))
    notes = [context, t("usage.unpriced") if total.unpriced else ""]
    table = _table([("muted", "", heads), *lines], cells) or _list(heads, lines, cells)
    return [*table, BLANK, *wrap([("muted", "\n".join(filter(None, notes)))], cells)]


def _table(lines: list[tuple[str, str, list[str]]], cells: int) -> list[Row]:
    """No rows if the columns do not fit."""
    columns = [
        max(map(width, column)) + _GAP for column in zip(*(v for *_, v in lines), strict=True)
    ]
    if (room := cells - sum(columns)) < 12:
        return []
    names = min(max(width(name) for _, name, _ in lines), room)
    rows: list[Row] = []
    for style, name, values in lines:
        right = (" " * (size - width(v)) + v for size, v in zip(columns, values, strict=True))
        rows.append((*pad(((style, name),), names), (style, "".join(right))))
    return rows


def _list(heads: list[str], lines: list[tuple[str, str, list[str]]], cells: int) -> list[Row]:
    rows: list[Row] = []
    for _, name, values in lines:
        figures = " · ".join(f"{head} {value}" for head, value in zip(heads, values, strict=True))
        rows += [clip((("bold", name),), cells), *wrap([("", figures)], cells)]
    return rows


@command("usage")
async def usage(tab: Tab, flash: Flash) -> None:
    parts, total = await asyncio.to_thread(tallies, tab.journal.events[:])
    if not parts:
        flash(t("usage.none"))
        return
    used, size = tab.transcript.meter.context_used, tab.transcript.meter.context_size
    fill = f" / {short_count(size)} ({used / size:.0%})" if size else ""
    context = t("usage.context", fill=short_count(used) + fill)
    await tab.modals.ask(Pager(t("usage.name"), lambda at: usage_rows(parts, total, context, at)))
