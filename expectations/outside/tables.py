"""A feature table as a whole: is it still refreshed, and does it still reach the customers?"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np

from weekcast.core.weeks import DAY
from weekcast.expectations import wording
from weekcast.expectations.arrays import Flags, chart
from weekcast.expectations.measure import Finding, Measure
from weekcast.expectations.outside import weekly_bounds as weekly
from weekcast.expectations.profiles.panel import Panel, SourcePanel

FEWEST_COVERED = 0.01
"""A table must have a row for one customer, or for this share of them if that is fewer."""
KEPT_CUSTOMERS, KEPT_OF_A_QUERY = 0.75, 0.2
"""The share of its usual customers that a source must reach. A query's follow the week's trade."""
NEARLY_ALL, KEPT_OF_ALL, KEPT_OF_CHANGES = 0.9, 0.85, 0.5
"""An export that has nearly all customers, idle ones too, must keep most of them. A log of
changes swings far more."""
STRAY_ROWS = 0.02
"""Under this share of a usual refresh, new rows are strays and no refresh."""
MOSTLY = 0.7
"""The share of weeks, or of customers, that makes something a table's habit."""
GRACE_DAYS = 2
"""How much later than usual a refresh may come."""
OLD_DAYS = 45
"""A table with no pace to go by is worth a warning at this age, which no monthly one reaches."""
REFRESH = "Refresh it and run again"
MATCH = "Check that the export is whole and writes ids as the events do, and run again"


def fresh_rows(panel: SourcePanel) -> Flags:
    """Those that are new each week. A fault shows in them first."""
    return panel.ages <= 7


def table_measures(
    judge: weekly.WeeklyJudge, panel: Panel, table: SourcePanel, closed_days: int
) -> Iterator[Measure]:
    name, weeks, known = table.source.name, panel.weeks, panel.is_known
    check, has_row = f"table.{name}", np.isfinite(table.ages)
    if table.source.is_dated and has_row[:-1].any():
        yield from _staleness(weeks, table, closed_days)
    words = weekly.Words(check, f"{name} has lost rows", "of customers have a row", MATCH)
    if table.source.is_query:
        # A query over a quiet week rightly finds few customers.
        if not closed_days:
            yield judge.share(words, has_row, known, KEPT_OF_A_QUERY)
        return
    if table.source.is_dated:
        yield judge.share(words, has_row, known, KEPT_CUSTOMERS)
    else:
        # A static table has the same rows in every week, so its share falls only as the shop grows.
        words = replace(words, lead=f"{name} has lacked the newer customers")
        yield replace(judge.share(words, has_row, known, KEPT_CUSTOMERS), severity="warn")
    covered = weekly.share_by_week(has_row, known)
    unmatched = Finding(
        f"{name} has a row for {wording.share(np.nan_to_num(covered[-1]))} of customers that was "
        f"known before {weeks[-1]}.",
        MATCH,
    )
    fewest = min(1, FEWEST_COVERED * known[-1].sum())
    yield Measure(check, "customers_with_a_row", has_row[-1].sum(), unmatched, low=fewest)
    if table.source.is_dated:
        yield from _partial_refresh(judge, panel, table, closed_days)
        is_new = Finding(
            f"{name} has no row from before {weeks[-2 if len(weeks) > 1 else -1]}, so the model "
            "has no past to learn it from. Export its history."
        )
        yield Measure(
            check, "rows_in_past_weeks", has_row[:-1].sum(), is_new, low=1, severity="warn"
        )


def _staleness(weeks: list[date], table: SourcePanel, closed_days: int) -> Iterator[Measure]:
    """By the newest rows, as against a stray one."""
    ordered = np.sort(table.ages, axis=1)
    stray = int(np.median(fresh_rows(table).sum(axis=1)) * STRAY_ROWS)
    newest = ordered[:, stray]
    if np.isnan(newest[-1]):
        return
    # Weeks since the last refresh are the gap itself, and say nothing of the usual.
    waited = int((newest[-1] - 1) // 7)
    past = newest[: len(newest) - max(waited, 1)] if waited < len(newest) else newest[:0]
    past = past[np.isfinite(past)]
    name, last = table.source.name, weeks[-1] - DAY * int(newest[-1])
    figure = "age_of_the_newest_rows_in_days"
    lead = f"{name} has not been refreshed since {wording.day(last)}"
    if len(past) < weekly.FEWEST_PAST_WEEKS:
        old = Finding(f"{lead}. If it never changes, declare it `static`.")
        yield Measure(f"table.{name}", figure, newest[-1], old, high=OLD_DAYS, severity="warn")
        return
    is_weekly = (past <= 7).mean() >= MOSTLY
    longest = np.quantile(past, MOSTLY) if is_weekly else past.max() + 7
    finding = Finding(
        f"{lead}: its newest rows are {newest[-1]:.0f} days old (usually {np.median(past):.0f}).",
        REFRESH,
        chart("Age of the newest rows, in days", weeks, newest, float(np.median(past))),
    )
    yield Measure(
        f"table.{name}", figure, newest[-1], finding, high=longest + GRACE_DAYS + closed_days
    )


def _partial_refresh(
    judge: weekly.WeeklyJudge, panel: Panel, table: SourcePanel, closed_days: int
) -> Iterator[Measure]:
    """Customers missing from the newest export keep last week's row, so coverage hides it."""
    is_fresh = fresh_rows(table)
    fresh = weekly.share_by_week(is_fresh, panel.is_known)
    was_refreshed = (fresh > STRAY_ROWS * np.nanmax(fresh, initial=0))[:, None]
    if not was_refreshed[-1]:
        return
    name = table.source.name
    words = partial(weekly.Words, f"table.{name}", f"{name} has lost coverage", remedy=MATCH)
    for kind, who in (("orders", "buyers"), ("events", "active customers")):
        acted = panel.activities[kind].acted & was_refreshed
        acted[0] = False
        if np.nanmax(weekly.share_by_week(is_fresh, acted), initial=0) > MOSTLY:
            yield judge.share(
                words(f"of the week's {who} got a new row"), is_fresh, acted, KEPT_CUSTOMERS
            )
    # Where only those who did something get a new row, their number follows the trade.
    was_idle = panel.is_known & ~panel.activities["events"].acted
    if np.nanmax(weekly.share_by_week(is_fresh, was_idle), initial=0) > NEARLY_ALL:
        kept = KEPT_OF_ALL
    else:
        active = panel.activities["events"].acted[1:].sum(axis=1)
        trade = min(1, active[-1] / max(np.median(active), 1))
        kept = KEPT_OF_CHANGES * trade * (1 - closed_days / 7)
    among = panel.is_known & was_refreshed
    yield judge.share(words("of customers got a new row"), is_fresh, among, kept)
