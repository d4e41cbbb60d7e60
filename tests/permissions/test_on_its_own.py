"""One key switches to auto, and the project remembers it."""

import asyncio
import contextlib
import os
import shutil
import subprocess

import pytest

from moqi.api import open_session
from moqi.config.options import Options
from moqi.config.settings import Settings
from moqi.doctor.machine import check_sandbox
from moqi.permissions.availability import advice, sandbox_state
from moqi.permissions.grants import ProjectGrants
from moqi.permissions.places import Places
from moqi.protocol.asks import ApprovalRequested, Approve, QuestionsAsked
from moqi.protocol.events import ModeChanged
from moqi.protocol.grants import Grant
from moqi.protocol.ops import SetPlan
from tests.support.driver import drive  # noqa: F401
from tests.support.headless import bash, run_commands
from tests.support.model_server import MODEL, Reply
from tests.support.ordinary_user import as_ordinary_user
from tests.support.programs import need, unavailable
from tests.support.terminal import MOQI, Terminal

LISTENING = "esc deny"
OFFER = "6 Let it work on its own here"
PLAN = Reply(calls=[("exit_plan_mode", {"plan": "# Make a"})])


@pytest.fixture
def confinable(work):
    if sandbox_state(Places(str(work))) != "ready":
        unavailable("no working sandbox: install bubblewrap")


@pytest.fixture
def start(drive):  # noqa: F811
    return drive


def mode(agent):
    return agent.all(ModeChanged)[-1].mode


def test_the_key_settles_the_ask_in_the_sandbox_and_is_remembered_until_revoked(
    confinable, app, server, work, outside
):
    (work / "make.sh").write_text(f"touch in; touch {outside}/out\n")
    screen = app()
    server.script(bash("sh make.sh"), bash("touch next"), "All done.")
    screen.say("go")
    screen.wait_for(OFFER, LISTENING)
    screen.press("6")
    screen.wait_for("All done.", "/permissions takes that back")
    assert sorted(os.listdir(work)) == ["in", "make.sh", "next"]
    assert not (outside / "out").exists()
    screen.quit()

    screen = app("--no-restore")
    screen.say("/permissions")
    screen.wait_for("Allowed in this project", "work on its own", "·  auto  ·")
    screen.press("end", "enter")
    screen.wait_gone("Allowed in this project")
    screen.wait_gone("·  auto  ·")
    assert not ProjectGrants(str(work)).is_auto()


def test_an_ordinary_user_gets_there_with_the_same_key(confinable, server, work, home):
    home.mkdir(parents=True, exist_ok=True)
    argv = [*as_ordinary_user(work, home), *MOQI, "--base-url", server.url, "--model", MODEL]
    server.script(bash("touch m"), "All done.")
    with contextlib.closing(Terminal(argv, work)) as screen:
        screen.ready().say("go")
        screen.wait_for(OFFER, LISTENING)
        screen.press("6")
        screen.wait_for("All done.")
    assert (work / "m").stat().st_uid != 0 and ProjectGrants(str(work)).is_auto()


def test_a_flag_the_settings_and_a_resumed_session_win(start, server, work, home):
    earlier = start()
    server.script("Hello.")
    earlier.ask("hi")
    earlier.close()
    ProjectGrants(str(work)).set_auto(True)
    assert mode(start()) == "auto"
    assert mode(start(permissions="ask")) == "ask"
    assert start(earlier.id).session.transcript.latest(ModeChanged).mode == "ask"
    (work / ".moqi").mkdir()
    (work / ".moqi/config.toml").write_text('permissions = "read-only"\n')
    assert mode(start()) == "read-only"


def test_it_holds_in_a_worktree_and_beside_grants_but_in_no_other_project(
    start, work, git, outside
):
    project = ProjectGrants(str(work))
    project.set_auto(True)
    project.add([Grant("run", "make")])
    assert mode(start(worktree=True)) == "auto"
    assert mode(start(cwd=str(outside))) == "ask"
    project.set_auto(False)
    assert project.load() == [Grant("run", "make")]


def test_scripts_go_on_denying_and_asking(server, work):
    ProjectGrants(str(work)).set_auto(True)
    assert "nobody is there" in run_commands(server, work, ["touch m"])[0]
    asked = []

    async def run():
        how = {"model": MODEL, "base_url": server.url, "approve": asked.append}
        async with open_session(work, **how) as session:
            await session.run_tool("write", path="m", content="")

    asyncio.run(run())
    assert [each.offers_auto for each in asked] == [False] and os.listdir(work) == []


@pytest.mark.parametrize(
    ("call", "offered"),
    [
        (("write", {"path": "a", "content": "x"}), True),
        (("bash", {"command": "pytest -q"}), True),
        (("bash", {"command": "make > /tmp/moqi-test-build.log"}), True),
        (("bash", {"command": "git commit -m x"}), True),
        (("write", {"path": ".env.local", "content": "x"}), False),
        (("read", {"path": ".env"}), False),
        (("bash", {"command": "cat .env"}), False),
        (("bash", {"command": "git push"}), False),
        (("bash", {"command": "make", "unsandboxed": True}), False),
        (("write", {"path": "../outside/a", "content": "x"}), False),
    ],
)
def test_it_is_offered_only_where_auto_would_not_ask(
    confinable, start, server, work, outside, call, offered
):
    (work / ".env").write_text("A=1\n")
    server.script(Reply(calls=[call]), "Done.")
    agent = start()
    agent.send("go")
    request = agent.nth(ApprovalRequested)
    assert request.offers_auto == offered
    if not offered:  # nor can it be had by answering as if it were
        agent.submit(Approve(request.id, "deny", auto=True))
        agent.finish()
        assert mode(agent) == "ask"


def test_it_is_not_offered_in_the_home_folder(start, server, work, monkeypatch):
    monkeypatch.setenv("HOME", str(work))
    server.script(bash("touch m"), PLAN)
    agent = start()
    agent.send("go")
    request = agent.nth(ApprovalRequested)
    assert not request.offers_auto
    agent.submit(SetPlan(True))
    agent.submit(Approve(request.id, "deny"))
    assert len(agent.nth(QuestionsAsked).questions[0].options) == 2


def test_a_plan_can_be_approved_with_it(confinable, app, server, work):
    screen = app()
    server.script(PLAN, bash("touch a"), "All done.")
    screen.say("/plan make a")
    screen.wait_for("1 Approve", "2 Keep planning", "3 Approve, and let it work", "esc not now")
    screen.press("3")
    screen.wait_for("All done.")
    assert (work / "a").exists() and ProjectGrants(str(work)).is_auto()


@pytest.fixture
def bare(confinable, tmp_path):
    """A PATH with no bubblewrap, and an `apt-get` that asks a question and then provides it."""
    need("bwrap")
    folder = tmp_path / "bare"
    folder.mkdir()
    for each in filter(os.path.isdir, ("/usr/bin", "/bin")):
        for name in set(os.listdir(each)) - {"bwrap", "apt-get", "sudo", *os.listdir(folder)}:
            (folder / name).symlink_to(f"{each}/{name}")
    scripts = {
        "sudo": 'exec "$@"',
        "apt-get": 'printf "Password: "; read word; [ "$word $3" = "right bubblewrap" ] '
        f"&& ln -s {shutil.which('bwrap')} {folder}/bwrap",
    }
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return folder


def test_missing_bubblewrap_is_installed_only_on_a_yes_and_the_work_goes_on(
    bare, app, server, work
):
    screen = app(env={"PATH": str(bare)})
    server.script(bash("touch m"), "All done.")
    screen.say("go")
    for key, password in (("2", ""), ("1", "wrong"), ("1", "right")):
        screen.wait_for(OFFER, "needs bubblewrap", LISTENING)
        assert os.listdir(work) == [] and not ProjectGrants(str(work)).is_auto()
        screen.press("6")
        screen.wait_for("Install bubblewrap?", "apt-get install -y bubblewrap", "esc back")
        screen.press(key)
        if password:
            screen.wait_for("Password:")
            screen.send(f"{password}\n")
    screen.wait_for("All done.", "Installing bubblewrap from apt-get failed")
    assert (work / "m").exists() and ProjectGrants(str(work)).is_auto()


@pytest.mark.parametrize("typed", ["/plan make a", "/permissions auto"])
def test_a_plan_and_the_command_offer_to_install_it_too(bare, app, server, work, typed):
    screen = app(env={"PATH": str(bare)})
    server.script(*([PLAN] if "plan" in typed else []), bash("touch a"), "All done.")
    screen.say(typed)
    if "plan" in typed:
        screen.wait_for("needs bubblewrap", "esc not now")
        screen.press("3")
    screen.wait_for("Install bubblewrap?", "esc back")
    screen.press("1")
    screen.wait_for("Password:")
    screen.send("right\n")
    if "plan" not in typed:
        screen.wait_for("commands run in a sandbox")
        screen.say("go")
    screen.wait_for("All done.")
    assert (work / "a").exists()


def test_the_doctor_agrees(bare, work, monkeypatch):
    def finding():
        return check_sandbox(Options(cwd=str(work)), Settings(str(work)))[0]

    refusing = shutil.which("false")
    monkeypatch.setenv("PATH", str(bare))
    assert finding().state == "absent" and finding().fix.endswith("apt-get install -y bubblewrap")
    ProjectGrants(str(work)).set_auto(True)
    (bare / "bwrap").symlink_to(refusing)
    assert (finding().state, finding().text, finding().fix) == ("warning", *advice("refused"))


def test_where_bubblewrap_is_refused_it_is_not_offered_and_the_app_says_what_to_do(
    bare, app, server
):
    (bare / "bwrap").symlink_to(shutil.which("false"))
    screen = app(env={"PATH": str(bare)}, size=(300, 30))
    server.script(bash("touch m"), "All done.")
    screen.say("go")
    screen.wait_for("5 Deny, and stop", LISTENING)
    assert "on its own" not in screen.text
    screen.press("esc")
    screen.wait_for("All done.", "? keys")
    screen.say("/permissions auto")
    screen.wait_for(*advice("refused"))


@pytest.mark.parametrize(
    ("file", "value", "fix"),
    [
        (".dockerenv", "", "--security-opt seccomp=unconfined"),
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "apparmor_parser -r"),
        ("proc/sys/kernel/unprivileged_userns_clone", "0\n", "unprivileged_userns_clone=1"),
        ("proc/sys/user/max_user_namespaces", "0\n", "sysctl -w user.max_user_namespaces="),
        ("proc/sys/user/max_user_namespaces", "100\n", "bwrap --unshare-all"),
    ],
)
def test_the_advice_fits_the_cause(confinable, work, file, value, fix):
    (work / file).parent.mkdir(parents=True, exist_ok=True)
    (work / file).write_text(value)
    given = advice("refused", work).fix
    assert fix in given and subprocess.run(["sh", "-n", "-c", f": {given}"]).returncode == 0
