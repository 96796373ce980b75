"""Options that several commands take."""

import argparse
from datetime import date

from weekcast.core.weeks import parse_monday, this_week


def add_as_of(parser: argparse.ArgumentParser, default: str = "this one") -> None:
    parser.add_argument(
        "--as-of",
        metavar="MONDAY|latest",
        help=f"the week (default: {default}); latest is the newest that the data completes",
    )


def add_accept(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--accept",
        action="append",
        default=[],
        metavar="CHECK",
        help="let this check pass, this once; takes a name, a prefix or a pattern, and repeats",
    )


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--force",
        action="store_true",
        help="publish a published week anew; the old version moves to out/replaced/",
    )


def chosen_week(as_of: str | None, timezone: str) -> date | None:
    """None for `latest`, which only the data can tell."""
    if as_of == "latest":
        return None
    return this_week(timezone) if as_of is None else parse_monday(as_of, timezone)
