"""The transcript in the terminal's own scrollback: as it goes with `--inline`, or on exit."""

from itertools import islice

from moqi.app.panels.parts import title_row
from moqi.app.services import shared
from moqi.app.viewport import Position, Viewport
from moqi.config.settings import Settings
from moqi.render.inline_painter import InlinePainter
from moqi.render.layouts import LayoutOptions
from moqi.render.painter import Painter
from moqi.text.clean import one_line
from moqi.text.language import t
from moqi.text.rows import BLANK, Row, clip
from moqi.transcript.entries import CallEntry, ThoughtEntry
from moqi.transcript.fold import Transcript

BACKLOG_ROWS = 300  # of a resumed session
RETURN_ROWS = 100  # of a tab that was printed before
REDRAWN_ROWS = 1000  # when more or less detail is asked for
MOST_ROWS = 10_000  # at one time; few terminals keep more


def takes_mouse(settings: Settings, flag: bool | None, inline: bool) -> bool:
    """Inline, the terminal's own scrollback holds the transcript, and needs the wheel."""
    return settings.get("mouse", bool, not inline) if flag is None else flag


@shared
class Scrollback:
    def __init__(self, painter: Painter) -> None:
        self._painter = painter if isinstance(painter, InlinePainter) else None
        self._line = painter.line
        self.inline = self._painter is not None
        self._last: Viewport | None = None
        self._detail = (False, False, False)

    def catch_up(self, transcript: Transcript, viewport: Viewport, options: LayoutOptions) -> None:
        """Print the entries that can no longer change."""
        if self._painter is None:
            return
        was, self._last = self._last, viewport
        detail = options.details, options.brief, options.thinking
        redrawn = detail != self._detail and viewport is was and _has_detail(viewport)
        self._detail = detail
        end = transcript.final_until(viewport.printed, options.brief)
        if viewport is was and not redrawn:
            lead = [BLANK] if end and not viewport.printed else []
            self._painter.print_above(lead + _unprinted(viewport, options, end, MOST_ROWS))
            return
        if was:  # what is printed cannot be changed, so the conversation is printed again
            title = one_line(transcript.title) or t("sessions.untitled")
            self._painter.print_above([BLANK, title_row(title, options.width, "muted")])
        most = REDRAWN_ROWS if redrawn else BACKLOG_ROWS
        if viewport.printed and not redrawn:  # all that came meanwhile, after a little of the old
            most = len(_unprinted(viewport, options, end, MOST_ROWS)) + RETURN_ROWS
        viewport.printed = 0
        if rows := _unprinted(viewport, options, end, most):
            self._painter.print_above([BLANK, *rows])

    def rest(self, viewport: Viewport) -> str:
        """All that has not been printed, with its colours."""
        rows = _unprinted(viewport, viewport.options, len(viewport.entries), MOST_ROWS)
        return "\n".join(map(self._line, [*rows, BLANK]))


def _has_detail(viewport: Viewport) -> bool:
    printed = islice(viewport.entries, viewport.printed)
    return any(isinstance(entry, CallEntry | ThoughtEntry) for entry in printed)


def _unprinted(viewport: Viewport, options: LayoutOptions, end: int, most: int) -> list[Row]:
    """The last rows of the entries up to `end`, which count as printed from now on."""
    if end <= viewport.printed:
        return []
    viewport.options = options._replace(details_key="")  # a hint would stay there for good
    runs = viewport.above(Position(end), most + 1, viewport.printed)
    viewport.printed, viewport.options = end, options
    rows = [row for run in runs for row in run.rows]
    if len(rows) > most:
        rows[0] = clip((("muted", t("transcript.earlier")),), options.width)
    return rows
