"""Regular customers who have not been seen since some week.

The share of regulars who come back is much the same in a growing shop as in a steady one, and it
swings less than trade does. So it shows a loss that growth or noise hides in the daily counts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from weekcast.expectations import wording
from weekcast.expectations.arrays import Floats, chart, median, quantile, ratio
from weekcast.expectations.feed.episodes import LOSS_WEEKS, Damage, Episode, Feed
from weekcast.expectations.feed.gaps import CLOSURE
from weekcast.expectations.feed.rhythm import FEWEST_LIKE_DAYS, LONG_RUN, RECENT, WEEKLY
from weekcast.expectations.feed.walk import (
    BEYOND_CHANCE,
    BEYOND_UNEVENNESS,
    KEPT,
    LOW_DEVIATIONS,
    LOW_QUANTILE,
    Run,
)
from weekcast.expectations.measure import Finding

NAME = "lost_customers"
REGULAR_SHARE, FEWEST_REGULARS = 0.1, 200
"""The regulars are this share of the last two months' customers, or this many if that is more.
Going by rank keeps them the same kind of people through a promotion."""
FEWEST_ACTIVE_WEEKS = 3
"""Of those two months. A monthly subscriber has two, and is no guide to any one week."""


@dataclass(frozen=True)
class Returns:
    """By the week, counted back from last week, how its regulars came back."""

    regulars: Floats
    shares: Floats
    """By that week and by further weeks of waiting: the share seen by then, or NaN."""

    @classmethod
    def of(cls, active_weeks: NDArray[np.int64], weeks: int) -> "Returns":
        regulars, shares = np.zeros(weeks), np.full((weeks, LOSS_WEEKS), np.nan)
        for ago in range(weeks):
            theirs = active_weeks[_is_regular(active_weeks >> ago + 1)]
            regulars[ago] = len(theirs)
            for waited in range(min(ago + 1, LOSS_WEEKS) if len(theirs) else 0):
                span = (2 ** (waited + 1) - 1) << (ago - waited)
                shares[ago, waited] = np.count_nonzero(theirs & span) / len(theirs)
        return cls(regulars, shares)

    def before(self, ago: int) -> Floats:
        """What earlier weeks' regulars did in as long a wait, or the longest that the log shows."""
        for waited in range(ago, -1, -1):
            past = self.shares[ago + 1 + waited :, waited][: LONG_RUN[WEEKLY]]
            if len(past := past[~np.isnan(past)]) >= FEWEST_LIKE_DAYS:
                return past
        return np.zeros(0)


def find_lost_customers(feed: Feed, found: Sequence[Episode], level: Floats) -> Iterator[Episode]:
    """The week since which most regulars are missing, beyond what the episodes `found` explain.

    `level` is by day the share of the usual trade that the calendar and the season leave.
    """
    days = len(feed.profile.days)
    # Where trade goes by the month, whole weeks without the regulars are no loss.
    if feed.calendar.rhythms.of(feed.profile.activity[None])[0] != WEEKLY:
        return
    # A log's first month cannot tell who is regular.
    weeks = min(days // 7 - FEWEST_ACTIVE_WEEKS - 1, LOSS_WEEKS + LONG_RUN[WEEKLY])
    returns = Returns.of(feed.profile.active_weeks, max(weeks, 0))
    left = level * (1 - _harmed(feed, found))
    by_weekday = feed.profile.activity.reshape(-1, 7).sum(axis=0)
    restart = np.flatnonzero(feed.restarts([NAME], also=["ids", "volume", "segment"])[0])
    runs = []
    for ago in range(min(weeks, LOSS_WEEKS)):
        places, past = np.arange(days - 7 * (ago + 1), days), returns.before(ago)
        regulars, usual = returns.regulars[ago], float(median(past))
        is_answered = (restart > places[0] - 7 * RECENT[WEEKLY]).any()
        expected = usual * np.average(left[places], weights=by_weekday[places % 7])
        if is_answered or not regulars * expected > 0:
            continue
        chance = np.sqrt(max(expected * (1 - expected), 1 / regulars) / regulars)
        unevenness = (usual - quantile(past, LOW_QUANTILE)) / LOW_DEVIATIONS
        slack = max(BEYOND_CHANCE * chance, BEYOND_UNEVENNESS * unevenness)
        figures = returns.shares[ago, ago], expected, min(KEPT * usual, expected - slack)
        runs.append(Run(0, places, *(float(regulars * share) for share in figures)))
    if runs:
        # A week that is too early also counts those who came in it, and one too late, fewer people.
        run = max(runs, key=lambda run: run.is_bad * len(run.places) * (1 - run.seen / run.usual))
        explain = partial(_explain, feed, returns, run)
        cause, damage = "some customers' events were missing", Damage("lost_customers")
        yield Episode(NAME, "regular_customers_seen_again", [run], cause, damage, explain)


def _is_regular(earlier_weeks: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Those who were active in the most weeks, and among equals, most lately."""
    lately = earlier_weeks & 2 ** RECENT[WEEKLY] - 1
    count = np.bitwise_count(lately)
    wanted = max(FEWEST_REGULARS, REGULAR_SHARE * np.count_nonzero(lately))
    rank = count.astype(np.int64) * RECENT[WEEKLY] - np.bitwise_count((lately & -lately) - 1)
    rank = np.where(count >= FEWEST_ACTIVE_WEEKS, rank, 0)
    at_least = np.bincount(rank, minlength=2)[::-1].cumsum()[::-1]
    return np.asarray(rank >= max(1, np.flatnonzero(at_least >= wanted).max(initial=0)))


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
    regulars, first = returns.regulars[len(run.places) // 7 - 1], feed.dates(run.places)[0]
    seen = 100 * returns.shares[::-1, 0]
    return Finding(
        f"Regular customers have gone quiet: {wording.share(run.seen / regulars)} of them have "
        f"had any event since {wording.day(first)} (usually {wording.share(run.usual / regulars)} "
        "in that time).",
        "Look for a store, an app or a kind of account that the export has lost, and run again",
        chart(
            "Percent of each week's regular customers who came in it",
            feed.profile.days[-7 * len(seen) :: 7],
            seen,
            float(median(seen)),
        ),
        [CLOSURE],
    )
