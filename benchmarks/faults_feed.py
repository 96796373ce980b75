"""Faults in the event rows. Each goes through the real reader, profile and checks."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.faults_logs import Log, during
from weekcast.core.errors import SourceError
from weekcast.core.project import Project
from weekcast.core.results.checks import Check, blocking
from weekcast.core.results.run import Run
from weekcast.core.weeks import DAY, WEEK
from weekcast.expectations.feed.unreadable import check_unreadable
from weekcast.expectations.feed.verdict import check_feed
from weekcast.expectations.pricing.model import train_for_pricing
from weekcast.expectations.pricing.replay import top
from weekcast.expectations.pricing.verdict import price_faults
from weekcast.sources.canonical.read import read_events

THICK = 1_000
"""Customer-days a week."""
COSTLY = 0.05

Rows = pd.DataFrame
Inject = Callable[[Rows, pd.Series], Rows]


class Cost(NamedTuple):
    """What a fault did to the top tenth, by who really bought in the week that followed."""

    buyers: int
    """In the sound list."""
    lost: int
    gained: int
    wrong_ids: float
    """A share of the faulty list."""


@dataclass(frozen=True)
class Trial:
    group: str
    fault: str
    log: str
    week: date
    cause: tuple[str, ...]
    """The names, or their beginnings, that are right. None is, for a clean week."""
    checks: list[Check]
    cost: Cost | None = None

    @property
    def blocks(self) -> list[Check]:
        return blocking(self.checks)

    @property
    def findings(self) -> list[Check]:
        return [check for check in self.checks if check.status != "pass"]

    @property
    def is_named(self) -> bool:
        return bool(self.findings) and self.findings[0].name.startswith(self.cause)


@dataclass(frozen=True)
class Fault:
    kind: str
    days: int
    inject: Inject
    cause: str
    share: float = 1
    """Of the rows on those days."""
    needs: str = "event"
    of_one_event: bool = False
    of_whole_customers: bool = False
    of_one_segment: bool = False
    weeks_ago: int = 0
    """How long it has been over."""

    @property
    def label(self) -> str:
        share = f", {self.share:.0%}" if self.share < 1 else ""
        ago = f", {self.weeks_ago} weeks ago" if self.weeks_ago else ""
        return f"{self.kind}, {self.days} day{'s' * (self.days > 1)}{share}{ago}"


def drop(rows: Rows, hit: pd.Series) -> Rows:
    return rows[~hit]


def repeat(rows: Rows, hit: pd.Series) -> Rows:
    return pd.concat([rows, rows[hit]], ignore_index=True)


def change(column: str, into: Callable[[pd.Series], object]) -> Inject:
    def inject(rows: Rows, hit: pd.Series) -> Rows:
        rows = rows.copy()
        rows.loc[hit, column] = into(rows.loc[hit, column])
        return rows

    return inject


def rekey(ids: pd.Series) -> pd.Series:
    """Other ids of the same format."""
    return ids.str.translate(str.maketrans("0123456789", "7956304218"))


rename = change("event", lambda events: events + "_v2")
cents = change("amount", lambda amounts: amounts * 100)
no_id = change("customer_id", lambda _: None)
prefix = change("customer_id", lambda ids: "u-" + ids)
VOLUME = ("volume", "drift", "lost_days", "lost_customers", "stale")
FAULTS = (
    *(Fault("feed is stale", days, drop, "stale") for days in (1, 5)),
    *(Fault("days lost", days, drop, "lost_days") for days in (1, 3)),
    Fault("days lost", 7, drop, "lost_days", weeks_ago=1),
    Fault("rows lost", 7, drop, "volume", 0.5),
    Fault("customers lost", 7, drop, "volume", 0.5, of_whole_customers=True),
    Fault("customers lost", 21, drop, "volume", 0.3, of_whole_customers=True),
    *(Fault("event stops", days, drop, "volume", of_one_event=True) for days in (2, 28)),
    *(Fault("event falls", days, drop, "volume", 0.5, of_one_event=True) for days in (4, 7)),
    Fault("event falls", 42, drop, "volume", 0.8, of_one_event=True),
    Fault("segment stops", 7, drop, "segment", needs="platform", of_one_segment=True),
    Fault("event is renamed", 3, rename, "volume", of_one_event=True),
    Fault("load is duplicated", 1, repeat, "duplicates"),
    Fault("load is duplicated", 7, repeat, "duplicates", 0.25),
    Fault("load is duplicated", 7, repeat, "duplicates", weeks_ago=1),
    Fault("amounts in cents", 7, cents, "amounts", 0.3, needs="amount"),
    Fault("amounts in cents", 2, cents, "amounts", needs="amount", weeks_ago=3),
    Fault("amounts x 7", 7, change("amount", lambda x: x * 7), "amounts", needs="amount"),
    Fault("ids go missing", 2, no_id, "ids"),
    Fault("ids go missing", 28, no_id, "ids", 0.5, of_whole_customers=True),
    Fault("ids get a prefix", 7, prefix, "ids", 0.3, of_whole_customers=True),
    Fault("ids get a prefix", 7, prefix, "ids", weeks_ago=2),
    Fault("ids are replaced", 7, change("customer_id", rekey), "ids"),
    Fault("ids become one", 2, change("customer_id", lambda ids: ids.dropna().iloc[0]), "ids"),
    Fault("amounts go blank", 2, change("amount", lambda _: np.nan), "columns", needs="amount"),
)


def feed_checks(project: Project, monday: date, earlier: Sequence[Run] = ()) -> list[Check]:
    """As a run gives them: priced, unless a signature blocks."""
    try:
        store = read_events(project)
        feed = check_feed(project, store, monday, list(earlier))
    except SourceError as error:
        return list(filter(None, [check_unreadable(error, list(earlier))]))
    if blocking(feed.checks) or not feed.faults:
        return feed.checks
    return price_faults(project, store, monday, feed)


def feed_trials(log: Log, folder: Path, rounds: int, seed: int) -> Iterator[Trial]:
    """Each fault on each of `rounds` Mondays, which have no finding of their own."""
    random = np.random.default_rng(seed)
    sound = log.project(folder / "sound")
    store = read_events(sound)
    # With a week to follow for the outcomes, and where the log allows, a past before the fault.
    mondays = log.mondays[:-1][min(8, len(log.mondays) // 2) :]
    quiet = (
        monday
        for monday in map(mondays.__getitem__, random.permutation(len(mondays)))
        if all(check.status == "pass" for check in feed_checks(sound, monday))
    )
    for monday in islice(quiet, rounds):
        model = train_for_pricing(sound, store, monday, {})
        assert model is not None, f"{log.name} gives no model for {monday}"
        scores = model.probabilities(store, monday)
        following = log.rows[during(log.rows, monday, 7) & (log.rows.event == "purchase")]
        buyers = set(following.customer_id)
        past = replace(log, rows=log.rows[log.rows.timestamp < str(monday)])
        for fault in (fault for fault in FAULTS if fault.needs in log.rows):
            rows, group, cause = _inject(past, fault, monday, random)
            project = log.project(folder / "faulty", rows)
            checks = feed_checks(project, monday)
            faulty = replace(model, project=project).probabilities(read_events(project), monday)
            listed = top(faulty, among=len(scores)).index
            had, has = (buyers.intersection(ids) for ids in (top(scores).index, listed))
            cost = Cost(
                len(had), len(had - has), len(has - had), 1 - listed.isin(scores.index).mean()
            )
            yield Trial(group, fault.label, log.name, monday, cause, checks, cost)
            shutil.rmtree(project.root)


def rewrite_trials(log: Log, folder: Path) -> Iterator[Trial]:
    """Faults in the whole export, a week after a sound one was published."""
    monday, rows = log.mondays[-1], log.rows
    earlier = [published(log.project(folder), monday - WEEK)]
    everything = rows.timestamp.notna()
    faults = {
        "only 90 days are left": (rows[during(rows, monday - 90 * DAY, 90)], "history"),
        "every row is loaded twice": (repeat(rows, everything), "duplicates"),
        "an old week is loaded twice": (
            repeat(rows, during(rows, monday - 4 * WEEK, 7)),
            "duplicates",
        ),
        "every id gets a prefix": (prefix(rows, everything), "ids"),
        "a column vanishes": (rows.drop(columns="event"), "columns"),
        "times turn into text": (rows.assign(timestamp="n/k"), "source"),
    }
    if "amount" in rows:
        faults["every amount is in cents"] = (cents(rows, everything), "amounts")
    for label, (faulty, cause) in faults.items():
        found = feed_checks(log.project(folder, faulty), monday, earlier)
        yield Trial("The whole export", label, log.name, monday, (cause,), found)


def published(project: Project, monday: date, checks: list[Check] | None = None) -> Run:
    """As much of a run's record as the checks read."""
    store = read_events(project)
    return Run(
        project="shop",
        as_of=monday,
        state="published",
        started_at=datetime.now(UTC),
        settings=project.settings.model_dump(mode="json"),
        inputs=store.inputs,
        feed=check_feed(project, store, monday, []).summary,
        checks=checks or [],
    )


def _inject(
    log: Log, fault: Fault, monday: date, random: np.random.Generator
) -> tuple[Rows, str, tuple[str, ...]]:
    """The faulty rows, the fault's group in the table, and its right names."""
    rows, end = log.rows, monday - WEEK * fault.weeks_ago
    first, days = end - DAY * fault.days, fault.days
    if days < 7:
        traded = sorted(set(rows.timestamp[during(rows, end - WEEK, 7)].dt.date))
        starts = traded[: max(1, len(traded) - days + (fault.cause != "lost_days"))]
        first = starts[-1] if fault.cause == "stale" else starts[random.integers(len(starts))]
        days = (traded[min(traded.index(first) + days, len(traded)) - 1] - first).days + 1
    draws = random.random(len(rows))
    if fault.of_whole_customers:
        draws = draws[pd.factorize(rows.customer_id)[0]]
    hit = during(rows, first, days) & (draws < fault.share)

    past = rows[during(rows, end - 5 * WEEK, 28)].dropna(subset="customer_id")
    visits = past.assign(day=past.timestamp.dt.date).drop_duplicates(
        ["customer_id", "day", "event"]
    )
    usual = len(visits.drop_duplicates(["customer_id", "day"])) / 4
    weekly = visits.event.value_counts().sort_index() / 4
    if fault.of_one_event:
        event = random.choice(weekly.index)
        hit, usual = hit & (rows.event == event), weekly[event]
    elif fault.of_one_segment:
        # The second largest, since the loss of the largest may be that of the whole feed.
        sizes = visits.drop_duplicates(["customer_id", "day"]).platform.value_counts() / 4
        hit, usual = hit & (rows.platform == sizes.index[1]), sizes.iloc[1]
    elif fault.needs == "amount":
        usual = weekly["purchase"]
    thickness = "1,000 or more" if usual >= THICK else "under 1,000"
    cause = VOLUME if fault.cause == "volume" else (fault.cause,)
    return fault.inject(rows, hit), f"Feed, {thickness} customer-days a week", cause
