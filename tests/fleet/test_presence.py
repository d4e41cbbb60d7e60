import asyncio
import os
import time

from moqi.fleet import presence as presence_module
from moqi.fleet.presence import Presence, open_sessions
from moqi.protocol.asks import ApprovalRequested, AskSettled
from moqi.protocol.events import TitleChanged, TurnEnded, TurnStarted
from moqi.protocol.messages import UserMessage
from moqi.store.journal import Journal
from tests.support.logs import stored


def statuses():
    return [record.status for record in open_sessions()]


def test_the_title_is_looked_for_only_when_it_changes(monkeypatch):
    looks, title_of = [], presence_module.title_of
    monkeypatch.setattr(presence_module, "title_of", lambda e: looks.append(1) or title_of(e))

    async def titles():
        journal, seen = Journal.create("/project"), []
        presence = Presence(journal)
        for first in (UserMessage("one"), UserMessage("two"), TitleChanged("A"), TitleChanged("")):
            for event in (first, TurnStarted(), TurnEnded("done")):
                journal.emit(event)
            seen += [record.title for record in open_sessions()]
        presence.close()
        journal.close()
        return seen

    assert (asyncio.run(titles()), len(looks)) == (["one", "one", "A", "one"], 3)


def backdate(home, seconds):
    for path in (home / "presence").iterdir():
        os.utime(path, (time.time() - seconds,) * 2)


def test_the_record_follows_the_turn_and_nothing_ticks_after_it(home):
    async def scenario():
        journal = Journal.create("/project")
        presence = Presence(journal)
        assert not home.exists()
        journal.emit(UserMessage("index it"))
        for event, status in [
            (TurnStarted(), "running"),
            (ApprovalRequested("1", "bash", "make"), "waiting"),
            (AskSettled("1"), "running"),
            (TurnEnded("done"), "unread"),
        ]:
            journal.emit(event)
            assert statuses() == [status]
        presence.seen()
        assert [(r.title, r.status) for r in open_sessions()] == [("index it", "idle")]
        assert all(timer.cancelled() for timer in asyncio.get_running_loop()._scheduled)
        presence.close()
        assert statuses() == []

    asyncio.run(scenario())


def test_a_running_session_is_stale_until_its_heart_beats_again(home, monkeypatch):
    monkeypatch.setattr(presence_module, "HEARTBEAT", 0.01)

    async def scenario():
        journals = [Journal.open(stored(name)) for name in ("busy", "resting")]
        for journal in journals:
            Presence(journal)
        journals[0].emit(TurnStarted())
        backdate(home, 600)
        assert statuses() == ["idle", "stale"]
        while statuses() != ["running", "idle"]:
            await asyncio.sleep(0.01)

    asyncio.run(scenario())


def test_a_dead_processs_record_is_stale_and_later_forgotten(home):
    journal = Journal.open(stored("one"))
    Presence(journal)
    journal.close()
    assert statuses() == ["stale"]
    backdate(home, 2 * 86_400)
    assert statuses() == [] and not list((home / "presence").iterdir())
