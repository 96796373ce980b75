"""An event, a segment or the whole feed has stopped or fallen.

A part is judged beside the other parts, which show how busy the day was. The whole feed has
nothing beside it. Falls are counted among known customers where that is possible: the end of a
campaign takes only newcomers away, and a fault takes both.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from weekcast.expectations import wording
from weekcast.expectations.arrays import Flags, Floats, Places, earlier, median, on_any_row, ratio
from weekcast.expectations.feed.episodes import (
    Damage,
    Episode,
    Feed,
    daily_means,
    grouped,
    places_of,
)
from weekcast.expectations.feed.gaps import CLOSURE, STRAYS, Gaps
from weekcast.expectations.feed.regulars import LOST_CUSTOMERS, find_lost_customers
from weekcast.expectations.feed.shares import WrongRows
from weekcast.expectations.feed.walk import (
    BEYOND_UNEVENNESS,
    FEWEST_CUSTOMERS,
    KEPT,
    WINDOW_DAYS,
    Baseline,
    Expect,
    Judged,
    Run,
    Series,
    walk,
)
from weekcast.expectations.measure import Finding
from weekcast.expectations.profiles.feed_profile import YEAR_WEEKS
from weekcast.sources.canonical.store import REFUND

KEPT_IN_DRIFT = 0.7
"""As KEPT, for a change that is taken for trade. It is worth a word only if it is large."""
HALVED, AS_MANY = 0.5, 1
"""Trade does not halve one event while others go on that have so many times its customers."""
FEWEST_OTHERS = 1 / 3
"""An event with fewer other events' customers than this for each of its own is as good as the
feed, and is judged as the feed."""
FEWEST_WEEKS = 6
"""Of sound past before a fall is a fault. A log's first weeks may be a season or a launch."""
CHANGE_THE_FEED = ("ids", "volume", "segment", LOST_CUSTOMERS)
"""A new normal for one of these kinds of check is one for the whole feed too."""
RISE_STEPS = 2
"""A rise harms no list, so it must be so many times as far as a fall that is worth a word."""
RENAME_FACTOR = 2
"""A part that gained what another lost, within this factor, has taken over its name."""


@dataclass(frozen=True)
class Falls:
    episodes: list[Episode]
    unguarded: list[str]
    """The events that could halve for a whole week and stay within every bound."""


def find_falls(feed: Feed, wrong: WrongRows, gaps: Gaps) -> Falls:
    volume = _Volume(feed, wrong, gaps.is_bad)
    episodes = [*volume.of_events(), *volume.of_segments(), *volume.of_the_feed()]
    regulars = volume.of_regulars([*gaps.episodes, *wrong.episodes, *episodes])
    episodes += volume.drift()
    guarded = {
        episode.damage.event or volume.main_event
        for episode in episodes
        if any(run.is_bad or run.lowest > HALVED * run.usual for run in episode.runs)
    }
    # A gap leaves too little of last week to tell how well it would be guarded.
    events = [] if gaps.is_bad[-7:].any() else volume.events
    return Falls(regulars + episodes, [event for event in events if event not in guarded])


class _Volume:
    """Call its methods in order: what one finds is not blamed on the next."""

    def __init__(self, feed: Feed, wrong: WrongRows, is_gap: Flags) -> None:
        self.feed, profile = feed, feed.profile
        trade = profile.is_trade
        self.events = [event for event, is_in in zip(profile.events, trade, strict=True) if is_in]
        self.customers, self.rows = profile.customers[trade], profile.distinct_rows[trade]
        self.counted = (profile.customers / profile.event_every)[trade]
        self.known, self.known_rows = profile.known_customers[trade], profile.known_rows[trade]
        self.is_explained = wrong.without_ids[trade] | is_gap
        """By event and day."""
        self.has_new_ids, self.has_repeats = wrong.with_new_ids, wrong.with_repeats
        self.is_feed_explained = on_any_row(self.is_explained)
        self.level = feed.calendar.expected_level.copy()
        """By day, the share of the usual feed that is left after all that has been explained."""
        self.season = _low_season(self.customers.sum(axis=0), is_gap | feed.calendar.is_excused)
        own = self.customers.sum(axis=1)
        self.others_per_customer = ratio(own.sum() - own, own)
        is_main = ~(self.others_per_customer >= FEWEST_OTHERS)
        self.main_event = self.events[int(own.argmax())] if is_main.any() else None
        self.feed_name = self.events[0] if len(self.events) == 1 else "all"

    def of_events(self) -> Iterator[Episode]:
        if len(self.events) == 1:
            return
        names = [f"volume.{event}" for event in self.events]
        restarts = self.feed.restarts(names, also=["ids"])
        stops = self._walk(
            Series(self.customers, self._if_others_go_on, self.counted, STRAYS, restarts=restarts),
            self.is_explained,
        )
        is_main = np.array([event == self.main_event for event in self.events])[:, None]
        falls = self._walk(
            Series(
                self.known_rows,
                _beside_the_others(self.known_rows),
                self.known / self.feed.profile.every,
                KEPT,
                restarts=restarts,
                fewest_like_days=FEWEST_WEEKS,
                never_trade=HALVED,
            ),
            self.is_explained | stops.is_bad | self.has_new_ids | is_main,
        )
        for runs in grouped(stops.runs):
            yield self._event_episode("volume", stops, runs, "customers", is_signature=True)
        for runs in grouped(falls.runs):
            is_halved = any(run.seen <= HALVED * run.usual for run in runs if len(run.places) > 1)
            is_outnumbered = self.others_per_customer[runs[0].row] >= AS_MANY
            is_timed_by_the_shop = self.events[runs[0].row] == REFUND
            is_signature = bool(is_halved and is_outnumbered and not is_timed_by_the_shop)
            yield self._event_episode(
                "volume", falls, runs, "events by known customers", is_signature
            )
        self.is_explained = self.is_explained | stops.is_bad | falls.is_bad
        self._explain_by(self.customers, np.fmax(stops.lost_share, falls.lost_share))

    def of_segments(self) -> Iterator[Episode]:
        profile = self.feed.profile
        if len(profile.segments) < 2:
            return
        seen, names = profile.by_segment, [f"segment.{value}" for value in profile.segments]
        series = Series(
            seen,
            _beside_the_others(seen),
            seen * self.counted.max(axis=0).sum() / max(self.customers.sum(), 1),
            KEPT_IN_DRIFT,
            restarts=self.feed.restarts(names, also=["ids"]),
            fewest_like_days=FEWEST_WEEKS,
        )
        # Where the column is blank, or a value is spelled anew, nothing need have been lost.
        is_blank = (
            seen.sum(axis=0) < KEPT * ratio(seen.sum(), self.customers.sum()) * profile.activity
        )
        judged = self._walk(series, self.is_feed_explained | is_blank)
        shares, lost = ratio(seen, seen.sum(axis=0)), judged.lost_share
        for runs in grouped(judged.runs):
            row, places = runs[0].row, places_of(runs)
            if runs[0].is_bad and _renamed_to(judged, runs) is not None:
                lost[row, places] = 0
                continue
            weight = float(np.nanmean(shares[row, ~judged.is_bad[row]]))
            subject = f"The {profile.segment_name} {profile.segments[row]}"
            yield Episode(
                names[row],
                "customers_of_the_segment",
                runs,
                f"events of {profile.segments[row]} were missing",
                Damage("lost_customers", reach=weight),
                partial(self._finding, subject, "visits", judged, runs),
            )
        self._explain_by(seen, lost)

    def of_the_feed(self) -> Iterator[Episode]:
        name = f"volume.{self.feed_name}"
        restarts = self.feed.restarts([name], also=CHANGE_THE_FEED)
        known, customers = self.known.sum(axis=0)[None], self.customers.sum(axis=0)[None]
        # Identical rows all count: where the log has only dates, they are separate clicks.
        rows = self.feed.profile.capped_rows[self.feed.profile.is_trade].sum(axis=0)[None]

        def as_many(past: Baseline) -> Floats:
            # Growth may be a long season, and a fall back to the level before it is no fault.
            usual = np.minimum(past.recent(known), past.long_run(known))
            return np.asarray(usual * self.level[past.week] * self.season[past.week])

        counted = self.known.max(axis=0)[None] / self.feed.profile.every
        series = Series(
            known, as_many, counted, KEPT, restarts=restarts, fewest_like_days=FEWEST_WEEKS
        )
        fewer = self._walk(series, self.is_feed_explained | self.has_new_ids)
        # A quiet season brings fewer customers. Lost rows also leave each of them with fewer.
        series = replace(
            series,
            seen=rows,
            expect=_in_proportion(rows, customers),
            customers=self.counted.max(axis=0)[None],
        )
        is_explained = on_any_row(self.is_explained) | self.has_repeats | fewer.is_bad
        thinner = self._walk(series, is_explained)
        for judged, unit in ((fewer, "visits by known customers"), (thinner, "events")):
            yield from (
                self._feed_episode(name, judged, runs, unit) for runs in grouped(judged.runs)
            )
        self.is_feed_explained = self.is_feed_explained | fewer.is_bad[0] | thinner.is_bad[0]

    def of_regulars(self, found: Sequence[Episode]) -> list[Episode]:
        calendar = self.feed.calendar
        level = calendar.expected_level * self.season * ~calendar.is_excused
        names = [LOST_CUSTOMERS, f"volume.{self.feed_name}"]
        restarts = on_any_row(self.feed.restarts(names, also=["ids", "segment"]))
        episodes = list(find_lost_customers(self.feed, found, level, restarts))
        for run in (run for episode in episodes for run in episode.runs if run.is_bad):
            self.level[run.places] *= run.seen / run.usual
        return episodes

    def drift(self) -> Iterator[Episode]:
        """Last week beside the weeks before it, newcomers and all. This has no memory."""

        def forgetful(names: list[str], seen: Floats, expect: Expect, counted: Floats) -> Series:
            restarts = self.feed.restarts(names, also=CHANGE_THE_FEED)
            return Series(seen, expect, counted, KEPT_IN_DRIFT, restarts=restarts, remembers=False)

        name, is_explained = f"drift.{self.feed_name}", self.is_feed_explained
        counted, is_last_week = self.counted.max(axis=0)[None], np.arange(len(self.level))[::-1] < 7

        def of_the_feed(parts: Floats) -> Judged:
            level = parts.sum(axis=0)[None]
            expect = partial(self._as_lately, level)
            return self._walk(forgetful([name], level, expect, counted), is_explained)

        for unit, parts, known in (
            ("visits", self.customers, self.known),
            ("events", self.rows, self.known_rows),
        ):
            whole = of_the_feed(parts)
            runs = self._newest(whole)
            if unit == "visits":
                runs = [self._with_highest(run, whole) for run in runs]
            for group in grouped(runs):
                reach = _reach(whole, of_the_feed(known), group) if group[0].is_bad else 1
                episode = self._feed_episode(name, whole, group, unit)
                yield replace(episode, damage=replace(episode.damage, reach=reach))
            is_explained = is_explained | (whole.is_bad[0] & is_last_week)
        if len(self.events) > 1:
            names = [f"drift.{event}" for event in self.events]
            series = forgetful(names, self.rows, _beside_the_others(self.rows), self.counted)
            by_event = self._walk(series, self.is_explained | is_explained)
            for group in grouped(self._newest(by_event)):
                yield self._event_episode("drift", by_event, group, "events", is_signature=False)

    def _as_lately(self, level: Floats, past: Baseline) -> Floats:
        without_a_season = np.fmax(past.long_run(level), past.trend(level))
        return np.minimum(past.recent(level), without_a_season) * self.level[past.week]

    def _with_highest(self, run: Run, judged: Judged) -> Run:
        """A rise is news in the week in which it begins, unless it was planned."""
        if run.is_bad or self.feed.calendar.is_special[-7:].any():
            return run
        step = max(1 / KEPT_IN_DRIFT, 1 + BEYOND_UNEVENNESS * judged.unevenness[0])
        week_before = float(judged.seen[0, -2 * 7 : -7].sum())
        return replace(run, highest=step**RISE_STEPS * max(run.usual, week_before))

    def _walk(self, series: Series, is_explained: Flags) -> Judged:
        return walk(replace(series, is_explained=is_explained), self.feed.calendar)

    def _newest(self, judged: Judged) -> list[Run]:
        return [run for run in judged.runs if run.places[-1] >= len(self.level) - 7]

    def _if_others_go_on(self, past: Baseline) -> Floats:
        usual = np.minimum(past.recent(self.customers), past.long_run(self.customers))
        seen = past.now(self.customers)
        # A handful of other customers say little of how busy the day was.
        others, usual_others = (FEWEST_CUSTOMERS + np.nansum(v, axis=0) - v for v in (seen, usual))
        return np.asarray(usual * np.fmin(others / usual_others, self.level[past.week]))

    def _explain_by(self, parts: Floats, lost_share: Floats) -> None:
        on_sound_days = parts[:, ~lost_share.any(axis=0)].sum(axis=1)
        self.level *= 1 - on_sound_days / max(on_sound_days.sum(), 1) @ lost_share

    def _event_episode(
        self, kind: str, judged: Judged, runs: list[Run], unit: str, is_signature: bool
    ) -> Episode:
        event = self.events[runs[0].row]

        def explain() -> Finding:
            if (new_name := _renamed_to(judged, runs)) is not None:
                finding = self._finding(event, unit, judged, runs)
                cause = f"{finding.cause} It seems renamed to {self.events[new_name]}."
                remedy = "Give it one name throughout the export and run again"
                return replace(finding, cause=cause, remedy=remedy)
            retiring = ["list it under checks.retired_events if it is gone for good"]
            return self._finding(event, unit, judged, runs, [] if runs[-1].seen else retiring)

        figure = f"{unit} of one event{' lately' * (kind == 'drift')}"
        damage, cause = Damage("lost_visits", event), f"{event} events were missing"
        return Episode(
            f"{kind}.{event}", _column(figure), runs, cause, damage, explain, is_signature
        )

    def _feed_episode(self, name: str, judged: Judged, runs: list[Run], unit: str) -> Episode:
        explain = partial(self._finding, "The feed", unit, judged, runs, [CLOSURE])
        damage = Damage("lost_visits")
        return Episode(
            name, _column(f"{unit} in the feed"), runs, "events were missing", damage, explain
        )

    def _finding(
        self, subject: str, unit: str, judged: Judged, runs: list[Run], others: Sequence[str] = ()
    ) -> Finding:
        row, places = runs[0].row, places_of(runs)
        seen, usual = daily_means(judged, runs)
        had = f"{wording.number(seen)} {unit} a day" if seen else "no events"
        usually = f"{wording.number(usual)}{f' {unit}' * (not seen)} a day"
        title = f"{subject}: {unit} a day"
        return Finding(
            f"{subject} has had {had} {self.feed.when(places)} (usually {usually}).",
            "Fix the feed and run again",
            self.feed.chart(title, places, judged.seen[row], judged.usual[row]),
            others,
        )


def _reach(everyone: Judged, known: Judged, runs: Sequence[Run]) -> float:
    """How much of a fall shows among known customers. The rest is a campaign that has ended."""
    (seen, usual), (known_seen, known_usual) = (daily_means(j, runs) for j in (everyone, known))
    if seen >= usual or not known_usual > 0:
        return 1
    return min(1, max(0, 1 - known_seen / known_usual) / (1 - seen / usual))


def _low_season(level: Floats, is_unknown: Flags) -> Floats:
    """By day, how far the same month a year before lay under the year that followed it. Else 1."""
    weeks = np.where(is_unknown, np.nan, level).reshape(-1, 7)
    weekly = ratio(np.nansum(weeks, axis=1), (~np.isnan(weeks)).sum(axis=1))
    half_a_month = WINDOW_DAYS // 7 // 2
    then = median(earlier(weekly, range(YEAR_WEEKS - half_a_month, YEAR_WEEKS + half_a_month + 1)))
    since = median(earlier(weekly, range(1, YEAR_WEEKS + 1)))
    # Growth also leaves last year lower, so a season never explains more than a halving.
    return np.asarray(np.fmin(ratio(then, since), 1).clip(HALVED).repeat(7))


def _in_proportion(seen: Floats, beside: Floats) -> Expect:
    """`seen` keeps its usual ratio to `beside`, but need not rise with it beyond its own level."""

    def expect(past: Baseline) -> Floats:
        usual = past.long_run(seen)
        in_proportion = past.now(beside) * ratio(usual, past.long_run(beside))
        return np.minimum(in_proportion, np.fmax(usual, past.recent(seen)))

    return expect


def _beside_the_others(parts: Floats) -> Expect:
    return _in_proportion(parts, parts.sum(axis=0) - parts)


def _renamed_to(judged: Judged, runs: Sequence[Run]) -> int | None:
    """The part that was next to nothing before these days, and has gained what their part lost."""
    places: Places = places_of(runs)
    seen, usual = daily_means(judged, runs)
    before = judged.seen[:, max(0, places[0] - WINDOW_DAYS) : places[0] - 1].mean(axis=1)
    gained = judged.seen[:, places].mean(axis=1) - before
    new_name = int(gained.argmax())
    is_alike = (usual - seen) / RENAME_FACTOR < gained[new_name] < (usual - seen) * RENAME_FACTOR
    return new_name if is_alike and gained[new_name] > before[new_name] else None


def _column(words: str) -> str:
    return words.replace(" ", "_")
