import asyncio
import json
import os
import random
import resource
import shutil
import signal
import stat
import subprocess
import sys
import threading

import pytest

from moqi.errors import MoqiError
from moqi.host.files import has_writer
from moqi.protocol.events import LiveNotice, ModeChanged, Notice, TurnEnded, TurnStarted
from moqi.protocol.messages import AssistantMessage, Image, Text, UserMessage
from moqi.protocol.model import ReasoningDelta, Retrying, TextDelta
from moqi.store import journal as journal_module
from moqi.store.follow import Follower
from moqi.store.journal import Journal
from moqi.store.listing import newest
from moqi.store.paths import log_path, sessions_folder, stored_ids
from moqi.store.reading import read_log
from tests.support.logs import prompts, stored, turn


def notices(journal):
    told = []
    journal.listen(lambda event: isinstance(event, LiveNotice) and told.append(event.text))
    return told


def test_nothing_is_written_before_the_first_prompt(home):
    journal = Journal.create("/project")
    journal.emit(ModeChanged("ask"))
    assert {path.name for path in home.glob("*")} <= {"cache"}  # of the language catalog
    journal.emit(UserMessage("你好", images=[Image("image/png", b"\x89\x00\n")]))
    assert read_log(journal.id).events == journal.events
    assert len(journal.events) == 2
    assert stat.S_IMODE(log_path(journal.id).stat().st_mode) == 0o600
    assert stat.S_IMODE(sessions_folder().stat().st_mode) == 0o700


def test_listeners_hear_live_events_that_are_not_stored():
    journal, heard = Journal.open(stored("one")), []
    stop = journal.listen(heard.append)
    journal.emit(notice := LiveNotice("for now"))
    stop()
    journal.emit(LiveNotice("unheard"))
    assert heard == [notice]
    assert notice not in [*journal.events, *read_log(journal.id).events]


def test_an_unchanged_announcement_does_not_touch_the_log():
    journal = Journal.open(stored("one"))
    journal.emit(ModeChanged("ask"))
    before = log_path(journal.id).read_bytes()
    journal.emit(ModeChanged("ask"))
    assert log_path(journal.id).read_bytes() == before
    journal.emit(ModeChanged("full"))
    assert read_log(journal.id).events[-1].mode == "full"


def test_deltas_reach_the_log_in_batches_and_leave_no_timer(monkeypatch):
    monkeypatch.setattr(journal_module, "BATCH_SECONDS", 0.01)

    async def stream():
        journal = Journal.open(stored("one"))
        follower = Follower(journal.id)
        for delta in (ReasoningDelta("h"), ReasoningDelta("m"), TextDelta("a"), TextDelta("b")):
            journal.emit(delta)
        assert follower.poll() == []
        while not (batch := follower.poll()):
            await asyncio.sleep(0.01)
        assert [(type(e), e.text) for e in batch] == [(ReasoningDelta, "hm"), (TextDelta, "ab")]
        journal.emit(TextDelta("c"))
        journal.emit(reply := AssistantMessage([Text("abc")]))
        assert follower.poll() == [reply]
        assert all(timer.cancelled() for timer in asyncio.get_running_loop()._scheduled)

    asyncio.run(stream())


def test_a_killed_process_keeps_its_text_and_frees_the_session():
    script = """
import asyncio
from moqi.store.journal import *
async def main():
    journal = Journal.create("/project")
    journal.emit(UserMessage("go"))
    journal.emit(TextDelta("half a "))
    journal.emit(TextDelta("reply"))
    await asyncio.sleep(BATCH_SECONDS + 0.1)
    os.kill(os.getpid(), 9)
asyncio.run(main())
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    journal = Journal.open(newest("/project"))
    assert (journal.events[-1].text, journal.warnings) == ("half a reply", [])
    journal.emit(AssistantMessage([Text("half a reply")], stop="interrupted"))
    assert [type(e) for e in read_log(journal.id).events] == [UserMessage, AssistantMessage]


@pytest.mark.parametrize("seed", range(20))
def test_what_is_read_back_is_what_was_held(seed):
    def merged(events):
        runs = []
        for event in events:
            text = getattr(event, "text", "")
            if runs and runs[-1][0] is type(event) in (TextDelta, ReasoningDelta):
                runs[-1][1] += text
            else:
                runs.append([type(event), text])
        return runs

    rng = random.Random(seed)
    kinds = [TextDelta] * 4 + [ReasoningDelta, Notice, UserMessage]
    kinds += [lambda s: AssistantMessage([Text(s)]), lambda s: Retrying(s, 1, 2, 0)]
    kinds += [lambda _: TurnStarted(), lambda _: TurnEnded("done")]
    journal = Journal.open(stored("one"))
    for _ in range(200):
        journal.emit(rng.choice(kinds)("".join(rng.choices('a中\n\r\0"\\\u2028', k=3))))
    journal.close()
    assert merged(read_log(journal.id).events) == merged(journal.events)


def test_half_a_surrogate_pair_is_replaced():
    assert prompts(read_log(stored("a\ud83eb")).events) == ["a\ufffdb"]


def test_a_torn_log_keeps_every_intact_record():
    session_id = stored("one", "two", "three")
    lines = log_path(session_id).read_bytes().splitlines(keepends=True)
    log_path(session_id).write_bytes(b"".join([*lines[:5], b"\0" * 4096, *lines[5:]])[:-20])
    journal = Journal.open(session_id)
    assert len(journal.events) == 11
    assert "2 damaged lines" in notices(journal)[0]
    turn(journal, "four")
    journal.close()
    assert prompts(Journal.open(session_id).events) == ["one", "two", "three", "four"]


def test_a_log_cut_anywhere_can_be_continued():
    session_id = stored(("一", "二"))
    whole = log_path(session_id).read_bytes()
    for size in range(len(whole)):
        log_path(session_id).write_bytes(whole[:size])
        journal = Journal.open(session_id)
        before = list(journal.events)
        assert len(before) >= whole[:size].count(b"\n") - 1
        journal.emit(message := UserMessage("more"))
        journal.close()
        assert read_log(session_id).events == [*before, message]


def test_a_log_saved_by_an_editor_is_not_damaged():
    session_id = stored("one", "two")
    path = log_path(session_id)
    path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    log = read_log(session_id)
    assert (prompts(log.events), log.damaged) == (["one", "two"], 0)
    assert newest("/project") == session_id


def test_unknown_events_and_fields_are_skipped_without_complaint():
    session_id = stored("one")
    with log_path(session_id).open("a") as file:
        print(json.dumps({"type": "from_the_future"}), file=file)
        print(json.dumps({"type": "user_message", "text": "two", "mood": 3}), file=file)
    journal = Journal.open(session_id)
    assert (prompts(journal.events), journal.warnings) == (["one", "two"], [])


def test_a_newer_format_is_refused_and_left_alone():
    session_id = stored("one")
    log_path(session_id).write_text(newer := '{"moqi":2,"id":["any", "shape"]}\n')
    for _ in range(2):  # the first refusal must not keep the lock
        with pytest.raises(MoqiError, match="newer moqi"):
            Journal.open(session_id)
    assert log_path(session_id).read_text() == newer


def test_a_second_writer_is_told_and_gets_a_fork():
    first = Journal.open(stored("shared"))
    first.emit(UserMessage("in flight"))
    second = Journal.open(first.id)
    assert "open in another moqi" in notices(second)[0]
    assert stored_ids() == [first.id]
    turn(second, "from the second")
    turn(first, "from the first")
    assert prompts(read_log(first.id).events) == ["shared", "in flight", "from the first"]
    assert prompts(read_log(second.id).events) == ["shared", "from the second"]
    assert second.header.parent == first.id


def test_many_processes_resuming_one_session_lose_no_turn():
    session_id = stored("start")
    script = """
import sys
from tests.support.logs import *
for n in range(10):
    journal = Journal.open(sys.argv[1])
    turn(journal, f"{sys.argv[2]}{n}")
    journal.close()
"""
    writers = [subprocess.Popen([sys.executable, "-c", script, session_id, c]) for c in "abcd"]
    assert [writer.wait() for writer in writers] == [0] * 4
    logs = [read_log(each) for each in stored_ids()]
    sent = {text for log in logs for text in prompts(log.events)}
    assert sent == {"start"} | {f"{c}{n}" for c in "abcd" for n in range(10)}
    assert not any(log.damaged for log in logs)


def test_a_full_disk_is_reported_once_and_caught_up_with():
    journal = Journal.open(stored("one"))
    told = notices(journal)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (log_path(journal.id).stat().st_size + 9, limits[1]))
    try:
        turn(journal, "two")
        turn(journal, "three")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(told) == 1 and "not being saved" in told[0]
    turn(journal, "four")
    assert len(told) == 2 and "saved again" in told[1]
    assert read_log(journal.id)[1:] == (journal.events, 0)


@pytest.mark.parametrize("replaced", [False, True])
def test_turns_go_on_being_stored_when_another_program_takes_the_file_away(replaced):
    journal = Journal.open(stored("one secret"))
    path = log_path(journal.id)
    edited = path.read_bytes().replace(b" secret", b"").rstrip()
    path.unlink()
    if replaced:
        path.write_bytes(edited)
    turn(journal, "two")
    log = read_log(journal.id)
    assert (prompts(log.events), log.damaged) == (["one" if replaced else "one secret", "two"], 0)
    assert has_writer(path)


def test_a_replaced_log_that_has_a_new_writer_is_waited_for():
    first = Journal.open(stored("one"))
    told, path = notices(first), log_path(first.id)
    os.replace(shutil.copy(path, path.with_suffix(".new")), path)
    second = Journal.open(first.id)
    turn(first, "from the first")
    turn(second, "from the second")
    assert len(told) == 1 and "not being saved" in told[0]
    second.close()
    first.close()
    assert prompts(read_log(first.id).events) == ["one", "from the second", "from the first"]


def test_a_finished_turn_is_flushed_to_the_disk_off_the_loop_and_without_the_lock(monkeypatch):
    session_id, flushed, reopened = stored("one"), [], threading.Event()

    def slow_fsync(descriptor):
        flushed.append((os.fstat(descriptor).st_ino, reopened.wait(20)))

    async def chat():
        journal = Journal.open(session_id)
        turn(journal, "two")
        journal.close()
        assert Journal.open(session_id).id == session_id
        reopened.set()

    monkeypatch.setattr(os, "fsync", slow_fsync)
    asyncio.run(chat())
    paths = log_path(session_id), sessions_folder()
    assert flushed == [(path.stat().st_ino, True) for path in paths]


def test_a_home_that_cannot_be_written_does_not_stop_the_chat(home):
    home.write_text("a file where the folder should be")
    journal = Journal.create("/project")
    told = notices(journal)
    turn(journal, "one")
    assert len(told) == 1 and newest("/project") is None
    home.unlink()
    journal.close()
    assert prompts(read_log(journal.id).events) == ["one"]


@pytest.mark.parametrize("name", ["", " ", "..", "../outside", "a/b", "a\0", "*", "x" * 5000])
def test_an_id_is_never_a_path(name, home):
    shutil.copy(log_path(stored("one")), home / "outside.jsonl")
    for wanted in (name, str(home / "outside")):
        with pytest.raises(MoqiError, match="no session"):
            Journal.open(wanted)


def test_a_prefix_names_one_session_in_any_case():
    for name in ("abc1", "abd2"):
        os.rename(log_path(stored(name)), log_path(name))
    assert Journal.open(" ABC ").id == "abc1"
    with pytest.raises(MoqiError, match="2 sessions start with"):
        Journal.open("ab")


def test_the_newest_session_is_this_folders_and_no_subagent(home):
    stored("old", modified=1)
    wanted = stored("new", modified=2)
    stored("elsewhere", cwd="/other", modified=3)
    stored("helper", parent=wanted, subagent=True, modified=4)
    assert (newest("/project"), newest("/nowhere")) == (wanted, None)
    shutil.rmtree(home / "cache")
    assert newest("/project") == wanted


def test_a_follower_waits_for_whole_lines_and_sees_the_end():
    journal = Journal.open(stored("one"))
    follower = Follower(journal.id[:6])
    assert (prompts(follower.events), follower.link) == (["one"], "live")
    journal.close()
    with log_path(journal.id).open("ab", buffering=0) as file:
        file.write(b'{"type":"user_message",')
        assert (follower.poll(), follower.link) == ([], "history")
        file.write(b'"text":"two"}\n')
    assert prompts(follower.poll()) == ["two"]
    log_path(journal.id).unlink()
    assert (follower.poll(), follower.link) == ([], "gone")


def test_listeners_hear_what_one_of_them_emits_in_the_order_of_the_log():
    journal, first, last = Journal.create("/work"), [], []

    def start_the_next(event):
        if isinstance(event, TurnEnded):
            journal.emit(TurnStarted())

    for listener in (first.append, start_the_next, last.append):
        journal.listen(listener)
    journal.emit(TurnEnded("done"))
    assert [type(event) for event in journal.events] == [TurnEnded, TurnStarted]
    assert first == last == journal.events


def test_a_listener_that_raises_harms_neither_the_others_nor_the_backend():
    journal, heard, faults = Journal.create("/work"), [], []
    journal.listen(lambda _: 1 / 0)
    journal.listen(heard.append)

    async def emit():
        asyncio.get_running_loop().set_exception_handler(lambda _, it: faults.append(it))
        journal.emit(TurnStarted())
        journal.emit(TurnEnded("done"))

    asyncio.run(emit())
    assert heard == journal.events and len(heard) == 2
    assert [type(fault["exception"]) for fault in faults] == [ZeroDivisionError] * 2
