"""Real programs and large downloads that tests use."""

import os
import shutil
import sys
from pathlib import Path

import pytest

# Survives between runs, for models and the like. Read before any test changes HOME.
CACHE = Path(os.environ.get("MOQI_TEST_CACHE") or Path.home() / ".cache" / "moqi-tests")


def unavailable(reason):
    """Skip the test, except in CI on Linux, where `.ci/run` has left nothing missing."""
    if os.environ.get("CI") and sys.platform == "linux":
        pytest.fail(reason)
    pytest.skip(reason)


def need(program):
    """The path of a program that the test cannot do without."""
    return shutil.which(program) or unavailable(f"{program} is not installed")
