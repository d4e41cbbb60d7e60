"""Each editor or prompt here is a script that leaves a trace and then waits for ever."""

import base64
import os
import subprocess
import sys
import tempfile

import pytest

from moqi.host.activity import Activity
from moqi.host.unattended import unattended_environment
from moqi.permissions import sandbox
from moqi.permissions.places import Places
from tests.support.headless import run_commands
from tests.support.model_server import Reply
from tests.support.programs import need, unavailable
from tests.support.waiting import PATIENCE


@pytest.fixture
def waiter(tmp_path):
    script = tmp_path / "waiter"
    script.write_text(f"#!/bin/sh\ntouch {tmp_path}/waited\nexec sleep {PATIENCE}\n")
    script.chmod(0o755)
    yield str(script)
    assert not (tmp_path / "waited").exists()


def shell(work, command):
    argv, env = ["bash", "-c", command], unattended_environment()
    return subprocess.run(
        argv, cwd=work, env=env, input="", capture_output=True, text=True, start_new_session=True
    )


@pytest.fixture
def history(work, waiter):
    need("git")
    made = shell(
        work,
        f"""set -e; git init; git config user.name t; git config user.email t@example.invalid
        git config sequence.editor {waiter}; git config core.editor {waiter}
        for name in a b; do echo $name > $name; git add .; git commit -m $name; done
        echo more >> b; git commit -a --fixup HEAD""",
    )
    assert made.returncode == 0, made.stderr


def test_a_rebase_takes_its_plan_as_it_stands(server, work, history, waiter, monkeypatch):
    for name in ("GIT_SEQUENCE_EDITOR", "GIT_EDITOR", "VISUAL", "EDITOR"):
        monkeypatch.setenv(name, waiter)
    commands = ["git rebase -i --autosquash HEAD~2", "git commit --amend", "git log --format=%s"]
    told = run_commands(server, work, commands, "--permissions", "full")
    assert told[-1].split() == ["b", "a"]


@pytest.mark.parametrize(
    "start",
    ["GIT_SEQUENCE_EDITOR={} git", "git -c sequence.editor={}", "git -c core.editor={}"],
)
def test_a_command_can_bring_an_editor_of_its_own(work, history, start):
    git = start.format("'sed -i.bak 2d'")
    assert shell(work, f"{git} rebase -qi HEAD~2; git log --format=%s").stdout == "b\na\n"


def test_other_programs_get_an_editor_that_fails(work, waiter, monkeypatch):
    names = ["VISUAL", "EDITOR", "KUBE_EDITOR", "HGEDITOR", "SUDO_EDITOR"]
    for name in names:
        monkeypatch.setenv(name, waiter)
    assert [shell(work, f"${{{name}:-$EDITOR}} a").returncode for name in names] == [1] * 5


def test_git_asks_nobody_for_a_password_but_uses_a_stored_one(work, waiter, server, monkeypatch):
    for name in ("GIT_ASKPASS", "SSH_ASKPASS"):
        monkeypatch.setenv(name, waiter)
    challenge = {"WWW-Authenticate": 'Basic realm="x"'}
    server.routes["/v1/r/info/refs"] = Reply(status=401, error="who?", headers=challenge)
    fetch = f"{need('git')} -c core.askPass={waiter} {{}} ls-remote {server.url}/r"
    assert "prompts disabled" in shell(work, fetch.format("")).stderr
    shell(work, fetch.format("-c credential.helper='!echo username=u; echo password=p; :'"))
    assert server.visits[-1][1]["authorization"] == f"Basic {base64.b64encode(b'u:p').decode()}"


def test_ssh_asks_for_no_passphrase(work, waiter, monkeypatch):
    for name, value in {"SSH_ASKPASS": waiter, "SSH_ASKPASS_REQUIRE": "force"}.items():
        monkeypatch.setenv(name, value)
    assert shell(work, f"{need('ssh-keygen')} -q -t ed25519 -N locked -f key").returncode == 0
    assert "passphrase" in shell(work, "ssh-keygen -y -f key").stderr


def test_gpg_asks_for_no_passphrase_but_signs_with_a_key_that_needs_none(
    work, history, waiter, monkeypatch
):
    need("gpg-agent")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        monkeypatch.setenv("GNUPGHOME", folder)
        with open(os.path.join(folder, "gpg-agent.conf"), "w") as settings:
            settings.write(f"pinentry-program {waiter}\ns2k-count 65536\n")
        make = "gpg --batch --passphrase '{}' --quick-generate-key {}@example.invalid ed25519"
        sign = "git commit --allow-empty -m signed -S{}@example.invalid"
        try:
            for passphrase, name in (("", "open"), ("locked up", "locked")):
                assert shell(work, make.format(passphrase, name)).returncode == 0
            shell(work, "gpgconf --reload gpg-agent")
            assert shell(work, sign.format("open")).returncode == 0
            assert "failed to sign" in shell(work, sign.format("locked")).stderr
        finally:
            shell(work, "gpgconf --kill gpg-agent")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts a process's writes")
def test_the_script_for_gpg_casts_no_doubt_on_the_first_command(work, home):
    need("gpg-agent")
    (activity := Activity(str(work))).sample()
    unattended_environment()
    assert activity.sample().own.passed == 0 and list(home.rglob("gpg"))


def test_the_same_holds_in_the_sandbox(server, work, history, monkeypatch):
    if not sandbox.is_available(Places(str(work))):
        unavailable("no working sandbox: install bubblewrap")
    for name in ("GIT_SEQUENCE_EDITOR", "VISUAL"):
        monkeypatch.setenv(name, "sleep 600 #")
    (work / "try.sh").write_text(
        """cp -R . "$TMPDIR/copy"; cd "$TMPDIR/copy"
        git rebase -qi --autosquash HEAD~2; git log --format=%s; $VISUAL a || echo failed"""
    )
    told = run_commands(server, work, ["sh try.sh"], "--permissions", "auto")
    assert told[0].split() == ["b", "a", "failed"]
