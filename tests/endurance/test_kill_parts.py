"""Kills during the first frame, a snapshot, a sign-in, a move between terminals and browser use,
and while other programs run for moqi."""

import collections
import contextlib
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

import psutil
import pytest

from moqi.host.running import other_moqis
from moqi.host.terminal_link import reset_sequence
from moqi.providers import saving
from moqi.providers.accounts import Account, changing_accounts, read_accounts
from moqi.providers.chatgpt_tokens import access_token
from moqi.providers.failures import KeyRefused
from moqi.store.listing import newest
from moqi.store.reading import read_log
from tests.endurance.leftovers import assert_all_end, running
from tests.endurance.remote_session import STEPS, RemoteSession
from tests.endurance.sizes import FULL, SEED, patient, size
from tests.support import headless
from tests.support.asking import Asker, catalog, run
from tests.support.browsing import AS_THE_WEB, chromium, site  # noqa: F401
from tests.support.detached import listed, opened_terminals, start_turn
from tests.support.editing import configure, lay_out, lsp_table
from tests.support.logs import prompts
from tests.support.model_server import Reply
from tests.support.sign_in_services import ChatGPT
from tests.support.terminal import MOQI, assert_restored, run_patched
from tests.support.trees import tree
from tests.support.waiting import wait_for

pytestmark = patient


def a_moment(chance, longest):
    time.sleep(chance.uniform(0, chance.choice([longest / 20, longest / 4, longest])))


@pytest.mark.parametrize("module", ["moqi.cli.running", "moqi.ui.app"])
def test_a_signal_while_the_app_is_opening_restores_the_terminal(server, work, module):
    """One is imported before the stand-in takes over, and the other after."""
    patch = f"""if True:
        import os, sys
        started = os.getpid()
        sys.addaudithook(lambda e, a: e == "import" and a[0] == {module!r} and os.kill(started, 15))
    """
    with contextlib.closing(run_patched(patch, server, work)) as screen:
        assert screen.wait_exit() == 0
        assert b"\x1b[?1049h" in screen.output
        assert_restored(screen)


def test_after_a_kill_during_the_first_snapshot_a_command_is_undone(server, tmp_path, home):
    chance = random.Random(SEED)
    for round in range(size(1, 15)):
        work = tmp_path.resolve() / str(round)
        lay_out(work, {f"{n % 20}/{n}": f"{round} {n}\n" * 99 for n in range(size(100, 1500))})
        before, asked = tree(work), len(server.requests)
        server.otherwise = headless.bash("sleep 600")
        with headless.started(server, work, "--permissions", "full"):
            server.wait_for(asked + 1)
            a_moment(chance, 0.5)
        with contextlib.closing(RemoteSession(server.url, work)) as session:
            session.id = chance.choice(["", newest(str(work))])
            server.script(headless.bash("rm -r ./*"), "Done.")
            assert session.call("ask", "go") == "Done." and not tree(work)
            report = session.call("undo")
        assert tree(work) == before, report
    assert_all_end()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can end them")
def test_a_kill_ends_the_commands_hooks_and_servers_that_hang(server, work, home, monkeypatch):
    def hanging(name):
        return ["sh", "-c", f"touch {work}/{name}; sleep 600; :"]

    monkeypatch.setenv("MOQI_DIAGNOSTICS", "all")
    mcp = f'[mcp.a]\ncommand = "sh"\nargs = {hanging("mcp")[1:]}\n'
    hook = f'[[hooks]]\non = "turn_end"\nrun = "{hanging("hook")[2]}"\n'
    lsp = lsp_table("a", *hanging("lsp"), extensions=["a"], sandbox=False)
    configure(home, f"[tools]\nmcp_wait = 0\n{mcp}{hook}{lsp}")
    job = ("bash", {"command": hanging("job")[2], "background": True})
    server.script(Reply(calls=[job, ("write", {"path": "x.a", "content": "x"})]), "Done.")
    with headless.started(server, work, "--permissions", "full"):
        # The hook's turn comes only once the language server is no longer waited for.
        wait_for(lambda: {"mcp", "job", "lsp", *size([], ["hook"])} <= set(os.listdir(work)))
        family = running()
    assert_all_end(family)


SIGN_IN_AND_RENEW = """if True:
    import asyncio, os, sys
    from moqi.providers import chatgpt, chatgpt_tokens
    from tests.endurance.remote_session import Countdown
    from tests.support.asking import catalog, run
    from tests.support.sign_in_services import approve

    async def work():
        async with chatgpt.signing_in(catalog().provider("chatgpt")) as attempt:
            attempt.paste(await asyncio.to_thread(approve, attempt.url))
            signed_in = await attempt.finish()
        await chatgpt_tokens.access_token("chatgpt", "ChatGPT", refused=signed_in.access)

    catalog().provider("chatgpt")
    Countdown(int(sys.argv[1]), os.environ["MOQI_HOME"], sys.argv[2:])
    run(work())
"""


def test_a_kill_at_any_step_of_a_sign_in_or_renewal_spoils_and_leaks_nothing(home):
    other, tally = Account(key_command="true"), collections.Counter()
    with changing_accounts() as accounts:
        accounts.saved["other"] = other
    with ChatGPT() as service:
        service.otherwise = "Fine."
        provider = catalog(service.config).provider("chatgpt")
        for step in itertools.count(1):
            argv = [sys.executable, "-c", SIGN_IN_AND_RENEW, str(step), *size(["os.rename"], STEPS)]
            status = subprocess.run(argv, cwd=headless.ROOT).returncode
            assert status in (0, -9) and read_accounts().of("other") == other
            if read_accounts().tokens() - {""}:
                Asker(catalog().model("chatgpt"))()
                tally["still signed in"] += 1
                with contextlib.suppress(KeyRefused):  # the service had spent it, and says so
                    refused = read_accounts().of("chatgpt").sign_in.access
                    run(access_token("chatgpt", "ChatGPT", refused))
                    tally["and renewed"] += 1
            run(saving.sign_out(provider))
            for path in filter(Path.is_file, home.rglob("*")):
                assert not any(token.encode() in path.read_bytes() for token in service.issued), (
                    path
                )
            if status == 0:
                break
    assert step > 3 and tally["and renewed"]
    print(step - 1, "kills", dict(tally))


def assert_given_back(client):
    assert client.wait_exit() == 1 and "Traceback" not in client.text
    assert termios.tcgetattr(client.master) == client.first_mode
    assert client.output.rfind(b"\x1b[?2004h") <= client.output.rfind(reset_sequence(True))


def test_a_kill_while_it_moves_between_terminals_loses_nothing(app, server, work, home):
    chance, tally = random.Random(SEED), collections.Counter()
    moves = [
        "attach, kill the client",
        "detach",
        "attach",
        "detach, kill its stand-in",
        "take over",
    ]
    for round in range(size(2, 30)):
        move, draft = moves[round % len(moves)], f"draft {round}."
        with opened_terminals(server, work, home) as terminals:
            screen = terminals.run(*MOQI, *terminals.flags, "--no-restore").ready()
            start_turn(screen, server, prompt=f"task {round}")
            pid = victim = screen.pid
            screen.send(f"{draft}\t")  # queued, so that it comes back as the draft
            screen.until(lambda s=screen, d=draft: d in s.text and d not in s.draft)
            wait_for(lambda: listed(home))
            if move != "take over":
                screen.say("/detach")
            if move.startswith("detach"):
                victim = screen.process.pid if "stand-in" in move else pid
            else:
                assert move == "take over" or screen.wait_exit() == 0
                client = terminals.attach(newest(str(work)))
                victim = client.process.pid if "client" in move else pid
                client.until(lambda c=client: psutil.Process(c.process.pid).net_connections("unix"))
            a_moment(chance, 0.1)
            os.kill(victim, signal.SIGKILL)

            if victim == pid and not move.startswith("detach"):
                assert_given_back(client)
            after = terminals.attach(newest(str(work)))
            after.until(lambda a=after, d=draft: d in a.text or "moqi: " in a.text)
            if goes_on := draft in after.text:
                os.kill(pid, signal.SIGKILL)
            assert goes_on or "client" not in move, after.text
            assert_given_back(after)
            tally[move, "went on" if goes_on else "ended"] += 1
        assert_all_end()
        resumed = app("--continue")
        resumed.wait_for(f"task {round}", draft)
        assert resumed.quit() == 0 and not other_moqis()
    print(dict(tally))


@pytest.mark.usefixtures("chromium")
def test_a_kill_at_any_moment_of_browser_use_leaves_no_browser(server, work, home, monkeypatch):
    configure(home, AS_THE_WEB)
    chance = random.Random(SEED)
    pages = {"/": "<h1>Hello</h1>", "/busy": "<script>for (;;) {}</script>"}
    with site(pages) as web, tempfile.TemporaryDirectory() as scratch:
        monkeypatch.setenv("TMPDIR", scratch)  # with a short path, for Chromium's socket
        for _ in range(10 if FULL else 1):
            steps = [("open", web.url), ("screenshot", ""), ("open", f"{web.url}/busy")]
            calls = [("browser", {"action": action, "url": url}) for action, url in steps]
            server.otherwise, web.seen = Reply(calls=calls), []
            reached = chance.choice(["/", "/busy", ""])
            with headless.started(server, work, "--permissions", "full"):
                wait_for(lambda r=reached: f"GET {r}" in web.seen if r else os.listdir(scratch))
                a_moment(chance, 0.5)
                family = running()
            assert_all_end(family)
            # A Chromium that had to be killed leaves the empty folder of its socket.
            assert all(name.startswith("org.chromium.") for name in os.listdir(scratch))
            assert not any(path.is_file() for path in Path(scratch).rglob("*"))
            for name in os.listdir(scratch):
                shutil.rmtree(Path(scratch, name))
            assert prompts(read_log(newest(str(work))).events) == ["go"]
