"""`moqi watch ID`: follow a session or subagent of another process, read-only."""

import argparse
import contextlib
import os
import select
import sys

from moqi.errors import UsageError
from moqi.store.follow import Follower
from moqi.store.records import encode
from moqi.store.watchers import Watcher
from moqi.text.language import t


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help=t("sessions_cli.id"))
    parser.add_argument("--json", action="store_true", help=t("watch.json"))
    parser.add_argument("--thinking", action="store_true", default=None, help=t("flag.thinking"))
    parser.add_argument("--mouse", action=argparse.BooleanOptionalAction, help=t("flag.mouse"))
    parser.add_argument("--inline", action="store_true", default=None, help=t("flag.inline"))
    parser.add_argument("--lang", default="", metavar="LANGUAGE", help=t("flag.lang"))
    parser.add_argument("--theme", default="", metavar="NAME", help=t("flag.theme"))


def run(args: argparse.Namespace) -> int:
    follower = Follower(args.id)
    if not (args.json or (os.isatty(0) and os.isatty(1))):
        raise UsageError(t("watch.no_terminal"))
    with contextlib.closing(Watcher(follower.id)) as watcher:
        if args.json:
            _print_events(follower, watcher)
        else:
            _show(follower, watcher, args)
    return 0


def _print_events(follower: Follower, watcher: Watcher) -> None:
    """Until the session has no writer."""
    events = follower.events
    while True:
        sys.stdout.buffer.writelines(map(encode, events))
        sys.stdout.flush()
        if follower.link != "live":
            return
        select.select([] if watcher.pipe is None else [watcher.pipe], [], [], follower.interval)
        watcher.take()
        events = follower.poll()


def _show(follower: Follower, watcher: Watcher, args: argparse.Namespace) -> None:
    from moqi.config.options import Options
    from moqi.host import clock
    from moqi.ui.key_mode import KeyMode
    from moqi.ui.opening import Opening
    from moqi.ui.watching import run_watch

    options = Options(thinking=args.thinking, mouse=args.mouse, inline=args.inline)
    opening = Opening(KeyMode(), args.lang, args.theme, bool(args.inline))
    try:
        clock.new_loop().run_until_complete(run_watch(follower, watcher, options, opening))
    finally:
        opening.close()
