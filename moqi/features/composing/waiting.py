"""Keeps on disk what waits beside the draft: prompts that have not gone yet, and attached output.
If the app ends, they come back as part of the draft."""

import contextlib

from moqi.app.tabs import Tab
from moqi.store.drafts import DraftEdit, DraftFile


class WaitingKeeper:
    def __init__(self, tab: Tab, file: DraftFile) -> None:
        self._tab, self._file = tab, file
        self._written = DraftEdit()
        self._closed = False
        tab.composer.on_enclosed = self.write

    def write(self, _: object = None) -> None:
        composer, outputs = self._tab.composer, []
        for each in composer.unsent_enclosures:
            if not each.text.done():
                each.text.remove_done_callback(self.write)
                each.text.add_done_callback(self.write)
            elif not (each.text.cancelled() or each.text.exception()):
                outputs.append(each.attachment)
        leaving = [draft for draft, _ in composer.leaving]
        text = "\n".join([*self._tab.transcript.waiting_prompts, *(each.text for each in leaving)])
        held = {token: each for draft in leaving for token, each in draft.held.items()}
        whole = DraftEdit(text=text, held=held, outputs=outputs)
        if self._closed or whole == self._written:
            return
        with contextlib.suppress(OSError):  # the draft has already reported such a disk
            if text or outputs:
                self._file.start(whole)
            else:
                self._file.remove()
            self._written = whole

    def close(self) -> None:
        self._closed = True
        self._file.remove()
