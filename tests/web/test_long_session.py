"""The page, undo and rewind, in a session whose earlier turns have left memory."""

from tests.support.model_server import Reply
from tests.support.paging import Served, kept_reading
from tests.support.terminal import run_patched

TURNS = 6
# Each list that has written a page leaves a folder, named for the class of its paging.
TINY_PAGES = """
import os
from moqi.host import paged
paged.KEPT, paged.PAGE_ITEMS, paged._PAGES_CACHED, paged._SKIPPED = 1, 2, 1, 0
write = paged._Pages.write
def noting(self, *args):
    if count := write(self, *args):
        os.makedirs(os.path.join(os.environ["HOME"], type(self._paging).__name__), exist_ok=True)
    return count
paged._Pages.write = noting
"""


def test_old_turns_are_read_undone_and_rewound(app, server, work, home):
    screen = run_patched(TINY_PAGES, server, work, "--web", "--permissions", "full")
    try:
        with kept_reading(screen):
            use(Served(screen), server, work, home.parent)
    finally:
        screen.close()


def use(served, server, work, user):
    def written():
        return sorted(int(each.stem) for each in work.glob("*.txt"))

    def entries(**opened):
        with served.stream(tab=state["tab"]["id"], start=0, **opened) as (_, messages):
            return next(messages)["entries"]

    screen, state = served.screen, served.state()
    (work / "old.md").write_text("pomegranate")
    for n in range(TURNS):
        calls = [("read", {"path": "old.md"}), ("write", {"path": f"{n}.txt", "content": "x"})]
        server.script(Reply(calls=calls), f"Reply {n}.")
        served.act(state, do="say", text=f"prompt {n}")
        screen.wait_for(f"Reply {n}.")
        served.state(lambda state: not state["tab"]["running"])
    assert (user / "Paging").exists() and (user / "EntryPaging").exists()

    whole = entries()
    assert all(f"prompt {n}" in str(whole) and f"Reply {n}." in str(whole) for n in range(TURNS))
    read = next(index for index, *drawn in whole if "old.md" in str(drawn))
    assert "pomegranate" not in str(whole)
    assert str(entries(calls=[read])).count("pomegranate") == 1

    for left in (TURNS - 1, TURNS - 2):
        preview = served.act(state, do="preview", of="undo").json()
        served.act(state, do="restore", id=preview["id"], choice=0).raise_for_status()
        assert written() == list(range(left))

    screen.say("/rewind")
    screen.wait_for("Rewind to before")
    screen.press(*["down"] * (TURNS - 2), "enter")
    screen.wait_for("Restore the files too?", "1.txt")
    screen.press("1")
    screen.until(lambda: screen.draft == "prompt 1")
    assert written() == [0]
    server.script("Another way.")
    screen.press("enter")
    screen.wait_for("Another way.")
    assert b"Reply 0." in server.bodies[-1] and b"Reply 1." not in server.bodies[-1]
    assert not server.rejections
