"""The panel in which a side question's answer streams in."""

from moqi.chat.pager import Pager
from moqi.protocol.agent import AsideDelta, AsideEnded
from moqi.render.entries import ReplyEntry, Show, notice_rows
from moqi.render.motion import spinner
from moqi.text.clean import clean
from moqi.text.language import t
from moqi.text.rows import BLANK, Row
from moqi.text.wrap import wrap


class AsidePanel(Pager):
    def __init__(self, question: str, warnings: list[str]) -> None:
        super().__init__(t("aside.title"), self._rows)
        self.ended: AsideEnded | None = None
        self._question, self._warnings = question, warnings
        self._answer = ReplyEntry()

    def apply(self, event: AsideDelta | AsideEnded) -> None:
        if isinstance(event, AsideEnded):
            self.ended = event
        elif event.restart:
            self._answer = ReplyEntry()
        else:
            self._answer.document.append(event.text)
        self.scroller.refresh()

    def _rows(self, width: int) -> list[Row]:
        rows = wrap([("user", clean(self._question))], width)
        for warning in self._warnings:
            rows += notice_rows(warning, "warning", width)
        rows.append(BLANK)
        for piece in range(self._answer.pieces(Show(width))):
            rows += self._answer.rows(piece, Show(width))
        if self.ended is None:
            rows.append((("accent", spinner()),))
        elif self.ended.error:
            rows += notice_rows(self.ended.error, "error", width)
        return rows
