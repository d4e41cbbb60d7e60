"""A long session keeps only its end in memory, and all of it can still be read."""

import asyncio
import errno
import gc
import os
import tracemalloc

import pytest

from moqi.app.viewport import Viewport
from moqi.host import paged
from moqi.host.paged import Paged, of_kind
from moqi.protocol.base import Event, latest
from moqi.protocol.cards import DiffCard, FileDiff, ReadCard
from moqi.protocol.events import LiveNotice, TitleChanged, ToolStarted, TurnEnded, TurnStarted
from moqi.protocol.messages import AssistantMessage, Reasoning, Text, ToolResult, UserMessage
from moqi.protocol.model import TextDelta
from moqi.render.export import to_markdown
from moqi.render.layouts import LayoutOptions
from moqi.store.family import fork_at
from moqi.store.journal import Journal
from moqi.store.paths import log_path
from moqi.store.reading import read_log
from moqi.store.timeline import last_turns, title_of, turn_starts
from moqi.transcript.entries import CallEntry, Entry
from moqi.transcript.fold import Transcript

OPTIONS = LayoutOptions(80, brief=True)


def turn(number, reads=3):
    yield from (UserMessage(f"prompt {number}"), TurnStarted())
    for read in range(reads):
        id = f"{number}-{read}"
        yield AssistantMessage([Reasoning("Hm.")])
        yield ToolStarted(id, "read", f"{id}.py")
        yield ToolResult(id, "text " * 100, card=ReadCard(f"{id}.py", "text"))
    yield ToolStarted("edit", "edit", "a.py")
    yield ToolResult("edit", "Edited.", card=DiffCard([FileDiff("a.py", "@@ -1 +1 @@\n-a\n+b\n")]))
    yield from (TextDelta("Reply"), AssistantMessage([Text(f"Reply {number}")]))
    yield from (LiveNotice(f"Only shown {number}"), TurnEnded("done"))


class Live:
    def __init__(self, work):
        self.journal, self.transcript = Journal.create(str(work)), Transcript()
        self.journal.listen(self.transcript.apply)

    def play(self, numbers, reads=3):
        events = [event for number in numbers for event in turn(number, reads)]
        for event in events:
            self.journal.emit(event)
        return events


@pytest.fixture
def live(work):
    yield (session := Live(work))
    session.journal.close()


def drawn(transcript):
    return Viewport(transcript.entries).rows(OPTIONS, 100_000)


def test_memory_levels_off(live):
    live.play(range(60))
    tracemalloc.start()
    try:
        held = []
        for start in (60, 160):
            live.play(range(start, start + 100))
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[1] - held[0] < 100 * 1000  # a turn is 7,000 bytes, and a page is more or less full


def test_all_of_it_is_drawn_exported_and_forked_as_before(live):
    live.journal.emit(TitleChanged("Named"))
    said = live.play(range(120))
    events, logged = live.journal.events, read_log(live.journal.id).events
    assert len(events.recent) < 400 < len(events) and len(live.transcript.entries.recent) < 400
    gc.collect()
    assert drawn(live.transcript) == drawn(Transcript(said))
    assert events == logged and list(reversed(events)) == logged[::-1]
    assert events[5:300:7] == logged[5:300:7] and events[:-3] == logged[:-3]
    assert (title_of(events), turn_starts(events)) == ("Named", turn_starts(logged))
    assert last_turns(events, 100) == last_turns(logged, 100)
    assert to_markdown(events[:], "") == to_markdown(logged, "")
    fork = fork_at(live.journal.header, events[:], cut := turn_starts(events)[7][0])
    fork.close()
    assert read_log(fork.id).events == logged[:cut]


def test_what_is_held_is_still_the_same_object(live):
    class Own(Entry):
        pass

    live.transcript.add(own := Own())
    live.play([0])
    prompt = latest(live.journal.events, UserMessage)
    call = next(of_kind(live.transcript.entries, CallEntry))
    live.play(range(1, 80))
    assert turn_starts(live.journal.events)[0][1] is prompt
    assert live.transcript.entries[call.index] is call and live.transcript.entries[0] is own
    assert call.after is live.transcript.entries[call.after.index]


def test_a_run_too_long_for_a_page_loses_no_call(live):
    live.play([0], reads=1200)
    live.play(range(1, 16))
    gc.collect()
    assert len(live.transcript.entries.recent) < 1300  # of 2,400
    text = "".join(text for row in drawn(live.transcript) for _, text in row)
    assert "0-0.py" in text and "Reply 0" in text
    runs = {each.run for each in of_kind(list(live.transcript.entries), CallEntry)} - {None}
    assert sum(len(run.calls) for run in runs) == 1200 + 15 * 3


def test_a_removed_log_is_written_again_whole(live):
    live.play(range(50))
    os.unlink(log_path(live.journal.id))
    live.play([50])
    assert len(turn_starts(read_log(live.journal.id).events)) == 51


def test_a_copy_is_read_in_a_thread_while_the_session_goes_on(live):
    async def both():
        reading = asyncio.create_task(asyncio.to_thread(list, live.journal.events[:]))
        await asyncio.sleep(0)
        live.play(range(50, 80))
        return await reading

    live.play(range(50))
    before = read_log(live.journal.id).events
    assert asyncio.run(both()) == before


def test_a_disk_that_fills_loses_nothing_and_is_tried_again(home, monkeypatch):
    def half_then_full(descriptor, data):
        os.write(descriptor, data[: len(data) // 2])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def add(count):
        for _ in range(count):
            items.recent.append(str(len(items)))
            items.page_out(len(items.recent))

    home.mkdir(exist_ok=True)
    items = Paged([])
    add(600)
    with monkeypatch.context() as full:
        full.setattr(paged, "write_record", half_then_full)
        add(1000)
    assert len(items.recent) > 1000
    add(300)
    assert len(items.recent) < 400 and items == [str(number) for number in range(1900)]


def test_an_event_that_cannot_be_pickled_stays(live):
    class Local(Event):
        pass

    live.journal.emit(event := Local())
    live.play(range(40))
    assert latest(live.journal.events, Local) is event is live.journal.events[0]
