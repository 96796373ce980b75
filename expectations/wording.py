"""Days, counts and shares as messages give them."""

import json
from collections.abc import Collection, Sequence
from datetime import date

MOST_NAMED = 8
"""Names in one message."""


def day(when: date) -> str:
    return f"{when:%a} {when}"


def days(covered: Collection[date], week_ends: date) -> str:
    """`since Thu 2025-07-24` for days that reach the week's last, else both ends."""
    first, last = min(covered), max(covered)
    some_of = f"on {len(covered)} days " if len(covered) <= (last - first).days else ""
    if last == week_ends:
        return f"{some_of}since {day(first)}"
    return f"on {day(first)}" if first == last else f"{some_of}from {day(first)} to {day(last)}"


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def share(value: float) -> str:
    return f"{value:.1%}" if 0 < value < 0.1 else f"{value:.0%}"


def about(value: float) -> str:
    """An estimated share."""
    return f"about {share(value)}" if value >= 0.001 else "under 0.1%"


def some(names: Sequence[str]) -> str:
    further = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {further} more" if further > 0 else "")


def new_normal(check: str, since: date) -> str:
    """The remedy for a change that is no fault. It reads on from `Or`."""
    is_plain = check.replace(".", "_").isidentifier()
    name = check if is_plain else json.dumps(check, ensure_ascii=False)
    return f"add `{{check: {name}, since: {since}}}` to checks.new_normal if it is here to stay"
