"""The race runs, for a user who is not root too. Its figures are not judged here."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.ordinary_user import as_ordinary_user
from tests.support.programs import need, unavailable


def test_the_race_repeats_a_heat_for_each_shape(work):
    user = as_ordinary_user(work)
    trial = [*user, need("unshare"), "--map-root-user", "--net", "true"]
    if subprocess.run(trial, capture_output=True).returncode:
        unavailable("there are no user namespaces")
    entrant = f"moqi={Path(sys.executable).with_name('moqi')}"
    flags = ["--heats", "burst", "--shape", "code,list", "--json", work / "race.json"]
    done = subprocess.run(
        [*user, sys.executable, "-m", "scripts.benchmarks.race", entrant, *flags],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    figures = json.loads((work / "race.json").read_text())["moqi"]
    assert list(figures) == ["burst_ms (code)", "burst_ms (list)"]
    assert all(f"| {name}: " in done.stdout for name in figures)
