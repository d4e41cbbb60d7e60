"""From the arguments to a subcommand, one task with no UI, or the app."""

import importlib
import os
from typing import TYPE_CHECKING

from moqi.cli.arguments import Parser, parse_options
from moqi.cli.words import flag_value, subcommand
from moqi.config.peek import peek
from moqi.errors import UsageError
from moqi.host import collector
from moqi.text.language import choose_language, t

if TYPE_CHECKING:
    from moqi.ui.opening import Opening


def run(argv: list[str], opening: "Opening | None") -> int:
    """Returns the exit status."""
    try:
        os.getcwd()
    except OSError:
        raise UsageError(t("cli.no_folder")) from None
    choose_language(flag_value(argv, "--lang"), *peek("language"))
    if subcommand(argv):
        module = importlib.import_module(f"moqi.cli.{argv[0]}")
        collector.release("start")
        parser = Parser(prog=f"moqi {argv[0]}", description=t(f"cli.{argv[0]}"))
        module.add_arguments(parser)
        return int(module.run(parser.parse_args(argv[1:])))
    options, printing, as_json = parse_options(argv)
    if printing:
        from moqi.cli import headless

        return headless.run(options, as_json)
    if opening is None:
        raise UsageError(t("cli.no_terminal"))

    from moqi.config.settings import Settings
    from moqi.host import clock
    from moqi.ui.app import run_app

    clock.new_loop().run_until_complete(run_app(options, Settings(options.cwd), opening))
    return 0
