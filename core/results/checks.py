"""The verdicts of checks."""

from collections.abc import Iterable
from datetime import date
from typing import Literal

from weekcast.core.results.base import Result

Status = Literal["pass", "warn", "block", "accepted"]


class Evidence(Result):
    """A series to chart: what was seen, beside what is usual."""

    title: str
    days: list[date]
    seen: list[float | None]
    usual: list[float | None]


class Check(Result):
    name: str
    """What `--accept` takes, such as `volume.add_to_cart`."""
    status: Status
    message: str
    evidence: Evidence | None = None


class FeedSummary(Result):
    """What later runs need to know of this week's feed, to notice that its past has changed."""

    rows_by_week: dict[date, int] = {}  # noqa: RUF012


def blocking(checks: Iterable[Check]) -> list[Check]:
    return [check for check in checks if check.status == "block"]
