"""How the entries of past turns leave memory, and come back."""

from moqi.host.paged import Paging
from moqi.transcript.entries import CallEntry, Entry, ThoughtEntry


class EntryPaging(Paging[Entry]):
    """A call is pickled without its neighbours, so those of a page are joined again here."""

    def can_leave(self, item: Entry) -> bool:
        """A feature may go on changing an entry of its own."""
        return type(item).__module__ == Entry.__module__ and item.settled()

    def can_start_page(self, item: Entry) -> bool:
        return not isinstance(item, CallEntry | ThoughtEntry)

    def left(self, page: list[Entry]) -> None:
        """A run that was too long for a page becomes two."""
        calls = [each for each in page if isinstance(each, CallEntry)]
        if calls and (after := calls[-1].after):
            after.regroup()
            calls[-1].after = after.before = None

    def returned(self, page: list[Entry]) -> None:
        before = None
        for call in (each for each in page if isinstance(each, CallEntry)):
            if before and call.had_before:
                before.after, call.before = call, before
            before = call
