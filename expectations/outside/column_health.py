"""One outside feature over the weeks: gone null or constant, frozen, or in another unit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from weekcast.core.weeks import WEEK
from weekcast.expectations import wording
from weekcast.expectations.arrays import Flags, Floats, chart, median, quantile, ratio
from weekcast.expectations.measure import Finding, Measure
from weekcast.expectations.outside import weekly_bounds as weekly
from weekcast.expectations.profiles.panel import FeatureHistory

REMEDY = "Fix it at its source or add it to features.exclude, and run again"
KEPT_IF_STEADY, KEPT_WITH_TRADE = 0.8, 0.35
"""The share of its usual sound values that a feature must keep: a steady one, and one that comes
and goes with the week's trade."""
COMES_AND_GOES = 0.1
"""It does if this share of the customers who had a sound value have none a week later."""
STILL_MOVING = 0.1
"""A feature is frozen when under this share of the usual number of values change."""
UNIT_JUMPS = {5: KEPT_IF_STEADY, 1.8: 0.25}
"""By factor, the share of the usual values that must not jump by it from one week to the next."""
MOST_LEVEL_FACTOR, LEVEL_DEVIATIONS = 5, 2.5
"""How many times the median may lie from that of the sound weeks, or in an uneven feature, how many
standard deviations of its logarithm."""
DRIFT = 0.3
"""A move of the mean that is worth a warning, in standard deviations of the customers' values."""


@dataclass
class ColumnHealth:
    """A feature, in the rows that were new each week."""

    judge: weekly.WeeklyJudge
    feature: FeatureHistory
    rows: Flags

    def measures(self) -> Iterator[Measure]:
        if len(self.rows) <= weekly.FEWEST_PAST_WEEKS or self.rows[-1].sum() < weekly.FEWEST_ROWS:
            return
        is_number = self.feature.column.holds == "number"
        yield self._kept(self.is_filled, self.rows, "of its rows have a value", "has gone null")
        if not self.was_closed:
            if is_number:
                what, lead = "of its values are not 0", "has gone to zero"
                yield self._kept(self.feature.values != 0, self.filled, what, lead)
            what, lead = "of its values differ from the commonest", "has gone constant"
            yield self._kept(self._is_uncommon(), self.filled, what, lead)
        if self.feature.is_category:
            yield self._relabelled()
        elif is_number:
            yield from self._rescaled()
        if not self.was_closed:
            yield from self._frozen()

    def drift(self) -> Iterator[Measure]:
        counts = self.filled.sum(axis=1)
        if self.feature.is_category or len(counts) <= weekly.FEWEST_PAST_WEEKS + 1:
            return
        if min(counts[-2:]) < weekly.FEWEST_ROWS:
            return
        logged = np.where(self.filled, signed_log(self.feature.values), 0)
        *past, step = np.diff(ratio(logged.sum(axis=1), counts))
        deviation = logged[-2, self.filled[-2]].std()
        noise = np.hypot(weekly.spread(np.array(past)), deviation * np.sqrt(2 / counts[-1]))
        means = ratio(np.where(self.filled, self.feature.values, 0).sum(axis=1), counts)
        yield Measure(
            f"drift.{self.feature.name}",
            "move_of_its_mean_logarithm",
            abs(step - np.nan_to_num(median(np.array(past)))),
            partial(self._level_finding, "has drifted", "mean", means, means[:-1]),
            high=max(DRIFT * deviation, weekly.DEVIATIONS_ALLOWED * noise),
            severity="warn",
        )

    @property
    def name(self) -> str:
        return f"feature.{self.feature.name}"

    @property
    def was_closed(self) -> bool:
        return self.judge.weeks[-1] in self.judge.after_closures

    @cached_property
    def is_filled(self) -> Flags:
        return np.asarray(~np.isnan(self.feature.values))

    @cached_property
    def filled(self) -> Flags:
        return np.asarray(self.rows & self.is_filled)

    def _kept(self, is_sound: Flags, among: Flags, what: str, lead: str) -> Measure:
        lapses = weekly.share_by_week(~is_sound, among & before(is_sound & self.is_filled, False))
        kept = KEPT_WITH_TRADE if median(lapses[:-1]) > COMES_AND_GOES else KEPT_IF_STEADY
        return self._share(is_sound, among, what, lead, kept)

    def _share(self, hit: Flags, among: Flags, what: str, lead: str, kept: float) -> Measure:
        return self.judge.share(self._words(lead, what), hit, among, kept)

    def _words(self, lead: str, what: str) -> weekly.Words:
        return weekly.Words(self.name, f"{self.feature.name} {lead}", what, REMEDY)

    def _is_uncommon(self) -> Flags:
        commonest = np.zeros((len(self.rows), 1))
        for week, (values, filled) in enumerate(zip(self.feature.values, self.filled, strict=True)):
            distinct, counts = np.unique(values[filled], return_counts=True)
            commonest[week] = distinct[counts.argmax()] if len(counts) else np.nan
        return np.asarray(self.feature.values != commonest)

    def _frozen(self) -> Iterator[Measure]:
        written, paired = self.feature.written, self.filled & before(self.is_filled, False)
        # The change that was answered is no refresh.
        paired[np.array(self.judge.weeks) <= self.judge.since(self.name) + WEEK] = False
        changed = written != before(written, np.nan)
        shares = weekly.share_by_week(changed, paired)
        # One that is worked out anew only in some weeks is not frozen in the others.
        least = STILL_MOVING * np.nanmax(shares, initial=0)
        until_it_stopped = shares[: np.flatnonzero(shares > least).max(initial=0) + 1]
        known = np.isfinite(until_it_stopped).sum()
        if (
            known >= weekly.FEWEST_PAST_WEEKS
            and quantile(until_it_stopped, weekly.LOW_QUARTER) > least
        ):
            what, lead = "of its values changed in a week", "has not been refreshed"
            yield self._share(changed, paired, what, lead, STILL_MOVING)

    def _relabelled(self) -> Measure:
        """Values become known ones only in a week in which most were known already."""
        values, is_known = self.feature.values, np.zeros(self.rows.shape, bool)
        since = self.judge.since(self.name)
        known, among = np.zeros(0), self.filled.copy()
        for place, week in enumerate(self.judge.weeks):
            is_known[place] = np.isin(values[place], known)
            is_learning = (
                not len(known) or place <= weekly.FEWEST_PAST_WEEKS or week <= since + WEEK
            )
            among[place] &= len(known) > 0 and week > since + WEEK
            if (
                is_learning
                or is_known[place, among[place]].sum() >= KEPT_IF_STEADY * among[place].sum()
            ):
                known = np.union1d(known, values[place, self.is_filled[place]])
        return self._share(
            is_known, among, "of its values are known ones", "has new values", KEPT_IF_STEADY
        )

    def _rescaled(self) -> Iterator[Measure]:
        sizes = np.where(self.feature.values != 0, abs(self.feature.values), np.nan)
        sized = self.rows & ~np.isnan(sizes)
        medians = median(
            np.where(sized & (sized.sum(1) >= weekly.FEWEST_ROWS)[:, None], sizes, np.nan)
        )

        def factor_allowed(past: Floats) -> float:
            by_noise = np.exp(LEVEL_DEVIATIONS * weekly.spread(np.log(past)))
            return float(max(MOST_LEVEL_FACTOR, by_noise))

        def is_off(past: Floats, week: int) -> bool:
            return bool(abs(np.log(medians[week] / median(past))) > np.log(factor_allowed(past)))

        past = self.judge.sound_past(self.name, medians, is_off)
        is_usual = ~(abs(np.log(medians / median(past))) > np.log(factor_allowed(past)))
        began = np.flatnonzero(is_usual[:-1]).max(initial=-1) + 1
        level, most = float(median(past)), factor_allowed(past)
        explain = partial(self._new_unit, medians, past, began)
        yield Measure(self.name, "median_size", medians[-1], explain, level / most, level * most)
        for factor, kept in UNIT_JUMPS.items():
            jumps = sorted(self._jumps(sizes, factor, kept), key=lambda jump: jump[0])
            failed = [(week, measure) for week, measure in jumps if measure.seen < measure.low]
            # The first jump stays in force until the median is back where it was before.
            if failed and (week := failed[0][0]) < len(medians) - 1:
                is_in_force = abs(np.log(medians[-1] / medians[week - 1])) >= np.log(factor)
                jumps = failed[:1] if is_in_force else []
            for week, measure in jumps:
                explain = partial(self._new_unit, medians, medians[:week], week)
                yield replace(measure, explain=explain)

    def _jumps(self, sizes: Floats, factor: float, kept: float) -> Iterator[tuple[int, Measure]]:
        """For last week, and for each earlier one in which many values jumped by `factor`."""
        factors, weeks = sizes / before(sizes, np.nan), self.judge.weeks
        among, answered = self.rows & ~np.isnan(factors), self.judge.since(self.name) + WEEK
        for way, is_steady in (("rise", factors < factor), ("fall", factors > 1 / factor)):
            words = self._words("", f"of its values did not {way} {factor} times")
            suspects = np.flatnonzero(weekly.share_by_week(is_steady, among) < kept).tolist()
            for week in sorted({*suspects, len(weeks) - 1}):
                # After a closure, every count of days since has jumped.
                if weeks[week] not in self.judge.after_closures and weeks[week] > answered:
                    judge, so_far = self.judge.until(week), slice(week + 1)
                    yield week, judge.share(words, is_steady[so_far], among[so_far], kept)

    def _new_unit(self, medians: Floats, past: Floats, began: int) -> Finding:
        finding = self._level_finding("seems to have changed unit", "median", medians, past)
        lasting = wording.new_normal(self.name, self.judge.weeks[began] - WEEK)
        return replace(finding, other_remedies=[lasting])

    def _level_finding(self, lead: str, figure: str, series: Floats, past: Floats) -> Finding:
        level, name = float(median(past[-weekly.BASELINE_WEEKS :])), self.feature.name
        return Finding(
            f"{name} {lead} by {self.judge.weeks[-1]}: its {figure} is "
            f"{wording.number(series[-1])} (usually {wording.number(level)}).",
            REMEDY,
            chart(f"The {figure} of {name}", self.judge.weeks, series, level),
        )


def before(values: np.typing.NDArray[Any], first: float) -> np.typing.NDArray[Any]:
    """Each week's row holds the week before's."""
    return np.concatenate([np.full_like(values[:1], first), values[:-1]])


def signed_log(values: Floats) -> Floats:
    return np.asarray(np.sign(values) * np.log1p(abs(values)))
