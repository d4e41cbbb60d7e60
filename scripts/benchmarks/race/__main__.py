"""Races terminal agents on the same work. Lower is better in every figure.

    python -m scripts.benchmarks.race moqi=PATH codex=PATH pi=PATH --rounds 3

Each runs on a pty of 160 by 50, against one model server, in a network namespace with only
loopback. That needs Linux, and either root or user namespaces. Install moqi from a wheel, since an
editable install starts more slowly. For Codex give the native binary in its npm package, which is
its fastest form; pi needs Node 22 on PATH. Run nothing else meanwhile, and compare only the figures
of one run. The exit status is 1 if an entrant did not finish a heat.
"""

import argparse
import gc
import json
import os
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection
from itertools import product
from pathlib import Path
from statistics import median

from scripts.benchmarks.race.driver import adopt_orphans
from scripts.benchmarks.race.entrants import ENTRANTS
from scripts.benchmarks.race.heats import FIGURES, HEATS, SHAPED, Figures
from scripts.benchmarks.race.model import Model
from scripts.benchmarks.race.runner import Runner, Unfinished
from tests.support.markdown import SHAPES
from tests.support.offline import leave_the_network

Results = dict[str, dict[str, float]]  # by entrant, and then by figure


def run(name: str, program: str, heat: str, seed: int, shape: str) -> Figures:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, Model() as model:
        yield from HEATS[heat](Runner(name, program, model, Path(scratch), seed, shape))


def race(options: argparse.Namespace) -> tuple[Results, bool]:
    """The medians, and whether all finished. Entrants take turns within each heat, so that a
    machine that drifts slows them alike."""
    samples = {name: defaultdict(list) for name, _ in options.entrants}
    finished = True
    for heat in options.heats * options.rounds:
        shapes = options.shape if heat in SHAPED else options.shape[:1]
        for shape, (name, program) in product(shapes, options.entrants):
            suffix = f" ({shape})" if len(shapes) > 1 else ""
            try:
                for figure, value in run(name, program, heat, options.seed, shape):
                    samples[name][figure + suffix].append(value)
            except Unfinished as error:
                finished = False
                print(f"{name} did not finish {heat}{suffix}: {error}", file=sys.stderr)
    return {
        name: {figure: round(median(values), 2) for figure, values in row.items()}
        for name, row in samples.items()
    }, finished


def table(results: Results) -> str:
    lines = [f"| figure | {' | '.join(results)} | best peer / moqi |"]
    lines.append("|---" * (len(results) + 2) + "|")
    for figure, suffix in product(FIGURES, ["", *(f" ({shape})" for shape in SHAPES)]):
        label = figure + suffix
        if values := {name: row[label] for name, row in results.items() if label in row}:
            cells = [f"{values[name]:g}" if name in values else "-" for name in results]
            ours = values.pop("moqi", None)
            ratio = f"{min(values.values()) / ours:.2f}x" if ours and values else "-"
            lines.append(f"| {label}: {FIGURES[figure]} | {' | '.join(cells)} | {ratio} |")
    return "\n".join(lines)


def _one_of(known: Collection[str], name: str) -> str:
    if name not in known:
        raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(known)}")
    return name


def _some_of(known: Collection[str]) -> Callable[[str], list[str]]:
    return lambda text: [_one_of(known, name) for name in dict.fromkeys(text.split(","))]


def _entrant(text: str) -> tuple[str, str]:
    name, _, program = text.partition("=")
    _one_of(ENTRANTS, name)
    if not (found := shutil.which(os.path.expanduser(program or name))):
        raise argparse.ArgumentTypeError(f"there is no program {program or name}")
    return name, os.path.abspath(found)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m scripts.benchmarks.race",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("entrants", nargs="+", type=_entrant, metavar="NAME[=PATH]", help=", ".join(ENTRANTS))
    add("--rounds", type=int, default=1, help="each figure is the median of so many")
    add("--heats", type=_some_of(HEATS), default=list(HEATS), help=f"any of {','.join(HEATS)}")
    add("--shape", type=_some_of(SHAPES), default="mixed", help=f"any of {','.join(SHAPES)}")
    add("--seed", type=int, default=1, help="gives other replies and logs")
    add("--json", type=Path, metavar="FILE", help="also write the figures to this file")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def main() -> None:
    options = _options()
    if sys.platform != "linux":
        sys.exit("The race needs Linux, for a network namespace.")
    try:
        leave_the_network()
    except OSError as error:
        sys.exit(f"The race needs root or user namespaces, for a network namespace: {error}")
    adopt_orphans()
    gc.freeze()  # or a collection over all that was imported could fall within a figure
    results, finished = race(options)
    print(table(results))
    if options.json:
        options.json.write_text(json.dumps(results, indent=1) + "\n")
    sys.exit(0 if finished else 1)


if __name__ == "__main__":
    main()
