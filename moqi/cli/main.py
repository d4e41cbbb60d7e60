"""The `moqi` command. If it is going to be the app, its first frame goes up before anything
else is imported, even the argument parser.
"""

from __future__ import annotations

import os
import sys

from moqi.cli.words import flag_value, subcommand
from moqi.errors import MissingExtra, MoqiError, UsageError
from moqi.host import collector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from moqi.ui.opening import Opening

_NO_APP = ("-p", "--print", "--json", "-h", "--help", "--version")
# Apple's libraries, which are asked for proxies and certificates, can crash in a fork's child.
_FORK_IS_SAFE = sys.platform != "darwin"


def main() -> None:
    argv = sys.argv[1:]
    opening = None
    collector.hold("start")  # whichever way in it is releases this, once it has loaded
    try:
        try:
            if opening := _open_early(argv):
                opening.echo_typing()
            from moqi.cli.running import run

            if opening and _FORK_IS_SAFE:  # no sooner, so that the first key does not wait for it
                opening.stop_echoing()  # a fork needs the only thread
                _start_stand_in(afresh=False)
                opening.echo_typing()
            status = run(argv, opening)
        finally:
            if opening:
                opening.close()
    except MissingExtra as error:
        status = _offer(error) if opening else _fail(str(error), 1)
    except MoqiError as error:
        status = _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except SystemExit as leaving:  # a plugin's, say; the stand-in must hear of it
        if opening is None:
            raise
        code = leaving.code or 0
        status = code if isinstance(code, int) else _fail(str(code), 1)
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:  # the reader has seen enough, as `head` does
        status = 0
    except Exception as error:
        from moqi.store.faults import report_fault

        status = _fail(report_fault(error, survived=False), 1)
    _leave(status)


def _open_early(argv: list[str]) -> Opening | None:
    is_other = subcommand(argv) or any(word in _NO_APP for word in argv)
    if is_other or not (os.isatty(0) and os.isatty(1)):
        return None
    if not _FORK_IS_SAFE:
        _start_stand_in(afresh=True)  # while the terminal is as the shell left it
    from moqi.ui.key_mode import KeyMode

    mode = KeyMode()
    mode.take()
    try:
        from moqi.ui.opening import Opening

        lang, theme = flag_value(argv, "--lang"), flag_value(argv, "--theme")
        opening = Opening(mode, lang, theme, "--inline" in argv)
        opening.show()
    except BaseException:
        mode.give_back()
        raise
    return opening


def _start_stand_in(afresh: bool) -> None:
    from moqi.host import stand_in

    stand_in.start(afresh)


def _offer(error: MissingExtra) -> int:
    """The app could not open without it. If the user adds it, moqi starts again."""
    from moqi.cli.setup import add_extra
    from moqi.host import stand_in

    _fail(str(error), 1)
    try:
        if status := add_extra(error.extra):
            return status
    except MoqiError as failure:
        return _fail(str(failure), 1)
    sys.stdout.flush()
    return stand_in.restart()


def _fail(message: str, status: int) -> int:
    from contextlib import suppress

    from moqi.text.clean import clean

    with suppress(OSError):
        print(f"moqi: {clean(message)}", file=sys.stderr)
    return status


def _leave(status: int) -> None:
    """Everything is saved by now, so neither a busy worker thread nor Python's own tidying up
    need keep the user waiting."""
    from moqi.host import stand_in
    from moqi.host.finishing import finish_all

    try:
        finish_all()
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        stand_in.dismiss(stand_in.replace(None), status)
        os._exit(status)
