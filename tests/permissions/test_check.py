"""`moqi permissions check`, as a process."""

import json
import subprocess
import sys

import pytest

from moqi.cli.arguments import parse_options
from moqi.cli.words import subcommand
from moqi.permissions.places import Places
from moqi.permissions.sandbox import is_available
from tests.support.programs import unavailable


@pytest.fixture
def check(work):
    def run(*arguments, piped=b""):
        argv = [sys.executable, "-m", "moqi", "permissions", "check", *arguments]
        done = subprocess.run(argv, cwd=work, input=piped, capture_output=True)
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    return run


def test_each_mode_has_its_verdict_and_reason_and_nothing_runs(check, work):
    if not is_available(Places(str(work))):
        unavailable("no working sandbox: install bubblewrap")
    for mode, verdict, words in [
        ("read-only", "deny", "Read-only mode"),
        ("ask", "ask", "`touch m` is not known to only read"),
        ("auto", "sandbox", "in the sandbox"),
        ("full", "allow", "any command or edit unasked"),
    ]:
        status, out, _ = check("--permissions", mode, "--json", "touch m")
        found = json.loads(out)
        assert (status, found["verdict"], list(found)) == (0, verdict, ["verdict", "why"])
        assert words in found["why"]
    assert not list(work.iterdir())


def test_it_goes_by_the_projects_grants_and_the_language(check, door):
    door().clear("run", "pytest", "project")
    assert check("timeout 5 pytest -q")[1].startswith("allow: A grant")
    assert check("--lang", "zh-CN", "cat .env")[1] == "ask: .env 里可能有密钥。\n"


def test_many_commands_come_one_json_string_a_line(check):
    lines = ['"ls"', "", '"ls\\nrm a"', '"\\u0000"', '"cat \\ud800"', "ls"]
    status, out, error = check("--json", "-", piped="\r\n".join(lines).encode("utf-8-sig"))
    verdicts = [json.loads(line)["verdict"] for line in out.splitlines()]
    assert (status, verdicts) == (2, ["allow", "ask", "deny", "ask"])
    assert error == "moqi: Line 6 is not a JSON string. Put each command in double quotes.\n"


def test_bad_usage_is_named(check, home):
    assert "COMMAND is missing" in check()[2]
    assert "empty" in check(" ")[2]
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text('[permissions]\nmode = "atuo"\n')
    status, out, error = check("ls")
    assert (status, out) == (2, "") and "atuo" in error


def test_a_prompt_may_still_start_with_the_word():
    for words in (["permissions", "of", "this", "folder"], ["permissions", "please"]):
        assert not subcommand(words)
        assert parse_options(words)[0].prompt == " ".join(words)
