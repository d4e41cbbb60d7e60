"""The parts of `test_disk.py` that run where the home is on the small disk."""

import asyncio
import collections
import contextlib
import os
import random
import sys
from pathlib import Path

from moqi import api
from moqi.agent.memory.notes import Notebook
from moqi.agent.memory.writing import write_note
from moqi.config import variants
from moqi.host.files import place
from moqi.launch.importing.saving import import_log
from moqi.providers.accounts import Account, changing_accounts
from tests.endurance import samples
from tests.support.files import put
from tests.support.trees import tree

PAGE = 4096


def _note(work, text):
    write_note(Notebook(str(work)), "A note", text, "user", {}).carry_out()


def _variant(work, text):
    variants.store({"AGENTS.md": text, "prompts/a.md": text})


def _account(work, text):
    with changing_accounts() as accounts:
        accounts.saved[text[:3]] = Account(key_command=text)


def _import(work, text):
    import_log(str(put(work / "log", samples.LOGS[0].replace(b"Go", text.encode()))), str(work))


WRITERS = (_note, _variant, _account, _import)


def write_each(work, text):
    for write in WRITERS:
        write(work, text)


def leave_room(pages):
    filler = place("data", "filler")
    with contextlib.suppress(OSError), open(filler, "ab", buffering=0) as file:
        while True:
            file.write(bytes(PAGE))
    os.truncate(filler, max(filler.stat().st_size - pages * PAGE, 0))


def stored():
    """Every file that holds something, less the cache."""
    found = tree(place("data")).items()
    return {
        path: state[2]
        for path, state in found
        if state[0] == "file" and state[2] and not path.startswith(("cache/", "filler"))
    }


def writers(work, cause):
    """Each is given one more page at a time, so that it runs out at each of its writes."""
    is_full, refusals = "space" in cause, 0
    for write in WRITERS:
        for pages in range(30 if is_full else 1):
            if is_full:
                leave_room(pages)
            before = stored()
            try:
                write(work, "new " * 1500)
            except api.MoqiError as error:
                assert cause in str(error) and stored() == before, (write, pages, error)
                refusals += 1
            else:
                assert pages and stored() != before, write
                break
        else:
            assert not is_full, write
    print(refusals, "writes refused")


async def undo(work, url, seed):
    """The disk fills up at any step. Whatever a step deletes or overwrites can be had again."""
    chance, tally = random.Random(seed), collections.Counter()
    flags = {"base_url": url, "model": "test-model", "permissions": "full"}

    def squeeze():
        leave_room(chance.choice([0, 1, 2, 4, 8, 16, 24, 32, 48, 200]))

    async def attempt(step):
        try:
            tally[step.__name__] += 1
            return await step()
        except api.MoqiError as error:
            tally["refused"] += 1
            return str(error)

    before = tree(work)
    leave_room(200)
    if is_cramped := chance.random() < 0.25:
        squeeze()
    async with api.open_session(work, **flags) as session:
        said = " ".join([getattr(event, "text", "") async for event in session.send("go")])
        assert "Done." in said
        after, reports = tree(work), []
        for step in (session.undo, session.redo):
            squeeze()
            reports.append(await attempt(step))
            assert all(state in (before.get(p), after.get(p)) for p, state in tree(work).items())
        leave_room(200)
        reports.append(await attempt(session.redo))
        assert tree(work) == after, reports
        reports.append(await attempt(session.undo))
        if tree(work) != before:  # there was no room for the first copies, which it must say
            assert is_cramped and ("No space left" in said or "disk is full" in said), reports
            tally["not undoable"] += 1
            reports.append(await attempt(session.redo))
            assert tree(work) == after, reports
    print(dict(tally))


if __name__ == "__main__":
    part, folder, *more = sys.argv[1:]
    if part == "undo":
        asyncio.run(undo(Path(folder), *more))
    else:
        writers(Path(folder), *more)
