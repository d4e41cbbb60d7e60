"""Undo, fork, rewind, rename and trust, through the Python API."""

from functools import partial

import pytest

from moqi.api import MoqiError
from moqi.protocol.messages import UserMessage
from tests.support.driver import sent
from tests.support.library import in_session
from tests.support.model_server import Reply


@pytest.fixture
def run(server, work):
    return partial(in_session, server, work, permissions="full")


async def write(session, server, name):
    server.script(Reply(calls=[("write", {"path": name, "content": "agent\n"})]), "Done.")
    await session.ask(f"make {name}")


def prompts(session):
    return [event.text for event in session.events if isinstance(event, UserMessage)]


def test_undo_previews_and_restores_but_leaves_what_the_user_changed(run, server, work):
    async def steps(session):
        with pytest.raises(MoqiError, match="nothing to undo"):
            await session.undo()
        for name in "abc":
            await write(session, server, name)
        (work / "b").write_text("mine\n")
        assert [each.removed for each in await session.preview_undo(2)] == [1]
        assert (work / "c").exists()
        report = await session.undo(2)
        assert "Removed c." in report and "Left alone" in report
        assert sorted(path.name for path in work.iterdir()) == ["a", "b"]
        with pytest.raises(MoqiError):
            await session.undo(0)
        server.script("Noted.")
        await session.ask("next")
        assert "undid" in sent(server.requests[-1]) or "restored" in sent(server.requests[-1])

    run(steps)


def test_a_fork_and_a_rewind_go_on_by_themselves(run, server, work):
    async def steps(session):
        await write(session, server, "a")
        await write(session, server, "b")
        session.rename("Letters")
        async with session.fork() as fork:
            await write(fork, server, "c")
            assert prompts(fork) == ["make a", "make b", "make c"]
            assert fork.id != session.id and fork.title == "↳ Letters"
        async with session.rewind() as earlier:
            assert prompts(earlier) == ["make a"] and (work / "b").exists()
        async with session.rewind(2, restore_files=True) as first:
            assert prompts(first) == []
        assert [path.name for path in work.iterdir()] == ["c"]
        assert prompts(session) == ["make a", "make b"] and session.title == "Letters"

    run(steps)


def test_nothing_is_undone_while_a_turn_runs(run, server):
    async def steps(session):
        await write(session, server, "a")
        server.script("Slow.")
        turn = session.send("more")
        while type(await anext(turn)).__name__ != "TurnStarted":
            pass
        with pytest.raises(MoqiError, match="still working"):
            await session.undo()
        await turn.aclose()

    run(steps)


def test_trust_is_in_the_content_that_was_shown(run, work):
    (work / ".moqi").mkdir()
    (config := work / ".moqi" / "config.toml").write_text('permissions = "auto"\n')

    async def give(session):
        (file,) = session.project_files()
        assert (file.path, file.text, file.trusted) == (config, config.read_text(), False)
        session.trust(file)
        assert session.project_files()[0].trusted
        config.write_text('permissions = "full"\n')
        session.trust(file)
        assert not session.project_files()[0].trusted

    run(give)
