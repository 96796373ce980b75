"""Judging daily counts, oldest week first, each day against the sound days before it.

A run of days is bad when it falls short of the usual by a share that matters, and by more than
chance and the series' own unevenness explain. A bad day never joins a baseline, so a fault stays
a fault however long it has lasted, and a first run finds what weekly runs would have found.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from weekcast.expectations.arrays import (
    Flags,
    Floats,
    Places,
    interquartile_mean,
    median,
    quantile,
    ratio,
)
from weekcast.expectations.feed.calendar import ShopCalendar
from weekcast.expectations.feed.rhythm import FEWEST_LIKE_DAYS, LONG_RUN, RECENT, WEEKLY
from weekcast.expectations.profiles.feed_profile import YEAR_WEEKS

KEPT = 0.8
"""A fall matters under this share of the usual. A smaller one costs no list 5% of its buyers."""
BEYOND_CHANCE = 4.5
"""Standard deviations of counting noise. Chance gets so far in one of 300,000 runs of days."""
BEYOND_UNEVENNESS = 3.5
"""Standard deviations of the series' own past shortfalls."""
STILL_BAD = 0.5
"""The share of both that it takes to show that a fault goes on, as against that one has begun."""
LESS_SURE = 0.8
"""The share of both that a whole week needs where there is no memory. It is one run of many."""
GOING_ON_DAYS = 3
"""A fault on any of a week's last days may be going on: the rest may be a weekend."""
ASSUMED_UNEVENNESS, ASSUMED_WEEKS = 0.25, 0.5
"""Until a series has a past it is taken for as uneven as a small shop's days. That assumption
then counts for so many weeks of evidence, which keeps even the smoothest series some slack."""
LOW_QUANTILE, LOW_DEVIATIONS = 0.15, 1.04
"""Unevenness is read from this quantile, which lies so far below a normal distribution's middle.
A promotion does not widen it, and nor does an outage or two."""
ROBUST_WEEKS = 2 / LOW_QUANTILE
"""Among so many weeks, two lie under that quantile, so one bad week cannot set it."""
FEWEST_CUSTOMERS = 5
"""Days on which fewer are expected say nothing, neither of a fault nor of unevenness."""
SUREST_SHARE = 0.99
"""No share is taken for surer than this, so that one odd row is never a fault."""
WORST_DAY_TIMES = 2
"""No limit lies further than this many times the worst sound day of the last two months. Else the
end of a launch would excuse anything for half a year."""
SETTLING_WEEKS = 6
"""Once a series has so many weeks of unevenness behind it, the window's own weeks add none. A decay
would else widen its bounds as fast as it falls."""
WINDOW_DAYS = 28
"""The longest run that is judged. A thin series needs weeks to show a loss."""

_GRID_POINTS = 1000
_LAST_WEEK = WINDOW_DAYS - 7
# Within the window, each run of up to a week that ends in its last week, then the longer ones.
_RUNS = [
    (end - days, end) for end in range(_LAST_WEEK + 1, WINDOW_DAYS + 1) for days in range(1, 8)
]
_RUNS += [(first, WINDOW_DAYS) for first in range(_LAST_WEEK - 7, -1, -7)]
_WHOLE_WEEK = _RUNS.index((_LAST_WEEK, WINDOW_DAYS))
_IN_RUN = np.array(
    [[first <= day < end for first, end in _RUNS] for day in range(WINDOW_DAYS)], float
)
_STARTS_THE_WEEK = np.array([first == _LAST_WEEK for first, _ in _RUNS])
_IS_ONE_DAY = _IN_RUN.sum(axis=0) == 1
_IS_LONG = _IN_RUN.sum(axis=0) > 7


@dataclass(frozen=True)
class Baseline:
    """The sound days that one week's days are like. Each method gives an array by row and day."""

    week: slice
    places: Places
    is_recent: Flags
    is_long_run: Flags

    def now(self, values: Floats) -> Floats:
        return values[:, self.week]

    def recent(self, values: Floats) -> Floats:
        return interquartile_mean(np.where(self.is_recent, values.take(self.places), np.nan))

    def long_run(self, values: Floats) -> Floats:
        return interquartile_mean(np.where(self.is_long_run, values.take(self.places), np.nan))

    def trend(self, values: Floats) -> Floats:
        """The Theil-Sen line through the long run. It follows steady growth, and not a season."""
        past = np.where(self.is_long_run, values.take(self.places), np.nan)[..., : LONG_RUN.max()]
        age = np.arange(1, past.shape[-1] + 1)
        newer, older = np.triu_indices(len(age), 1)
        slope = median((past[..., newer] - past[..., older]) / (older - newer))
        return median(past + slope[..., None] * age)


Expect = Callable[[Baseline], Floats]
"""Gives the usual counts for one week."""


@dataclass(frozen=True)
class Series:
    """Daily counts that a fault lowers. Arrays are by row, such as an event, and day."""

    seen: Floats
    expect: Expect
    customers: Floats
    """Those counted. Customers act apart from each other and their rows do not, so these set the
    counting noise."""
    kept: float | Floats
    """A run of days matters if it keeps under this share of the usual. One for all, or by row."""
    total: Floats | None = None
    """Where `seen` is a share of something: of what."""
    is_explained: Flags | bool = False
    """Days that another check has found bad."""
    restarts: Flags | bool = False
    """The first days of a new normal."""
    fewest_like_days: int = FEWEST_LIKE_DAYS
    """Of sound past, before a day can be found bad."""
    never_trade: float = 0
    """No unevenness excuses keeping under this share of the usual for two weeks or more."""
    remembers: bool = True
    """If not, bad days join the baseline, and a change soon becomes the usual. A false alarm then
    lasts one week only, so a whole week is found bad on LESS_SURE of the usual evidence."""


@dataclass(frozen=True)
class Run:
    """Days of one row that were judged together."""

    row: int
    places: Places
    seen: float
    usual: float
    lowest: float
    highest: float = np.inf

    @property
    def is_bad(self) -> bool:
        return not self.lowest <= self.seen <= self.highest


@dataclass(frozen=True)
class Judged:
    """Arrays are by row and day."""

    seen: Floats
    usual: Floats
    """NaN for a day that was not judged."""
    is_bad: Flags
    unevenness: Floats
    """By row, the standard deviation of a week's level, as a share of the usual."""
    runs: list[Run] = field(default_factory=list)
    """The bad ones, and the newest week of each row that has none in it."""

    @property
    def lost_share(self) -> Floats:
        """0 on a sound day."""
        return np.where(self.is_bad, 1 - ratio(self.seen, self.usual), 0).clip(0)


def walk(series: Series, calendar: ShopCalendar) -> Judged:
    state = _Walk(series, calendar)
    if len(series.seen):
        for end in range(7 * (FEWEST_LIKE_DAYS + 1), series.seen.shape[1] + 1, 7):
            state.judge_week(end)
    return Judged(series.seen, state.usual, state.is_bad, state.unevenness, state.runs)


def shortfall(seen: Floats, usual: Floats, total: Floats | None) -> Floats:
    """The signed root of the deviance for one customer: Poisson's, or with a total the binomial.

    For a count it is about `seen / usual - 1`. Times the root of the number of customers, it is in
    standard deviations of counting noise, also where counts are small.
    """

    def log_ratio(share: Floats, expected: Floats | float) -> Floats:
        return np.asarray(share * np.log(np.fmax(share, 1e-12) / expected))

    if total is None:
        share = ratio(seen, usual)
        deviance = log_ratio(share, 1) - share + 1
        return np.asarray(np.sign(share - 1) * np.sqrt(2 * deviance.clip(0)))
    share = ratio(seen, total).clip(0, 1)
    expected = ratio(usual, total).clip(1 - SUREST_SHARE, SUREST_SHARE)
    deviance = log_ratio(share, expected) + log_ratio(1 - share, 1 - expected)
    return np.asarray(np.sign(share - expected) * np.sqrt(2 * deviance.clip(0)))


class _Walk:
    def __init__(self, series: Series, calendar: ShopCalendar) -> None:
        self.series, shape = series, series.seen.shape
        self.rhythm, self.like = calendar.rhythms.of(series.seen), calendar.rhythms.like
        self.is_judged = np.broadcast_to(~(calendar.is_excused | series.is_explained), shape)
        self.is_guide = self.is_judged & ~calendar.is_special
        self.regime = np.broadcast_to(series.restarts, shape).cumsum(axis=1)
        self.kept = np.broadcast_to(np.reshape(series.kept, (-1, 1)), (shape[0], 1))
        counted = series.seen if series.total is None else series.total
        self.customers_each = ratio(series.customers.sum(axis=-1), counted.sum(axis=-1))[:, None]
        self.usual = np.full(shape, np.nan)
        self.is_bad = np.zeros(shape, bool)
        self.bad_weeks = np.zeros(shape[0], int)
        """By row, how many weeks on end a fault has been going on."""
        self.daily_shortfalls = np.full(shape, np.nan)
        self.weekly_shortfalls = np.full((shape[0], shape[1] // 7), np.nan)
        self.held_back: dict[int, tuple[Floats, float]] = {}
        """By row, the shortfalls of last week's days and of that week, if a fault began in it."""
        self.unevenness = np.full(shape[0], np.nan)
        self.has_enough_past = np.zeros(shape[0], bool)
        """By row, for the week in hand. Until then a series only learns its unevenness."""
        self.runs: list[Run] = []

    def judge_week(self, end: int) -> None:
        week = slice(end - 7, end)
        usual = self.series.expect(self._baseline(week))
        self.usual[:, week] = np.where(self.is_judged[:, week], usual, np.nan)
        middle_of_day, of_day = _spread(self.daily_shortfalls[:, : week.start], per_week=7)
        middle_of_week, of_week = _spread(self.weekly_shortfalls[:, : end // 7 - 1], per_week=1)
        self.unevenness = of_week[:, 0]
        furthest = WORST_DAY_TIMES * _worst_lately(self.daily_shortfalls[:, : week.start])
        limits = (
            np.fmax(middle_of_day - BEYOND_UNEVENNESS * of_day, furthest),
            np.fmax(middle_of_week - BEYOND_UNEVENNESS * of_week, furthest),
        )
        first = runs = _Runs(self, end, *limits)
        while rows := np.flatnonzero(runs.is_bad.any(axis=1)).tolist():
            for row in rows:
                self.runs.append(run := runs.run(row, runs.worst(row)))
                self.is_bad[row, run.places] = True
            runs = _Runs(self, end, *limits)
        if end == self.series.seen.shape[1]:
            is_sound = ~self.is_bad[:, week].any(axis=1) & runs.can_tell[:, _WHOLE_WEEK]
            is_sound &= self.has_enough_past
            self.runs += [runs.run(row, _WHOLE_WEEK) for row in np.flatnonzero(is_sound).tolist()]
        self._learn_unevenness(week, first)
        if self.series.remembers:
            self._count_bad_weeks(end)

    def _baseline(self, week: slice) -> Baseline:
        like = self.like[:, week][self.rhythm]
        places = like.clip(0) + (np.arange(len(like)) * self.series.seen.shape[1])[:, None, None]
        is_sound = (like >= 0) & self.is_guide.take(places)
        is_sound &= self.regime.take(places) == self.regime[:, week, None]
        if self.series.remembers:
            is_sound &= ~self.is_bad.take(places)
        count = is_sound.cumsum(axis=-1)
        is_sound &= count[..., -1:] >= FEWEST_LIKE_DAYS
        self.has_enough_past = count[..., -1].max(axis=1) >= self.series.fewest_like_days
        recent, long_run = (days[self.rhythm][:, None, None] for days in (RECENT, LONG_RUN))
        return Baseline(week, places, is_sound & (count <= recent), is_sound & (count <= long_run))

    def _learn_unevenness(self, week: slice, runs: "_Runs") -> None:
        """A fault's first week counts, or a series that is uneven by nature would stay bad.

        It counts a week late. If the fault goes on, it counts only among so many weeks that it
        cannot set the quantile, and so widen its own bounds.
        """
        shortfalls = np.where(runs.can_tell, runs.shortfall, np.nan)
        days, whole = shortfalls[:, _IS_ONE_DAY], shortfalls[:, _WHOLE_WEEK]
        is_bad, number = self.is_bad[:, week], week.start // 7
        has_bad = np.asarray(is_bad.any(axis=1))
        self.daily_shortfalls[:, week] = np.where(is_bad, np.nan, days)
        self.weekly_shortfalls[:, number] = np.where(has_bad, np.nan, whole)
        is_robust = (~np.isnan(self.weekly_shortfalls)).sum(axis=1) >= ROBUST_WEEKS
        for row, (of_days, of_week) in self.held_back.items():
            if is_robust[row] or not has_bad[row]:
                self.daily_shortfalls[row, week.start - 7 : week.start] = of_days
                self.weekly_shortfalls[row, number - 1] = of_week
        begins = has_bad & ~self.is_bad[:, week.start - 7 : week.start].any(axis=1)
        self.held_back = {row: (days[row], whole[row]) for row in np.flatnonzero(begins).tolist()}

    def _count_bad_weeks(self, end: int) -> None:
        """After a year, no week that the model learns from predates a change: it is the usual."""
        week = slice(end - 7, end)
        is_judged = ~np.isnan(self.usual[:, week])
        is_last = is_judged[:, ::-1].cumsum(axis=1)[:, ::-1] <= GOING_ON_DAYS
        goes_on = (self.is_bad[:, week] & is_last).any(axis=1)
        goes_on |= (self.bad_weeks > 0) & ~is_judged.any(axis=1)
        self.bad_weeks = np.where(goes_on, self.bad_weeks + 1, 0)
        for row in np.flatnonzero(self.bad_weeks > YEAR_WEEKS):
            began = end - 7 * self.bad_weeks[row]
            self.regime[row, began:] += 1
            self.is_bad[row, began:], self.bad_weeks[row] = False, 0
            self.runs = [run for run in self.runs if run.row != row or run.places[-1] < began]


class _Runs:
    """Each run of days that ends in one week, without the days known to be bad. By row and run."""

    def __init__(self, state: _Walk, end: int, day_limit: Floats, week_limit: Floats) -> None:
        series, self.kept = state.series, state.kept
        self.window = window = slice(end - WINDOW_DAYS, end)
        self.counts = (state.usual[:, window] > 0) & ~state.is_bad[:, window]
        self.counts &= state.regime[:, window] == state.regime[:, [end - 1]]

        def sums(values: Floats) -> Floats:
            return np.asarray(np.where(self.counts, values, 0) @ _IN_RUN)

        self.seen, self.usual = sums(series.seen[:, window]), sums(state.usual[:, window])
        self.total = None if series.total is None else sums(series.total[:, window])
        customers = state.customers_each * (self.usual if self.total is None else self.total)
        self.can_tell = (customers >= FEWEST_CUSTOMERS) & (self.usual > 0)
        self.shortfall = shortfall(self.seen, self.usual, self.total)
        self.chance = 1 / np.sqrt(np.fmax(customers, 1))

        # Days of unequal size count as fewer, and a run's variance goes with one over its days.
        days = ratio(self.usual**2, sums(state.usual[:, window] ** 2))
        like_a_day = ((7 / days - 1) / 6).clip(0, 1)
        uneven = np.sqrt(like_a_day * day_limit**2 + (1 - like_a_day) * week_limit**2)
        # Over several weeks, the part of a week's unevenness that is counting noise averages out.
        averaged_out = BEYOND_UNEVENNESS**2 * (self.chance[:, [_WHOLE_WEEK]] ** 2 - self.chance**2)
        uneven = np.sqrt((uneven**2 - _IS_LONG * averaged_out).clip(0))
        is_beyond_trade = _IS_LONG & (self.seen < series.never_trade * self.usual)
        uneven = np.where(is_beyond_trade, 0, uneven)
        is_going_on = (state.bad_weeks > 0)[:, None] & _STARTS_THE_WEEK
        needed = np.where(is_going_on, STILL_BAD, 1.0)
        if not series.remembers:
            needed[:, _WHOLE_WEEK] = LESS_SURE
        self.limit = -needed * np.fmax(uneven, BEYOND_CHANCE * self.chance)
        is_short = self.seen < self.kept * self.usual
        self.is_bad = self.can_tell & is_short & (self.shortfall < self.limit)
        self.is_bad &= state.has_enough_past[:, None]
        self.is_bad[:, _IS_LONG] &= is_short[:, [_WHOLE_WEEK]]

    def worst(self, row: int) -> int:
        """The bad run that chance explains least, which is the likeliest extent of the fault."""
        return int(np.where(self.is_bad[row], (self.shortfall / self.chance)[row], 0).argmin())

    def run(self, row: int, run: int) -> Run:
        usual = self.usual[row, run]
        total = None if self.total is None else self.total[row, run]
        # The least that would have passed, found among a fine grid and the count that was seen.
        counts = np.append(
            np.linspace(0, self.kept[row, 0] * usual, _GRID_POINTS), self.seen[row, run]
        )
        passes = shortfall(counts, usual, total) >= self.limit[row, run]
        lowest = counts[passes].min(initial=self.kept[row, 0] * usual)
        places = self.window.start + np.flatnonzero(self.counts[row] * _IN_RUN[:, run])
        return Run(int(row), places, float(self.seen[row, run]), float(usual), float(lowest))


def _spread(shortfalls: Floats, per_week: int) -> tuple[Floats, Floats]:
    """By row, the middle of the long run's shortfalls if it is negative, and their deviation."""
    is_known = ~np.isnan(shortfalls)
    is_in_window = np.arange(shortfalls.shape[1])[::-1] < (WINDOW_DAYS // 7) * per_week
    is_settled = is_known.cumsum(axis=1) > SETTLING_WEEKS * per_week
    past = np.where(is_in_window & is_settled, np.nan, shortfalls)
    past = past[:, -LONG_RUN[WEEKLY] * per_week :]
    known = (~np.isnan(past)).sum(axis=1)
    middle, low = np.nan_to_num(median(past)), np.nan_to_num(quantile(past, LOW_QUANTILE))
    weeks = known / per_week
    variance = weeks * ((middle - low) / LOW_DEVIATIONS) ** 2
    variance += ASSUMED_WEEKS * ASSUMED_UNEVENNESS**2
    return np.fmin(middle, 0)[:, None], np.sqrt(variance / (weeks + ASSUMED_WEEKS))[:, None]


def _worst_lately(shortfalls: Floats) -> Floats:
    """By row, the lowest of the last two months' days. NaN unless a window's worth was judged."""
    lately = shortfalls[:, -7 * RECENT[WEEKLY] :]
    is_known = (~np.isnan(lately)).sum(axis=1) > WINDOW_DAYS
    return np.where(is_known, np.fmin.reduce(lately, axis=1, initial=0), np.nan)[:, None]
