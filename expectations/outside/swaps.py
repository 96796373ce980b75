"""Columns that swapped places, and rows that went to the wrong customers.

Both leave every distribution plausible. What gives them away is that a customer's value no longer
follows from their own of the week before.
"""

from collections.abc import Iterator
from datetime import date
from functools import partial

import numpy as np
from scipy.stats import rankdata

from weekcast.core.weeks import WEEK
from weekcast.expectations import wording
from weekcast.expectations.arrays import Flags, Floats, chart, median, quantile, ratio
from weekcast.expectations.measure import Finding, Measure
from weekcast.expectations.outside import weekly_bounds as weekly
from weekcast.expectations.outside.column_health import REMEDY, signed_log
from weekcast.expectations.profiles.panel import FeatureHistory

USUALLY_APART, FAR_APART = 1.15, 5
"""How many times further a column usually lies from another's last values than from its own.
Closer columns cannot be told apart, and far ones must cross clearly, or one has merely broken."""
NOW_CROSSED, CLEARLY_CROSSED = 0.9, 0.45
"""The same ratio this week, under which two columns have swapped: near ones, and far ones."""
STEADY, LOST_AGREEMENT = 0.6, 0.5
"""Correlations with the week before. A steady feature is shuffled when it loses this much."""
FEWEST_PAIRS, MOST_ROWS = 30, 5_000
"""Customers compared. A correlation needs the first number, and gains nothing beyond the second."""


def swap_measures(
    judge: weekly.WeeklyJudge, features: list[FeatureHistory], rows: Flags
) -> Iterator[Measure]:
    """`rows` are those with a new row that week and a row the week before."""
    weeks = judge.weeks
    judged = [week for week in range(1, len(weeks)) if rows[week].sum() >= FEWEST_PAIRS]
    if len(judged) <= weekly.FEWEST_PAST_WEEKS or judged[-1] != len(weeks) - 1:
        return
    days = [weeks[week] for week in judged]
    for is_category in (False, True):
        alike = [feature for feature in features if feature.is_category == is_category]
        if len(alike) < 2:
            continue
        apart = np.array([_distances(alike, week, rows[week]) for week in judged])
        own = np.diagonal(apart, axis1=1, axis2=2)
        # The small term keeps columns that never change apart.
        one_way = (apart + 1e-6) / (own[:, :, None] + 1e-6)
        both_ways = one_way, one_way.transpose(0, 2, 1)
        usually = quantile(np.moveaxis(np.minimum(*both_ways)[:-1], 0, -1), weekly.LOW_QUARTER)
        crossed = np.where(usually > USUALLY_APART, np.maximum(*both_ways), np.inf)
        lowest = np.where(usually < FAR_APART, NOW_CROSSED, CLEARLY_CROSSED)
        nearest = crossed.min(axis=0)
        for first, second in enumerate(nearest.argmin(axis=1)):
            if nearest[second].argmin() != first or not np.isfinite(nearest[first, second]):
                continue
            pair, by_week = (alike[first], alike[second]), crossed[:, first, second]
            answered = max(judge.since(f"feature.{feature.name}") for feature in pair) + WEEK
            is_open = np.array([day > answered for day in days])
            swaps = np.flatnonzero(is_open & (by_week < lowest[first, second]))
            # A swap stays in force until a second one undoes it.
            week = swaps[-1] if len(swaps) % 2 else len(days) - 1
            if len(swaps) % 2 or (is_open[-1] and week not in swaps):
                yield Measure(
                    f"feature.{pair[0].name}",
                    "distance_from_another_column_over_its_own",
                    by_week[week],
                    partial(_swapped, days, judged, days[week], *pair),
                    low=lowest[first, second],
                )


def shuffle_measures(
    judge: weekly.WeeklyJudge, feature: FeatureHistory, rows: Flags
) -> Iterator[Measure]:
    weeks = judge.weeks
    likeness = np.array(
        [np.nan] + [_likeness(feature, week, week - 1, rows[week]) for week in range(1, len(weeks))]
    )
    noise = 1 / np.sqrt(rows.sum(axis=1).clip(1))

    def lowest(past: Floats, week: int) -> float:
        if not quantile(past, weekly.LOW_QUARTER) >= STEADY:
            return np.nan
        beyond_noise = weekly.DEVIATIONS_ALLOWED * np.hypot(weekly.spread(past), noise[week])
        return float(median(past) - max(LOST_AGREEMENT, beyond_noise))

    name = f"feature.{feature.name}"
    past = judge.sound_past(name, likeness, lambda past, n: likeness[n] < lowest(past, n))
    level, low = float(median(past)), lowest(past, -1)
    # A repair does not follow from the broken weeks either, but from the last one before them.
    for broke in np.flatnonzero(likeness[:-1] < low).tolist():
        likeness[-1] = np.fmax(likeness[-1], _likeness(feature, -1, broke - 1, rows[-1]))

    def explain() -> Finding:
        return Finding(
            f"{feature.name} on {weeks[-1]} does not follow from each customer's value of the week "
            f"before: they agree to {likeness[-1]:.2f} (usually {level:.2f}). Its rows or its "
            "column may have been mixed up.",
            REMEDY,
            chart("Agreement with the week before", weeks, likeness, level),
        )

    figure = "agreement_with_the_week_before"
    yield Measure(name, figure, likeness[-1], explain, low=low)


def _distances(features: list[FeatureHistory], week: int, rows: Flags) -> Floats:
    """From each column now to each column a week before."""
    chosen = np.flatnonzero(rows)[:MOST_ROWS]
    now, then = (np.array([t.values[w, chosen] for t in features]) for w in (week, week - 1))
    if features[0].is_category:
        now, then = np.nan_to_num(now, nan=-1), np.nan_to_num(then, nan=-1)
        return np.array([(column != then).mean(axis=1) for column in now])
    now, then = (np.nan_to_num(signed_log(values), nan=-1) for values in (now, then))
    squares = (now**2).sum(axis=1)[:, None] + (then**2).sum(axis=1) - 2 * now @ then.T
    return np.asarray(squares.clip(0) / len(chosen))


def _likeness(feature: FeatureHistory, week: int, earlier: int, rows: Flags) -> float:
    """1 where every customer keeps their value, and 0 where values are dealt at random."""
    now, then = feature.written[[week, earlier]][:, rows]
    both = ~np.isnan(now + then)
    now, then = now[both][:MOST_ROWS], then[both][:MOST_ROWS]
    if len(now) < FEWEST_PAIRS:
        return np.nan
    if feature.is_category:
        return float(1 - ratio((now != then).mean(), (now != np.roll(then, 1)).mean()))
    now, then = (rank(values) - (len(values) - 1) / 2 for values in (now, then))
    return float(ratio(now @ then, np.sqrt((now @ now) * (then @ then))))


def rank(values: Floats) -> Floats:
    """From 0; equal values share the mean of their ranks."""
    return np.asarray(rankdata(values) - 1)


def _swapped(
    days: list[date], weeks: list[int], on: date, first: FeatureHistory, second: FeatureHistory
) -> Finding:
    cause = (
        f"{first.name} and {second.name} seem to have swapped by {on}: that week each followed "
        "from the other's values of the week before, where it used to follow from its own."
    )
    remedy = "Put the columns back in their places and run again"
    lasting = [wording.new_normal(f"feature.{first.name}", on - WEEK)]
    if first.is_category:
        return Finding(cause, remedy, None, lasting)
    values = first.values[weeks]
    means = ratio(np.nansum(values, axis=1), (~np.isnan(values)).sum(axis=1))
    level = float(median(means[:-1]))
    cause += f" The mean of {first.name} is {means[-1]:,.4g} (usually {level:,.4g})."
    return Finding(cause, remedy, chart(f"The mean of {first.name}", days, means, level), lasting)
