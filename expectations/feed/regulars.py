"""Regular customers who stopped coming from some week on.

The share of regulars who come back is much the same in a growing shop as in a steady one, and it
swings less than trade does. So it shows a loss that growth or noise hides in the daily counts. It
also tells a loss of whole customers from fewer visits by all, which costs a list far less.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from weekcast.expectations import wording
from weekcast.expectations.arrays import Flags, Floats, chart, median, quantile, ratio
from weekcast.expectations.feed.episodes import Damage, Episode, Feed
from weekcast.expectations.feed.gaps import CLOSURE
from weekcast.expectations.feed.rhythm import FEWEST_LIKE_DAYS, RECENT, WEEKLY
from weekcast.expectations.feed.walk import (
    BEYOND_CHANCE,
    BEYOND_UNEVENNESS,
    KEPT,
    LOW_DEVIATIONS,
    LOW_QUANTILE,
    Run,
)
from weekcast.expectations.measure import Finding

LOST_CUSTOMERS = "lost_customers"
LATELY_WEEKS = int(RECENT[WEEKLY])
"""The weeks that tell who is regular."""
REGULAR_SHARE, FEWEST_REGULARS = 0.1, 200
"""The regulars are this share of those weeks' customers, or this many if that is more. Going by
rank keeps them the same kind of people through a promotion."""
FEWEST_FOR_A_SHARE = 50
"""With fewer regulars, a week's share is too uncertain to judge, or to judge other weeks by."""
FEWEST_ACTIVE_WEEKS = 3
"""Of those weeks. A monthly subscriber has two, and is no guide to any one week."""


@dataclass(frozen=True)
class Returns:
    """How each week's regular customers came back. The weeks end with last week."""

    regulars: Floats
    """Their number, by week. 0 where they are too few."""
    shares: Floats
    """By week and by further weeks of waiting, the share seen by then. NaN where it is unknown."""

    @classmethod
    def of(cls, was_active: Flags) -> "Returns":
        weeks = len(was_active)
        regulars, shares = np.zeros(weeks), np.full((weeks, weeks), np.nan)
        for week in range(FEWEST_ACTIVE_WEEKS + 1, weeks):
            is_regular = _regulars(was_active[max(0, week - LATELY_WEEKS) : week])
            if is_regular.sum() >= FEWEST_FOR_A_SHARE:
                regulars[week] = is_regular.sum()
                came_back = np.logical_or.accumulate(was_active[week:, is_regular])
                shares[week, : weeks - week] = came_back.mean(axis=1)
        return cls(regulars, shares)

    def usual(self, week: int) -> tuple[Floats, Floats]:
        """By weeks of waiting, the median share before `week`, and its standard deviation.

        A wait that the past is too short to show is held to the longest that it does.
        """
        waits = np.arange(len(self.shares) - week)
        is_before = np.arange(len(self.shares)) + waits[:, None] < week
        past = np.where(is_before, self.shares.T[waits], np.nan)
        shown = np.flatnonzero((~np.isnan(past)).sum(axis=1) >= FEWEST_LIKE_DAYS)
        past = past[waits.clip(max=shown[-1])] if len(shown) else past * np.nan
        middle = median(past)
        return middle, (middle - quantile(past, LOW_QUANTILE)) / LOW_DEVIATIONS


def find_lost_customers(
    feed: Feed, found: Sequence[Episode], level: Floats, restarts: Flags
) -> Iterator[Episode]:
    """Spans of weeks without many regulars, beyond what the episodes `found` explain.

    By day, `level` is the share of the usual trade that the calendar and the season leave, and
    `restarts` is where a new normal begins.
    """
    # Where trade goes by the month, whole weeks without the regulars are no loss.
    if feed.calendar.rhythms.of(feed.profile.activity[None])[0] != WEEKLY:
        return
    returns = Returns.of(feed.profile.was_active)
    falls = [episode for episode in found if episode.name.startswith("volume.")]
    others = [episode for episode in found if episode not in falls]
    present, visits = level * (1 - _harmed(feed, others)), 1 - _harmed(feed, falls)
    runs = list(_judge_spans(feed, returns, present, visits, restarts))
    faults: list[Run] = []
    # Spans that overlap show one fault. Its likeliest extent is the one that loses the most days.
    for run in sorted((run for run in runs if run.is_bad), key=_lost_days, reverse=True):
        if not any(np.intersect1d(run.places, fault.places).size for fault in faults):
            faults.append(run)
    for run in faults or runs[-1:]:
        explain = partial(_explain, feed, returns, run)
        cause, damage = "some customers' events were missing", Damage("lost_customers")
        yield Episode(LOST_CUSTOMERS, "regular_customers_seen_again", [run], cause, damage, explain)


def _regulars(was_active: Flags) -> Flags:
    """Those who were active in the most of these weeks, and among equals, most lately."""
    active_weeks = was_active.sum(axis=0)
    wanted = max(FEWEST_REGULARS, REGULAR_SHARE * np.count_nonzero(active_weeks))
    is_regular = active_weeks >= FEWEST_ACTIVE_WEEKS
    weeks_away = was_active[::-1, is_regular].argmax(axis=0)
    rank = active_weeks[is_regular] * LATELY_WEEKS - weeks_away
    if len(rank) > wanted:
        is_regular[is_regular] = rank >= np.sort(rank)[-int(wanted)]
    return np.asarray(is_regular)


def _judge_spans(
    feed: Feed, returns: Returns, present: Floats, visits: Floats, restarts: Flags
) -> Iterator[Run]:
    """The bad spans from each week on, and last week.

    By day, `present` is the share of customers who can be in the feed at all, and `visits` the
    share of their usual visits that a fall has left.
    """
    weeks, by_weekday = len(returns.regulars), feed.profile.activity.reshape(-1, 7).sum(axis=0)

    def mean_by_wait(by_day: Floats, week: int) -> Floats:
        by_week = ratio(by_day.reshape(-1, 7)[week - weeks :] @ by_weekday, by_weekday.sum())
        return np.asarray(by_week.cumsum() / np.arange(1, len(by_week) + 1))

    for week in np.flatnonzero(returns.regulars).tolist():
        first_day, regulars = len(present) - 7 * (weeks - week), returns.regulars[week]
        # Regulars from before a new normal are no guide.
        if restarts[max(0, first_day - 7 * LATELY_WEEKS + 1) :].any():
            continue
        usual, unevenness = returns.usual(week)
        # If everyone just comes less often, at least this share still comes once (Poisson's law).
        still_coming = 1 - (1 - usual) ** mean_by_wait(visits, week)
        expected = still_coming * mean_by_wait(present, week)
        chance = np.sqrt(np.fmax(expected * (1 - expected), 1 / regulars) / regulars)
        slack = np.fmax(BEYOND_CHANCE * chance, BEYOND_UNEVENNESS * unevenness)
        seen, lowest = returns.shares[week, : len(usual)], np.fmin(KEPT * usual, expected - slack)
        for wait in np.flatnonzero((expected > 0) & ((seen < lowest) | (week == weeks - 1))):
            figures = (float(regulars * shares[wait]) for shares in (seen, expected, lowest))
            yield Run(0, first_day + np.arange(7 * (wait + 1)), *figures)


def _lost_days(run: Run) -> float:
    return len(run.places) * (1 - run.seen / run.usual)


def _harmed(feed: Feed, found: Sequence[Episode]) -> Floats:
    """By day, the share of the visits that is known to be lost, or to be under other ids."""
    profile, harmed = feed.profile, np.zeros(len(feed.profile.days))
    sizes = ratio(profile.customers.sum(axis=1), profile.activity.sum())
    size_of = dict(zip(profile.events, sizes, strict=True))
    for episode in found:
        if episode.runs[0].is_bad and (episode.damage.is_loss or episode.damage.harm == "new_ids"):
            for place, share in episode.shares.items():
                harmed[place] += share * size_of.get(episode.damage.event or "", 1)
    return harmed.clip(max=1)


def _explain(feed: Feed, returns: Returns, run: Run) -> Finding:
    days, by_week = feed.profile.days, 100 * returns.shares[:, 0]
    regulars = returns.regulars[(run.places[0] - len(days)) // 7]
    return Finding(
        f"Regular customers have gone quiet: {wording.share(run.seen / regulars)} of them had any "
        f"event {feed.when(run.places)} (usually {wording.share(run.usual / regulars)} in that "
        "time).",
        "Look for a store, an app or a kind of account that the export has lost, and run again",
        chart(
            "Percent of each week's regular customers who came in it",
            days[-7 * len(by_week) :: 7],
            by_week,
            float(median(by_week)),
        ),
        [CLOSURE],
    )
