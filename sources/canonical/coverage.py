"""How far the data reaches, by its rows a day. `--as-of latest` starts from this week."""

from collections.abc import Mapping, Sequence
from datetime import date
from statistics import median

from weekcast.core.database import connect, literal, parquet
from weekcast.core.errors import TooLittleHistoryError
from weekcast.core.project import Project
from weekcast.core.settings.checks import Closure
from weekcast.core.weeks import DAY, WEEK, week_of
from weekcast.sources.canonical.store import EventStore

WEEKS_COMPARED = 8
STRAY_SHARE = 0.1
"""A day with less than this share of its usual rows holds strays, not a day's trade."""


def latest_week(project: Project, store: EventStore) -> date:
    """The newest week that has come, and whose preceding week the data completes."""
    with connect(project) as db:
        rows = f"{parquet(store.contents)} where known_until is null"
        days = db.execute(f"select day, sum(rows) from {rows} group by all")
        closures = project.settings.checks.closures
        return completed_week(dict(days.fetchall()), project.calendar.this_week(), closures)


def unfinished_week(project: Project, store: EventStore, latest: date) -> str | None:
    """Words for a week after `latest` that has come, and for which the data has only some days."""
    if latest >= project.calendar.this_week():
        return None
    with connect(project) as db:
        rows = f"{parquet(store.contents)} where day < {literal(latest + WEEK)}"
        [(last,)] = db.execute(f"select max(day) from {rows}").fetchall()
    if last is None or last < latest:
        return None
    return (
        f"The week that ends on {latest + WEEK - DAY} is not whole, so the latest week is "
        f"{latest}. To see why, pass --as-of {latest + WEEK}."
    )


def completed_week(
    rows_by_day: Mapping[date, int], newest: date, closures: Sequence[Closure] = ()
) -> date:
    """`latest_week` from daily counts, and no later than `newest`."""
    days = {day: rows for day, rows in rows_by_day.items() if day < newest + WEEK}
    if not days:
        raise TooLittleHistoryError(
            f"The source has no usable event before {newest + WEEK}. "
            "Check `events.time` and `events.time_format`."
        )
    last = _last_day_of_trade(days)
    following = week_of(last, newest) + WEEK
    rest_of_week = (last + DAY * n for n in range(1, (following - last).days))
    open_days = (day for day in rest_of_week if not any(c.covers(day) for c in closures))
    is_complete = not any(_usual_rows(days, day) for day in open_days)
    return min(following if is_complete else following - WEEK, newest)


def _last_day_of_trade(days: Mapping[date, int]) -> date:
    def week_until(last: date) -> int:
        return sum(days.get(last - DAY * n, 0) for n in range(7))

    ordered = sorted(days)
    for position in range(len(ordered) - 1, 0, -1):
        day = ordered[position]
        # Against days that had rows, so that a long gap does not make a stray look usual.
        before = ordered[max(0, position - 7 * WEEKS_COMPARED) : position]
        alike = [other for other in before if other.weekday() == day.weekday()] or before
        is_a_day = days[day] >= STRAY_SHARE * median(days[other] for other in alike)
        # In a small shop one row is a day's trade, but not a week's.
        if is_a_day and week_until(day) >= STRAY_SHARE * median(map(week_until, before)):
            return day
    return ordered[0]


def _usual_rows(days: Mapping[date, int], day: date) -> float:
    earlier = [day - WEEK * n for n in range(1, WEEKS_COMPARED + 1) if day - WEEK * n >= min(days)]
    # With no earlier week to go by, the shop may well trade on this day.
    return median(days.get(other, 0) for other in earlier) if earlier else 1
