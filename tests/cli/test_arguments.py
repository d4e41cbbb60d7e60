"""The command line's help, errors and exit statuses."""

import re
import subprocess

import pytest

from moqi import __version__
from tests.support.terminal import MOQI


def moqi(*arguments):
    return subprocess.run([*MOQI, *arguments], input="", capture_output=True, text=True)


def test_without_a_terminal_it_points_to_print_mode():
    result = moqi()
    assert (result.returncode, result.stdout) == (2, "")
    assert "moqi -p" in result.stderr


def test_version():
    result = moqi("--version")
    assert (result.returncode, result.stdout) == (0, f"moqi {__version__}\n")


@pytest.mark.parametrize("command", [[], ["sessions"], ["sessions", "list"], ["setup"], ["watch"]])
def test_help_is_all_in_the_users_language(command, monkeypatch):
    monkeypatch.setenv("LC_MESSAGES", "zh_CN.UTF-8")
    result = moqi(*command, "--help")
    assert result.returncode == 0
    assert result.stdout.startswith("用法：moqi")
    assert not re.search(r"\b(usage|options|arguments|the|and)\b", result.stdout)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--permissions", "yolo"], "--permissions cannot be 'yolo'; choose from"),
        (["--context-limit", "-5"], "--context-limit cannot be '-5'"),
        (["--model"], "--model needs a value"),
        (["--json", "hi"], "--json goes with -p"),
        (["--lang", "tlh"], "There is no language `tlh`. Choose from: en, zh-CN"),
        (["--theme", "neon"], "There is no theme `neon`"),
        (["--model", "m", "acp"], "as in `moqi acp FLAGS`"),
        (["--lang", "en", "sessions", "list"], "as in `moqi sessions FLAGS`"),
        (["--model", "m", "--", "doctor"], "needs a terminal"),
        (["--model", "m", "watch", "the", "logs"], "needs a terminal"),
        (["--lang", "zh", "--wat"], "无法识别的参数：--wat"),
    ],
)
def test_a_bad_flag_is_one_line_and_status_2(arguments, said):
    result = moqi(*arguments)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert said in result.stderr
