"""Is the event feed fit to score this week from?"""

from dataclasses import dataclass
from datetime import date

from weekcast.core.database import connect
from weekcast.core.project import Project
from weekcast.core.results.checks import Check, FeedSummary
from weekcast.core.results.run import Run
from weekcast.expectations.measure import Finding, Measure
from weekcast.expectations.suite import broken, verdicts
from weekcast.expectations.unreadable import check_unreadable
from weekcast.sources.store import EventStore

__all__ = ["FeedVerdict", "check_feed", "check_unreadable"]


@dataclass(frozen=True)
class FeedVerdict:
    checks: list[Check]
    summary: FeedSummary
    spoiled_weeks: dict[date, str]
    is_late: bool


def check_feed(project: Project, store: EventStore, as_of: date, earlier: list[Run]) -> FeedVerdict:
    with connect(project) as db:
        [(last,)] = db.execute(f"select max(time)::date from {store.known_on(as_of)}").fetchall()
    finding = Finding(f"The feed has had no events since {last}.")
    failed = broken([Measure("stale", (as_of - (last or as_of)).days, lambda: finding, high=3)])
    checks = verdicts(failed, {"stale": "The feed is up to date."})
    return FeedVerdict(checks, FeedSummary(), {}, bool(failed))
