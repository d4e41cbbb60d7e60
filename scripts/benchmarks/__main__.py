"""Times what users wait for, at a usual size and at ten times that.

    python -m scripts.benchmarks [TOPIC ...]

Each module here is a topic, with a `measure(scale)` that yields `(name, value, unit)`.
`python -m scripts.benchmarks.race` compares moqi with other agents.
"""

import importlib
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

SCALES = (1, 10)
KEPT = ("PATH", "LANG", "TMPDIR", "PYTHON")


def topics() -> list[str]:
    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    return [path.stem for path in modules if "\ndef measure(" in path.read_text()]


def isolate(home: str) -> None:
    """From the keys, settings and clipboard of whoever runs this."""
    for name in [name for name in os.environ if not name.startswith(KEPT)]:
        del os.environ[name]
    os.environ["HOME"] = home


def report(topic: str) -> None:
    module = importlib.import_module(f"scripts.benchmarks.{topic}")
    print(f"\n## {topic}\n\n| Scale | Figure | Result |\n|--:|---|--:|")
    started = time.monotonic()
    for scale in SCALES:
        with tempfile.TemporaryDirectory() as home:
            if topic != "voice":  # which needs the user's own programs and weights
                isolate(home)
            os.environ["MOQI_HOME"] = home
            for name, value, unit in module.measure(scale):
                shown = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
                print(f"| {scale} | {name} | {shown} {unit} |", flush=True)
    print(f"\nThat took {time.monotonic() - started:.0f} s.", flush=True)


def main() -> None:
    chosen = sys.argv[1:] or topics()
    if unknown := set(chosen) - set(topics()):
        sys.exit(f"No topic {', '.join(sorted(unknown))}. There are: {', '.join(topics())}")
    for topic in chosen:  # each in a process of its own, so that none inherits another's heap
        with ProcessPoolExecutor(1, mp_context=get_context("fork")) as pool:
            pool.submit(report, topic).result()


if __name__ == "__main__":
    main()
