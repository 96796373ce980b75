"""The command line: parse, call a command, turn errors into exit statuses."""

import argparse
import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from weekcast.core.errors import WeekcastError, describe_failure, is_interrupt
from weekcast.core.telemetry import disable_telemetry
from weekcast.output import failure_json, one_json_object, show

# Each module has EXAMPLE, add_arguments(parser) and main(arguments), and imports little on load.
COMMANDS = (
    "demo", "init", "run", "backfill", "check", "compare", "backtest", "features", "explain",
    "status", "export", "forget", "model", "serve", "ui", "generate",
)  # fmt: skip
INTERRUPTED = 130
SMALL_PAGES = {"ARROW_DEFAULT_MEMORY_POOL": "system", "NUMPY_MADVISE_HUGEPAGE": "0"}
"""Arrow and NumPy ask for huge pages, which are slow to get in a virtual machine. A run's arrays
do not live long enough to repay that."""


class _ShowVersion(argparse.Action):
    """Looks the version up only when asked, which spares every other command the time."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from weekcast.core.version import weekcast_version

        show(f"weekcast {weekcast_version()}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="weekcast",
        description="A weekly list of who is likely to buy, from a shop's event or order export.",
        epilog="example:\n  weekcast init orders.csv && weekcast run --as-of latest",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        command = import_module(f"weekcast.commands.{name}")
        subparser = subparsers.add_parser(
            name,
            help=command.__doc__,
            description=command.__doc__,
            epilog=f"example:\n  {command.EXAMPLE}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        subparser.add_argument(
            "--project",
            type=Path,
            default=Path(),
            metavar="DIR",
            help="the project's folder (default: the current one)",
        )
        subparser.set_defaults(command=command.main, json=False, empty_json={})
        command.add_arguments(subparser)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parse(sys.argv[1:] if argv is None else argv)
    disable_telemetry()
    try:
        with one_json_object(arguments.empty_json) if arguments.json else nullcontext():
            return int(arguments.command(arguments) or 0)
    except (Exception, KeyboardInterrupt) as error:
        if is_interrupt(error):
            print("\nInterrupted. Published weeks are untouched.", file=sys.stderr)
            return INTERRUPTED
        print(describe_failure(error), file=sys.stderr)
        return error.exit_status if isinstance(error, WeekcastError) else 1


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    try:
        return build_parser().parse_args(argv)
    except SystemExit as end:
        if end.code and "--json" in argv:
            show(failure_json("The command line is wrong. Standard error says how.", {}))
        raise


def main_then_exit() -> NoReturn:
    """Ends without the interpreter's teardown, which takes over a second with the stack loaded."""
    os.environ.update(SMALL_PAGES | os.environ)
    status = main()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)
