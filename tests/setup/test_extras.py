"""Extras are really installed, by pip and by uv, into an environment that lacks them."""

import json
import os
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import psutil
import pytest

import moqi
from moqi.errors import MoqiError
from moqi.setup import environment
from moqi.setup.extras import EXTRAS, is_met
from tests.support import mcp_server
from tests.support.environments import Lacking
from tests.support.programs import need
from tests.support.terminal import Terminal

ROOT = Path(moqi.__file__).parents[1]


def open_app(copy, server, work, *flags, **env):
    argv = [*copy.moqi, "--base-url", server.url, "--model", "test-model", *flags]
    return Terminal(argv, work, env=copy.env | env)


def test_the_extras_are_those_of_the_project_and_never_moqi_itself():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = {
        name: tuple(each.partition(";")[0] for each in requirements)
        for name, requirements in declared["optional-dependencies"].items()
        if name not in ("test", "lint")
    }
    assert declared == {name: extra.requirements for name, extra in EXTRAS.items()}
    assert not any("moqi" in each for requirements in declared.values() for each in requirements)


def test_a_package_at_the_wrong_version_counts_as_missing():
    assert is_met("urwid>=5.4,<5.5") and is_met("pytest>=1.10")
    assert not any(map(is_met, ("urwid>=5.10", "urwid>=1,<5", "urwid==5", "no-such-package>=1")))


@pytest.mark.parametrize("installer", ["pip", "uv", "ensurepip"])
def test_an_extra_is_added_with_whatever_installer_there_is(tmp_path, installer):
    copy = Lacking(tmp_path, "spelling", also=() if installer == "pip" else ("pip", "setuptools"))
    copy.offer_wheels()
    (tools := tmp_path / "tools").mkdir()
    if installer == "uv":
        (tools / "uv").symlink_to(need("uv"))
    status, printed = copy.run("setup", "spelling", PATH=str(tools))
    assert status == 2 and "--yes" in printed and not copy.has("typos")
    status, printed = copy.run("setup", "spelling", "--yes", PATH=str(tools))
    assert status == 0 and installer in printed and "Spelling is ready" in printed
    subprocess.run([copy.prefix / "bin" / "typos", "--version"], check=True)
    assert "already in place" in copy.run("setup", "spelling")[1]


def test_a_failed_install_gives_the_cause_and_a_command_that_works(tmp_path):
    copy = Lacking(tmp_path, "spelling")
    status, printed = copy.run("setup", "spelling", "-y")
    assert status == 1 and "Could not find a version" in printed and "Traceback" not in printed
    copy.offer_wheels()
    again = printed.rpartition("To try again: ")[2].strip()
    subprocess.run(f"{again} -y", shell=True, env=os.environ | copy.env, cwd="/", check=True)
    assert copy.has("typos")


def test_a_system_or_read_only_python_is_left_alone(monkeypatch, tmp_path):
    extra = EXTRAS["mcp"]
    with monkeypatch.context() as patched:
        patched.setattr(sys, "prefix", str(tmp_path))
        patched.setattr(sys, "base_prefix", str(tmp_path))
        with pytest.raises(MoqiError, match="shares with the system") as refusal:
            environment.plan_install(extra, list(extra.requirements))
    assert shlex.split(str(refusal.value))[-1] == f"{ROOT}[mcp]"
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(MoqiError, match="cannot write to"):
        environment.plan_install(extra, list(extra.requirements))


def configure_mcp(home):
    home.mkdir(exist_ok=True)
    command, script = map(json.dumps, (sys.executable, mcp_server.__file__))
    (home / "config.toml").write_text(f"[mcp.demo]\ncommand = {command}\nargs = [{script}]\n")


def test_mcp_is_offered_when_it_is_needed_and_connects_with_no_restart(
    tmp_path, server, work, home
):
    copy = Lacking(tmp_path, "mcp")
    copy.offer_wheels()
    configure_mcp(home)
    screen = open_app(copy, server, work)
    try:
        screen.wait_for("Set up MCP?", "mcp>=2.4", "enter select")
        screen.press("esc")
        screen.wait_gone("Set up MCP?")
        assert not copy.has("mcp")
        screen.say("/mcp")
        screen.wait_for("Set up MCP?")
        screen.press("enter")
        screen.wait_for("MCP is ready")
        screen.say("/mcp")
        screen.wait_for("✓ demo")
    finally:
        screen.close()


def test_a_download_can_be_stopped_and_the_draft_stays(tmp_path, server, work, home, hub):
    copy = Lacking(tmp_path, "mcp")
    hub.files["index/mcp-2.4.1-py3-none-any.whl"] = bytes(100)
    hub.faults.append(("hold", 1))
    link = f"{hub.url}/storage/index/mcp-2.4.1-py3-none-any.whl"
    configure_mcp(home)
    screen = open_app(copy, server, work, PIP_FIND_LINKS=link)
    try:
        screen.wait_for("Set up MCP?", "enter select")
        screen.press("enter")
        screen.until(lambda: hub.downloads)
        screen.send("my draft")
        screen.wait_for("Adding the mcp extra", "ctrl+c stop", "my draft")
        screen.press("ctrl+c")
        screen.wait_for("Set-up stopped")
        assert screen.draft == "my draft" and not copy.has("mcp")
        assert not psutil.Process(screen.pid).children()
    finally:
        screen.close()


def test_a_missing_dsh_is_offered_by_the_command_and_by_the_flag(tmp_path, server, work):
    copy = Lacking(tmp_path, "dsh")
    screen = open_app(copy, server, work, PATH=str(tmp_path))
    try:
        screen.ready()
        screen.say("/agent dsh")
        screen.wait_for("Set up DeepSeek Harness?", "deepseek-harness-runtime-bin")
    finally:
        screen.close()
    screen = open_app(copy, server, work, "--agent", "dsh", PATH=str(tmp_path))
    try:
        screen.wait_for("setup dsh", "Go ahead?")
        screen.send("n\r")
        assert screen.wait_exit() == 1
    finally:
        screen.close()


def test_with_no_desktop_the_browser_is_added_by_name(tmp_path, server, work):
    copy = Lacking(tmp_path, "browser")
    screen = open_app(copy, server, work)
    try:
        screen.ready().say("/setup pdf")
        screen.wait_for("PDF is ready")
        screen.say("/setup browser")
        screen.wait_for("Set up Browser support?", "playwright")
        screen.press("esc")
        screen.wait_gone("Set up Browser support?")
        screen.say("/setup nonsense")
        screen.wait_for("add one of: local, mcp")
    finally:
        screen.close()
