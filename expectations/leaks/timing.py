"""Evidence that an outside feature knew what customers had not yet done, whichever event that is.

Strength proves nothing: honest features can be very strong. These tests ask when a feature knew,
and each looks for a mark that no mere propensity leaves.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from weekcast.expectations import wording
from weekcast.expectations.arrays import Flags, Floats, Places, median, on_any_row, ratio
from weekcast.expectations.measure import Finding, Measure
from weekcast.expectations.outside.swaps import rank
from weekcast.expectations.outside.tables import MOSTLY, fresh_rows
from weekcast.expectations.outside.weekly_bounds import DEVIATIONS_ALLOWED
from weekcast.expectations.profiles.panel import FeatureHistory, Panel, SourcePanel

REMEDY = (
    "Export its values as they were at each known_at, add it to features.exclude, or list it "
    "under checks.trusted_features if it is truly known in advance"
)
AT_EXPORT = "It seems to have been taken at export time."
LATER_WEEKS = 3
"""The weeks of future that a test needs after the week that it looks from."""
FEWEST_CASES, FEWEST_CUSTOMERS = 25, 50
"""Customers on each side of a comparison, and in a test that has only one side."""
CERTAIN = {1: 0.88, 2: 0.98, 5: 0.98}
"""By weeks ahead, the share of the doubt that a move must remove to be foresight. Five weeks cover
a month stamped with its first day. Regular buyers are sure enough over several weeks by habit."""
FEWEST_FORESEEN = 0.05
"""The share of all cases that it must foresee. A table that is a day early foresees a seventh."""
ALL_FORESEEN, FEW_MOVED = 0.97, 0.25
"""A feature that moves for few customers, and yet for nearly all who then act, records a step on
their way, such as a checkout that the events lack."""
FROZEN = 0.02
"""A feature that changed for under this share of customers in all is taken for one export."""
REVERSAL, FOLLOWS = -0.2, 0.5
"""Rank correlations: of past with future among equals, and of the feature with a lifetime total."""
PINNED = 0.25
"""The share of neighbours, beyond chance, whose last day is the same."""
FEWEST_BINS, BINS, FEWEST_IN_A_BIN = 8, 200, 12
"""Groups of customers with about the same value."""
END_SHARE = 0.25
"""The share of customers at each end of a feature's order."""
WEEKS_TO_COME_BACK, COVERED = 6, 0.5
"""The wait in which regular customers return, and the share of them that a table must cover."""
NEVER_BACK = 0.01
"""The share of regular customers who come back, under which none do."""

Bits = NDArray[np.uint8]


def timing_measures(
    panel: Panel, table: SourcePanel, features: Sequence[FeatureHistory]
) -> Iterator[Measure]:
    if len(panel.weeks) <= LATER_WEEKS:
        return
    futures = [_Future.of(panel, weeks) for weeks in CERTAIN if weeks < len(panel.weeks) - 1]
    for feature in features:
        # The newest week is left out: a fault of its own is not a leak.
        written = feature.written[:-1]
        changed = (written[1:] != written[:-1]) & ~np.isnan(written[1:] + written[:-1])
        if table.source.is_dated:
            yield from _moves_early(panel, table, feature, futures)
        if changed.sum() <= FROZEN * (~np.isnan(written[-1])).sum() and not feature.is_category:
            # Far enough in for customers to have a past, and far enough back for a future.
            events = panel.activities["events"]
            running = np.bincount(events.places, events.amounts, len(panel.weeks)).cumsum()
            week = min(int(np.argmax(running >= running[-1] / 2)), len(written) - LATER_WEEKS)
            yield from _counts_the_future(panel, feature, week)
            yield from _dates_the_future(panel, feature, week)
            yield from _marks_first_times(panel, feature, week)


def overwritten_measures(panel: Panel, table: SourcePanel) -> Iterator[Measure]:
    """Where an update overwrites a customer's row, a past week finds only those never updated
    since: having a row then means not coming back.
    """
    week = max(0, len(panel.weeks) - WEEKS_TO_COME_BACK)
    has_row, name = ~np.isnan(table.ages), table.source.name
    for kind, activity in panel.activities.items():
        had = activity.total(week) > 0
        regular, came_back = had & has_row[-1], on_any_row(activity.acted[week + 1 :])
        having, lacking = (came_back[regular & rows] for rows in (has_row[week], ~has_row[week]))
        is_telling = (
            min(len(having), lacking.sum()) >= FEWEST_CASES and regular.sum() >= COVERED * had.sum()
        )
        if is_telling and lacking.mean() > MOSTLY:
            finding = Finding(
                f"{name} knows the future: of the customers with a row on {panel.weeks[week]}, "
                f"{wording.share(having.mean())} had more {kind}, and of those without one, "
                f"{wording.share(lacking.mean())}. Updates seem to overwrite earlier rows.",
                "Keep every export in a folder, so that past values survive, and run again",
            )
            figure = "share_with_a_row_who_came_back"
            yield Measure(f"leak.{name}", figure, having.mean(), finding, low=NEVER_BACK)


@dataclass(frozen=True)
class _Future:
    """By kind of activity, a bit for each customer in each week that has a past and this future."""

    weeks_ahead: int
    kinds: list[str]
    is_quiet: Bits
    """They had none in the week before, so an honest feature had no cause to move."""
    then_acts: Bits

    @classmethod
    def of(cls, panel: Panel, ahead: int) -> "_Future":
        kinds = [kind for kind in panel.activities if kind != "spend"]
        quiet, acts = [], []
        for acted in (panel.activities[kind].acted for kind in kinds):
            later = [acted[1 + n : len(acted) - ahead + n] for n in range(1, ahead + 1)]
            quiet.append(np.packbits(~acted[1:-ahead]))
            acts.append(quiet[-1] & np.packbits(np.any(later, axis=0)))
        return cls(ahead, kinds, np.array(quiet), np.array(acts))

    def count(self, cells: Flags) -> tuple[Floats, Floats]:
        """By kind, how many of `cells` were quiet, and how many of those then acted."""
        bits = np.packbits(cells[: len(cells) - self.weeks_ahead])
        quiet, acting = (
            np.bitwise_count(flags & bits).sum(axis=1, dtype=float)
            for flags in (self.is_quiet, self.then_acts)
        )
        return quiet, acting


def _moves_early(
    panel: Panel, table: SourcePanel, feature: FeatureHistory, futures: Sequence[_Future]
) -> Iterator[Measure]:
    """A table stamped early moves for quiet customers just before they act, and only then."""
    steps = np.diff(feature.written, axis=0)
    steps -= median(steps)[:, None]
    appears = np.isnan(feature.values[:-1]) & ~np.isnan(feature.values[1:])
    changes = (abs(steps) > 0,) if feature.is_category else (steps > 0, steps < 0)
    is_known = panel.is_known[:-1]
    moves = (*changes, appears, changes[0] | appears, fresh_rows(table)[1:])
    for future in futures:
        quiet, acting = future.count(is_known)
        for move in moves:
            yield from _foresight(feature, future, (quiet, acting), future.count(move & is_known))


def _foresight(
    feature: FeatureHistory,
    future: _Future,
    everyone: tuple[Floats, Floats],
    movers: tuple[Floats, Floats],
) -> Iterator[Measure]:
    """For one way of moving, the kind of activity that it foretells best."""
    (quiet, acting), (moved, foreseen) = everyone, movers
    base, rate = ratio(acting, quiet), ratio(foreseen, moved)
    # So many cases that chance would not give them all, and not a few odd customers.
    is_telling = _is_beyond_chance(foreseen, base)
    is_telling &= foreseen >= FEWEST_FORESEEN * acting
    if not is_telling.any():
        return
    name, ahead = f"leak.{feature.name}", future.weeks_ahead
    when = "the week after" if ahead == 1 else f"the {ahead} weeks after"
    stamped = "Its rows seem to be stamped earlier than they were computed."
    doubt_removed = np.where(is_telling, ratio(rate - base, 1 - base), 0)
    # Of kinds that it foretells equally well, the rarest says most.
    best = int(np.lexsort((-base, doubt_removed))[-1])
    finding = Finding(
        f"{feature.name} knows the future: of the quiet customers for whom it moved, "
        f"{wording.share(rate[best])} had {future.kinds[best]} in {when} "
        f"(usually {wording.share(base[best])}). {stamped}",
        REMEDY,
    )
    figure = "share_of_the_doubt_that_a_move_removes"
    yield Measure(name, figure, doubt_removed[best], finding, high=CERTAIN[ahead])

    is_telling &= (moved <= FEW_MOVED * quiet) & (acting >= FEWEST_CUSTOMERS) & (ahead == 1)
    if is_telling.any():
        caught = np.where(is_telling, ratio(foreseen, acting), 0)
        best = int(caught.argmax())
        finding = Finding(
            f"{feature.name} knows the future: it moved for "
            f"{wording.share(moved[best] / quiet[best])} of quiet customers, and yet for "
            f"{wording.share(caught[best])} of those who had "
            f"{future.kinds[best]} in {when}. {stamped}",
            REMEDY,
        )
        yield Measure(name, "share_of_actions_foreseen", caught[best], finding, high=ALL_FORESEEN)


def _counts_the_future(panel: Panel, feature: FeatureHistory, week: int) -> Iterator[Measure]:
    """Among customers with the same lifetime total, more before a week means less after it.

    With an honest feature held fixed, a busier past never means a much quieter future.
    """
    for kind, activity in panel.activities.items():
        then, in_all = activity.total(week), activity.total(-1)
        rows = panel.is_known[week] & ~np.isnan(feature.values[week]) & (in_all > 0)
        if rows.sum() < FEWEST_BINS * FEWEST_IN_A_BIN:
            continue
        bins = _bins(feature.values[week, rows])
        past, future = rank(then[rows]), rank((in_all - then)[rows])
        within = _correlation(_centred(past, bins), _centred(future, bins))
        overall = _correlation(past - past.mean(), future - future.mean())
        # It must also be a count of this kind, and not merely of who joined when.
        ranks = rank(bins.astype(float)), rank(in_all[rows])
        follows = _correlation(*(r - r.mean() for r in ranks))
        if not abs(follows) >= FOLLOWS:
            continue
        finding = Finding(
            f"{feature.name} knows the future: it never changes, and among customers who share a "
            f"value, more {kind} before {panel.weeks[week]} means less after (correlation "
            f"{within:.2f}; among all customers {overall:.2f}). It seems to be a lifetime total "
            "taken at export time.",
            REMEDY,
        )
        low = min(overall, 0) + min(REVERSAL, -DEVIATIONS_ALLOWED / np.sqrt(rows.sum()))
        figure = "correlation_of_past_and_future_among_equals"
        yield Measure(f"leak.{feature.name}", figure, within, finding, low=low)


def _dates_the_future(panel: Panel, feature: FeatureHistory, week: int) -> Iterator[Measure]:
    """Sorted by a last-order date from the export, neighbours last ordered on the same day.

    An export that is newer than the events has later dates for many, who sort to one end. So each
    end is also tried alone.
    """
    for kind, activity in panel.activities.items():
        rows = ~np.isnan(feature.values[week]) & (activity.last_day >= 7 * week)
        if rows.sum() < FEWEST_CUSTOMERS or kind == "spend":
            continue
        everyone = activity.last_day[rows][np.argsort(feature.values[week, rows], kind="stable")]
        end = max(FEWEST_CUSTOMERS, int(END_SHARE * len(everyone)))
        for days in (everyone, everyone[:end], everyone[-end:]):
            shares = np.unique(days, return_counts=True)[1] / len(days)
            same, chance = (days[1:] == days[:-1]).mean(), float(shares @ shares)
            finding = Finding(
                f"{feature.name} knows the future: its value on {panel.weeks[week]} gives the very "
                f"day of the last of their later {kind} for {wording.share(same)} of "
                f"{len(days):,} customers (by chance, {wording.share(chance)}). {AT_EXPORT}",
                REMEDY,
            )
            high = chance + max(
                PINNED * (1 - chance), DEVIATIONS_ALLOWED * np.sqrt(chance / len(days))
            )
            figure = "share_whose_last_day_it_gives"
            yield Measure(f"leak.{feature.name}", figure, same, finding, high=high)


def _marks_first_times(panel: Panel, feature: FeatureHistory, week: int) -> Iterator[Measure]:
    """Among customers who had never done something, it marks all who went on to, and few others.

    This finds the total or the last date of an event that is too rare for the other tests.
    """
    values = feature.values[week]
    is_marked = ~np.isnan(values) & (values != 0)
    for kind, activity in panel.activities.items():
        had, has = activity.total(week) > 0, activity.total(-1) > 0
        is_new = panel.is_known[week] & ~had
        marked, starters = (is_new & is_marked).sum(), (is_new & has).sum()
        foreseen = (is_new & is_marked & has).sum()
        # An event that is new to the log has nothing but first times.
        if not (foreseen and had.any() and marked <= FEW_MOVED * is_new.sum()):
            continue
        if foreseen >= MOSTLY * marked and _is_beyond_chance(foreseen, starters / is_new.sum()):
            finding = Finding(
                f"{feature.name} knows the future: of the customers with no {kind} before "
                f"{panel.weeks[week]}, it marks {marked:,}, among them {foreseen:,} of the "
                f"{starters:,} who had some later. {AT_EXPORT}",
                REMEDY,
            )
            figure, name = "share_of_actions_foreseen", f"leak.{feature.name}"
            yield Measure(name, figure, foreseen / starters, finding, high=ALL_FORESEEN)


def _is_beyond_chance(foreseen: Floats | int, base_rate: Floats | float) -> Flags:
    """Whether guessing at the base rate would be right so often in no run ever made."""
    return np.asarray(foreseen * -np.log(np.fmax(base_rate, 1e-9)) >= DEVIATIONS_ALLOWED**2)


def _bins(values: Floats) -> Places:
    """Equal values stay together."""
    size = max(FEWEST_IN_A_BIN, len(values) // BINS)
    return np.unique(rank(values) // size, return_inverse=True)[1]


def _centred(values: Floats, bins: Places) -> Floats:
    return np.asarray(values - (np.bincount(bins, values) / np.bincount(bins))[bins])


def _correlation(first: Floats, second: Floats) -> float:
    return float(ratio(first @ second, np.sqrt((first @ first) * (second @ second))))
