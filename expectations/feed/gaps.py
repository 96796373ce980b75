"""Days and hours in which next to nothing arrived: a stale feed, or lost days."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from weekcast.expectations import wording
from weekcast.expectations.arrays import Flags, Floats, earlier, median, on_any_row, quantile, ratio
from weekcast.expectations.feed.calendar import SHUT
from weekcast.expectations.feed.episodes import Damage, Episode, Feed, grouped, places_of
from weekcast.expectations.feed.rhythm import FEWEST_LIKE_DAYS, RECENT, WEEKLY
from weekcast.expectations.feed.walk import BEYOND_CHANCE, WINDOW_DAYS, Judged, Run, Series, walk
from weekcast.expectations.measure import Finding

STRAYS = 0.1
"""A day or an hour with under this share of the usual holds strays, such as a monitor's rows."""
FEW_RETURN, STRAYS_AMONG_NEWCOMERS = 0.25, 0.02
"""Where under this share of a day's customers are known ones, the end of a launch can take nine
in ten of them away. Only under the second share is such a day empty."""
LEAST_SILENCE = 0.1
"""The share of a day's trade that silent hours must usually hold. Shops do close a little early."""
UNLIKELY = np.exp(-(BEYOND_CHANCE**2) / 2)
"""A probability that is as far beyond chance as BEYOND_CHANCE standard deviations."""
LONGER_SILENCE = 2
"""How many times the longest silences of the last four weeks they must hold."""
REALLY_LOST = 0.5
"""The share of their usual trade that the whole day must lack, or it only moved to other hours."""
QUARTER_DAYS = 91
"""The days that give the average day. They hold every rhythm several times."""
CLOSURE = "list the days under checks.closures if the shop was closed"


@dataclass(frozen=True)
class Gaps:
    episodes: list[Episode]
    is_bad: Flags
    """By day."""
    is_empty: Flags
    """Those of them that are bad from morning to night."""
    usual: Floats
    """The feed's usual level by day, or NaN."""

    @property
    def stale_since(self) -> int | None:
        """The place of the day on which the feed stopped, if it has."""
        stale = [e.places[0] for e in self.episodes if e.name == "stale" and e.runs[0].is_bad]
        return int(min(stale)) if stale else None


def find_gaps(feed: Feed) -> Gaps:
    profile = feed.profile
    rows = (profile.rows + profile.anonymous_rows)[profile.is_trade].sum(axis=0)
    # Rows that have lost their ids still show that the feed is alive.
    rows_each = max(rows.sum(), 1) / max(profile.activity.sum(), 1)
    seen = np.fmax(profile.activity, rows / rows_each)[None]
    customers = (profile.customers / profile.event_every)[profile.is_trade].max(axis=0, initial=0)
    known, drawn = (
        counts[profile.is_trade].sum(axis=0)
        for counts in (profile.known_customers, profile.drawn_customers)
    )
    series = Series(
        seen,
        lambda past: past.recent(seen) * feed.calendar.expected_level[past.week],
        customers[None],
        kept=STRAYS if median(ratio(known, drawn)) >= FEW_RETURN else STRAYS_AMONG_NEWCOMERS,
        restarts=on_any_row(feed.restarts(["stale", "lost_days", "volume.all"])),
    )
    judged = walk(series, feed.calendar)
    runs = judged.runs
    if (empty_week := _empty_week(feed, judged)) is not None:
        runs = [run for run in runs if run.is_bad] + empty_week
    silences, ends_early = _silent_hours(feed, judged, customers)
    runs += silences

    is_bad = np.zeros(len(rows), bool)
    for run in runs:
        is_bad[run.places] |= run.is_bad
    # The feed is stale from its last day of real trade on.
    is_traded = ~judged.is_bad[0] & (seen[0] > STRAYS * median(seen[seen > 0]))
    resumed = np.flatnonzero(is_traded).max(initial=-1) - ends_early
    # Days that are all but shut by habit, such as those between two billing days, can stay empty.
    since = np.nan_to_num(judged.usual[0, resumed + 1 :])
    is_lull = empty_week is None and bool((since < SHUT * seen[0, -QUARTER_DAYS:].mean()).all())

    def is_stale(run: Run) -> bool:
        return not run.is_bad or bool(run.places[-1] > resumed and not is_lull)

    episodes = [
        Episode(
            name,
            "customers_in_the_feed",
            group,
            "events were missing",
            Damage("lost_visits"),
            partial(_explain, feed, judged, name, group),
            is_signature=name == "stale",
        )
        for name in ("stale", "lost_days")
        for group in grouped(r for r in runs if is_stale(r) == (name == "stale"))
    ]
    return Gaps(episodes, is_bad, judged.is_bad[0], judged.usual[0])


def _empty_week(feed: Feed, judged: Judged) -> list[Run] | None:
    """However small or young the shop, and however long ago its last event."""
    seen = judged.seen[0]
    by_weekday = seen.reshape(-1, 7).sum(axis=0)
    is_open = (by_weekday >= SHUT * by_weekday.mean()) & ~feed.calendar.is_excused[-7:]
    if seen[-7:].any() or not is_open.any():
        return None
    places = len(seen) - 7 + np.flatnonzero(is_open & ~judged.is_bad[0, -7:])
    usual = max(1, float(np.nansum(judged.usual[0, places])))
    return [Run(0, places, 0, usual, lowest=1)] if len(places) else []


def _silent_hours(feed: Feed, judged: Judged, customers: Floats) -> tuple[list[Run], bool]:
    """Days that are silent in hours that are usually busy, and whether the feed ends in such hours.

    `customers` are each day's, of its commonest event.
    """
    by_hour, seen, usual = feed.profile.by_hour, judged.seen[0], judged.usual[0]
    like_days = earlier(ratio(by_hour, by_hour.sum(axis=0)), range(7, 7 * RECENT[WEEKLY] + 1, 7))
    known_days = (~np.isnan(like_days)).sum(axis=-1)
    usual_share = np.nansum(like_days, axis=-1) / np.fmax(known_days, FEWEST_LIKE_DAYS)
    is_silent = by_hour <= STRAYS * usual_share * by_hour.sum(axis=0)
    longest = until_midnight = np.zeros(len(seen))
    for share, silent in zip(usual_share, is_silent, strict=True):
        until_midnight = np.where(silent, until_midnight + share, 0)
        longest = np.fmax(longest, until_midnight)

    counts = (by_hour.sum(axis=0) > 0) & ~judged.is_bad[0] & ~feed.calendar.is_special & (usual > 0)
    past = earlier(np.where(counts, longest, np.nan), range(1, WINDOW_DAYS + 1))
    # The share of a day that all of its customers can miss by chance.
    by_chance = 1 - UNLIKELY ** ratio(np.ones(len(seen)), customers)
    second_longest = quantile(past, 1 - 1 / (WINDOW_DAYS - 1))
    allowed = np.maximum(np.fmax(by_chance, LEAST_SILENCE), LONGER_SILENCE * second_longest)
    silence = np.where(seen < usual * (1 - REALLY_LOST * longest), longest, 0)
    ends_early = False
    # Where the export ends, trade cannot have moved to a later hour.
    for last in np.flatnonzero(seen > 0)[-1:]:
        silence[last] = max(silence[last], until_midnight[last])
        ends_early = bool(counts[last] and until_midnight[last] > allowed[last])
    left, lowest = usual * (1 - silence), usual * (1 - allowed)
    silent_days = np.flatnonzero(counts & (silence > allowed))
    return [Run(0, np.array([n]), left[n], usual[n], lowest[n]) for n in silent_days], ends_early


def _explain(feed: Feed, judged: Judged, name: str, runs: list[Run]) -> Finding:
    places, level = places_of(runs), feed.profile.activity
    usual = np.nansum(judged.usual[0, places])
    those = "that day" if len(places) == 1 else "those days"
    share = f"{wording.share(level[places].sum() / max(usual, 1))} of the usual trade of {those}"
    is_empty = judged.is_bad[0, places].all() or not level[places].any()
    if name == "lost_days":
        what = "empty" if is_empty else "empty for hours on end"
        cause = f"The feed is {what} {feed.when(places)}"
        remedy, others = "Load what is missing and run again", [CLOSURE]
    else:
        first, last = feed.profile.days[places[0]], feed.profile.last_day
        when = f"after {wording.day(last)}" if last < first else f"on {wording.day(first)}"
        cause = f"The feed is stale: its events {'all but ' * (last > first)}stop {when}"
        remedy, others = "Refresh the export and run again", ["use --as-of latest", CLOSURE]
    return Finding(
        f"{cause}, which leaves {share}." if level[places].any() and usual else f"{cause}.",
        remedy,
        feed.chart("Customers a day, added up over events", places, level, judged.usual[0]),
        others,
    )
