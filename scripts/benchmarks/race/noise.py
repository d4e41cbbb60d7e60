"""A seeded build and test run, as tools print one."""

import random

from tests.support.markdown import WORDS


def noisy_log(rng: random.Random) -> tuple[str, list[str]]:
    """The log, and a word from each of its three errors."""

    def name() -> str:
        return "_".join(rng.choices(WORDS, k=2))

    clues = [f"{name()}_{rng.randrange(10**6)}" for _ in range(3)]
    lines = ["".join(f"\rFetching [{'#' * (n // 5):<20}] {n}%" for n in range(101))]
    lines += [f"\x1b[32m   Compiling\x1b[0m {name()} v0.{n}.1" for n in range(300)]
    lines += [f"tests/{name()}.py::test_{name()} \x1b[32mPASSED\x1b[0m" for _ in range(1200)]
    errors = [
        f"\x1b[31merror\x1b[0m[E0425]: cannot find value `{clues[0]}`\n --> src/lib.rs:41:9",
        f"tests/api.py::test_{clues[1]} \x1b[31mFAILED\x1b[0m",
        f'Traceback (most recent call last):\n  File "app.py", line 7\nKeyError: {clues[2]!r}',
    ]
    for error, between in zip(errors, [(100, 290), (600, 900), (1450, 1500)], strict=True):
        lines.insert(rng.randrange(*between), error)
    return "\n".join([*lines, "2 failed, 1200 passed in 31.4s\n"]), clues
