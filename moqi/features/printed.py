"""Shows what a plugin or library printed, since it must not reach the screen by itself."""

from moqi.app.registry import on
from moqi.render.layouts import LAYOUTS, NoticeLayout
from moqi.text.clean import clean_output
from moqi.text.redact import redact
from moqi.transcript.entries import NoticeEntry
from moqi.transcript.fold import Transcript

KEPT = 2000  # characters, of one run of prints


class PrintedEntry(NoticeEntry):
    def __init__(self, raw: bytes) -> None:
        self.raw = raw[-4 * KEPT :]
        super().__init__(redact(clean_output(self.raw.decode(errors="replace"))).strip()[-KEPT:])


LAYOUTS[PrintedEntry] = NoticeLayout


@on("printed")
def show_printed(transcript: Transcript, data: bytes) -> None:
    if transcript.entries and isinstance(last := transcript.entries[-1], PrintedEntry):
        transcript.replace_last(PrintedEntry(last.raw + data))
    else:
        transcript.add(PrintedEntry(data))
