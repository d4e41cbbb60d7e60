"""Taking back what commands did, and seeing it, as each front end's user does."""

import contextlib
import subprocess
import sys

import pytest

from moqi.api import MoqiError
from moqi.render.export import to_html, to_markdown
from tests.endurance.disks import with_disk
from tests.endurance.remote_session import Killed, RemoteSession
from tests.support.driver import sent
from tests.support.library import in_session
from tests.support.model_server import MODEL, Reply
from tests.support.programs import need, unavailable
from tests.support.terminal import MOQI
from tests.support.trees import tree

WRITE = ("write", {"path": "new.md", "content": "fresh\n"})


def bash(command):
    return ("bash", {"command": command})


@pytest.fixture
def run(server, work):
    def run(steps, **options):
        async def then_its_id(session):
            await steps(session)
            return session.id

        return in_session(server, work, then_its_id, **{"permissions": "full"} | options)

    (work / "old.md").write_text("the old notes\n")
    return run


async def turn(session, server, *calls):
    server.script(*(Reply(calls=[call]) for call in calls), "Done.")
    await session.ask("go")


def scripted(server, work, *calls):
    (work / "old.md").write_text("notes")
    server.script(*(Reply(calls=[call]) for call in calls), "Done.")
    flags = ["--base-url", server.url, "--model", MODEL, "--permissions", "full", "-p", "go"]
    return subprocess.run([*MOQI, *flags], cwd=work, input="", capture_output=True, text=True)


def test_redo_outlasts_a_restart_and_the_model_hears_of_both(run, server, work):
    before = tree(work)

    async def first(session):
        with pytest.raises(MoqiError, match="nothing to redo"):
            await session.redo()
        await turn(session, server, WRITE, bash("rm old.md"))
        names = [diff.path for diff in await session.preview_undo()]
        assert names == ["new.md (deleted)", "old.md (created)"]
        assert await session.undo() == "Removed new.md.\nRestored old.md.\n/redo reverses this."
        assert tree(work) == before
        await turn(session, server)
        assert "The user undid" in sent(server.requests[-1])
        assert "deleted old.md" in to_markdown(session.events)
        assert "deleted old.md" in to_html(session.events)

    async def second(session):
        assert len(await session.preview_redo()) == 2
        await session.redo()
        assert list(tree(work)) == ["new.md"]
        await turn(session, server)
        assert "The user redid" in sent(server.requests[-1])

    run(second, resume=run(first))


@pytest.mark.parametrize(
    ("start", "command"),
    [
        ("git commit -qm first", "echo more >> old.md; git commit -qam more"),
        ("git commit -qm first", "git switch -qc topic; git mv old.md b; git commit -qm moved"),
        ("git commit -qm first; git switch -q --detach", "git switch -q main; git rm -q old.md"),
        ("git rm -q --cached old.md", "touch b; git add .; git commit -qm first"),
    ],
)
def test_the_command_for_a_moved_head_is_right_after_the_undo(run, server, work, start, command):
    def shell(script):
        return subprocess.check_output(script, shell=True, cwd=work, text=True)

    def state():
        return shell("git status --porcelain=v2 --branch"), tree(work).get("old.md")

    need("git")
    shell("git init -qb main; git config user.name a; git config user.email a@localhost")
    shell(f"git add .; {start}")

    async def steps(session):
        before = state()
        await turn(session, server, bash(f"{command}; git commit -qm rest"))
        after, report = state(), await session.undo()
        assert "HEAD moved from" in report
        shell(next(line for line in report.splitlines() if line.startswith("git ")))
        assert state() == before
        shell((await session.redo()).splitlines()[-1])
        assert state() == after

    run(steps)


def test_an_undo_that_is_killed_at_any_step_can_be_finished(server, work):
    subprocess.run("mkdir d; echo 1 > d/x; echo 2 > a; ln -s a link", shell=True, cwd=work)
    before = tree(work)
    script = "rm -r d a link; echo 3 > d; mkdir a; echo 4 > a/y; ln -s d link"
    server.script(Reply(calls=[bash(script)]), "Done.")
    with contextlib.closing(RemoteSession(server.url, work)) as session:
        session.call("ask", "go")
        after = tree(work)
        for step in range(1, 100):
            try:
                session.call("undo", kill_at=step)
                break
            except Killed:
                session.call("undo")
            assert tree(work) == before, step
            session.call("redo")
            assert tree(work) == after, step
    assert step > 8 and tree(work) == before


def test_with_a_full_disk_undo_touches_nothing_until_there_is_room(server, work, home):
    # In a process of its own: a store left open here would have a journal to free on the full disk.
    scripted(server, work, WRITE, bash("touch $(seq 99); rm old.md"))
    (log,) = (home / "sessions").glob("*.jsonl")
    program = f"""if True:
        import asyncio, os, moqi.api
        async def main():
            async with moqi.api.open_session(resume={log.stem!r}) as session:
                try:
                    await session.undo()
                except moqi.api.MoqiError as error:
                    print(error, len(os.listdir()))
                os.remove({str(home / "filler")!r})
                await session.undo()
        asyncio.run(main())"""
    argv = with_disk("full", home, [sys.executable, "-c", program])
    said = subprocess.check_output(argv, cwd=work, text=True)
    assert "Nothing was changed" in said and said.endswith(" 100\n")
    assert "No space left" in said or "disk is full" in said
    assert list(tree(work)) == ["old.md"]


def test_a_script_sees_what_a_command_changed(server, work):
    done = scripted(server, work, bash("mv old.md new.md"))
    assert done.stdout == "Done.\n" and "↳ renamed old.md → new.md" in done.stderr


def test_the_app_shows_undoes_and_redoes_a_command(app, server, work):
    (work / "old.md").write_text("the old notes\n")
    server.script(Reply(calls=[WRITE, bash("rm old.md")]), "Finished.")
    screen = app("--permissions", "full")
    screen.say("tidy up")
    screen.wait_for("↳ deleted old.md", "Finished.", "/ commands")
    screen.say("/diff")
    screen.wait_for("2 files", "old.md (deleted)", "the old notes")
    screen.press("q")
    screen.say("/undo")
    screen.wait_for("Deletes new.md", "Restore 1 file, delete 1")
    screen.press("enter")
    screen.wait_for("Restored old.md.")
    screen.say("/redo")
    screen.wait_for("Redo “tidy up”?", "Deletes old.md")
    screen.press("enter")
    screen.wait_for("Restored new.md.")
    assert list(tree(work)) == ["new.md"]


def test_a_template_named_redo_keeps_its_name(app, server, home):
    (home / "prompts").mkdir(parents=True)
    (home / "prompts/redo.md").write_text("Do it over.")
    server.script("Over again.")
    screen = app()
    screen.say("/redo")
    screen.wait_for("Over again.")
    assert "Do it over." in sent(server.requests[-1])


def test_a_plugin_named_redo_keeps_its_name(app, home):
    (home / "plugins").mkdir(parents=True)
    source = "def setup(moqi):\n    moqi.add_command('redo', lambda _: moqi.notify('My redo.'))\n"
    (home / "plugins/mine.py").write_text(source)
    screen = app()
    screen.say("/redo")
    screen.wait_for("My redo.")


@pytest.mark.skipif(sys.platform != "linux", reason="needs inotify and /proc")
@pytest.mark.parametrize(
    "script",
    [
        "tar xf ../all.tar",
        "cp -p old.md copy; echo 'the new notes' > old.md; touch -r copy old.md; rm copy",
        "for name in old.md src/a link; do echo more >> $name; done",
        "echo more >> src/a",
        "chmod 600 twin",
        ": > old.md",
    ],
)
def test_in_a_quiet_workspace_nothing_is_left_as_uncertain(run, server, work, script):
    start = """mkdir -p src gone/empty; echo 1 > src/a; echo 2 > gone/b; ln -s old.md link
        tar cf ../all.tar *; rm -r gone; echo mine >> src/a; ln src/a twin"""
    subprocess.run(start, shell=True, cwd=work, check=True)
    (work.parent / "script").write_text(script)
    before = tree(work)

    async def steps(session):
        await turn(session, server, bash("sh -c :"))  # Python may yet have modules to compile
        await turn(session, server, bash("sh ../script"))
        assert tree(work) != before
        report = await session.undo()
        assert tree(work) == before and "Left alone" not in report

    run(steps)


def test_an_ordinary_user_gets_back_what_a_command_made_unreadable(server, work):
    unshare = [need("unshare"), "--user", "--map-user=1000", "--map-group=1000"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        unavailable("user namespaces are not allowed")
    subprocess.run("mkdir d e f; touch d/x a f/old; chmod 555 e f", shell=True, cwd=work)
    before = tree(work)
    command = "chmod 0 a d; chmod u+w e f; touch e/new; mv f/old f/new; mkdir f/g; chmod u-w f"
    server.script(Reply(calls=[bash(command)]), "Done.")
    program = f"""if True:
        import asyncio, moqi.api
        async def main():
            flags = dict(base_url={server.url!r}, model={MODEL!r}, permissions="full")
            async with moqi.api.open_session(**flags) as session:
                await session.ask("go")
                for step in (session.undo, session.redo, session.undo):
                    print(await step())
        asyncio.run(main())"""
    said = subprocess.check_output([*unshare, sys.executable, "-c", program], cwd=work, text=True)
    assert tree(work) == before and "Left alone" not in said
