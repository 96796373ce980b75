"""A check of the feed that failed: its episodes, what to say of them, and their answer."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from weekcast.core.results.feed_days import FeedDays, UnsoundDay
from weekcast.expectations import wording
from weekcast.expectations.acceptance import Answers
from weekcast.expectations.feed.episodes import Damage, Episode, Feed
from weekcast.expectations.feed.inspection import Inspection
from weekcast.expectations.feed.regulars import LOST_CUSTOMERS
from weekcast.expectations.feed.shares import FAR_OFF
from weekcast.expectations.feed.walk import GOING_ON_DAYS
from weekcast.expectations.measure import Finding, Measure
from weekcast.expectations.profiles.feed_profile import YEAR_WEEKS

LOSS_WEEKS = 13
"""How long missing rows count against a list: the 90 days over which features count events. Wrong
ids and amounts stay in customers' totals, and count for a year."""
RECENT_DAYS = 14
"""A fault that ended longer ago is old news, and one that has lasted longer is a lasting change."""

Harms = list[tuple[Damage, dict[date, float]]]
"""Each with the share of rows that it harmed, by day."""


@dataclass(frozen=True)
class Fault:
    name: str
    finding: Finding
    days: list[date]
    harms: Harms
    is_recent: bool
    blocks: bool
    """Whatever it costs."""
    answered_in: date | None
    """The week whose run accepted all of its days."""

    @property
    def is_drift(self) -> bool:
        """It may well be trade, so it blocks only if it is known to cost too much."""
        return self.name.startswith("drift.")

    @property
    def is_harmless(self) -> bool:
        """A rise, or a fall among newcomers alone."""
        return not any(share for _, shares in self.harms for share in shares.values())


def measures_of(inspection: Inspection) -> dict[Measure, Episode]:
    """A measure for each run of days that still bears on the list."""
    feed, measures = inspection.feed, {}
    days = len(feed.profile.days)
    for episode in inspection.episodes:
        if episode.places[-1] < days - 7 * (LOSS_WEEKS if episode.damage.is_loss else YEAR_WEEKS):
            continue
        for run in episode.runs:
            is_in_force = run.places[-1] >= days - 7 or episode.name == "stale"
            blocks = (episode.is_signature and is_in_force) or not feed.settings.checks.tolerance
            measure = Measure(
                episode.name,
                episode.figure,
                run.seen,
                episode.explain,
                low=run.lowest,
                high=run.highest,
                severity="block" if blocks else "warn",
                days=feed.dates(run.places),
            )
            measures[measure] = episode
    return measures


def faults_among(
    feed: Feed, failed: Sequence[tuple[Measure, Episode]], answers: Answers
) -> Iterator[Fault]:
    """One for each check. Episodes with an answer are left out, unless all have one."""
    by_name: dict[str, list[Episode]] = defaultdict(list)
    for episode in dict.fromkeys(episode for _, episode in failed):
        by_name[episode.name].append(episode)
    blocking = {episode for measure, episode in failed if measure.severity == "block"}
    for name, episodes in by_name.items():
        open_ones = [e for e in episodes if not answers.week_of_answer(name, feed.dates(e.places))]
        episodes = open_ones or episodes
        places = np.unique(np.concatenate([episode.places for episode in episodes]))
        yield Fault(
            name,
            _finding(feed, episodes, len(places)),
            feed.dates(places),
            [
                (e.damage, dict(zip(feed.dates(e.shares), e.shares.values(), strict=True)))
                for e in episodes
            ],
            is_recent=places[-1] >= len(feed.profile.days) - RECENT_DAYS,
            blocks=not blocking.isdisjoint(episodes),
            answered_in=answers.week_of_answer(name, feed.dates(places)),
        )


def feed_days(inspection: Inspection, purchase: str) -> FeedDays:
    """The bad and the closed days of the whole profile, whether or not they were accepted."""
    feed, usual = inspection.feed, np.nan_to_num(inspection.usual)
    day_shares = usual / np.fmax(usual.reshape(-1, 7).sum(axis=1), 1).repeat(7)
    bad = [
        UnsoundDay(
            day=feed.profile.days[place],
            cause=episode.cause,
            week_share=round(share * (day_shares[place] or 1 / 7), 4),
            event=episode.damage.event,
        )
        for episode in inspection.episodes
        if episode.runs[0].is_bad and _makes_its_days_bad(feed, episode, purchase)
        for place, share in episode.shares.items()
    ]
    closed = [
        UnsoundDay(day=day, cause="the shop was closed", week_share=round(share, 4))
        for day, share in feed.calendar.closed.items()
    ]
    return FeedDays(bad=sorted(bad, key=lambda unsound: unsound.day), closed=closed)


def _makes_its_days_bad(feed: Feed, episode: Episode, purchase: str) -> bool:
    """A change that lasts is what the coming week will look like, so the model must learn from it.

    That is so unless it is a signature that falsifies who bought. A long fall of the whole feed is
    taken for a season even once it is over.
    """
    if episode.name.startswith("drift."):
        return False
    may_be_a_season = (
        episode.name.startswith(("volume.", LOST_CUSTOMERS)) and not episode.damage.event
    )
    is_lasting = (may_be_a_season or _goes_on(feed, episode)) and len(episode.places) > RECENT_DAYS
    damage = episode.damage
    hits_buyers = damage.event in (None, purchase) and damage.harm not in ("repeated", "blank")
    return not is_lasting or (episode.is_signature and hits_buyers)


def _goes_on(feed: Feed, episode: Episode) -> bool:
    return bool(episode.places[-1] >= len(feed.profile.days) - GOING_ON_DAYS)


def _finding(feed: Feed, episodes: Sequence[Episode], days_in_all: int) -> Finding:
    """The newest episode speaks, and of several that end in one week, the commonest event's."""
    newest = max(episodes, key=lambda episode: episode.places[-1] // 7)
    finding, began = newest.explain(), feed.profile.days[newest.places[0]]
    first = feed.profile.days[min(episode.places[0] for episode in episodes)]
    if (began - first).days > GOING_ON_DAYS:
        earlier = f"In all, {days_in_all} days since {wording.day(first)} are at fault."
        finding = replace(finding, cause=f"{finding.cause} {earlier}")
    # Amounts in two units can never be added up, however long the new one lasts.
    damage = newest.damage
    is_new_unit = damage.harm == "rescaled" and not 1 / FAR_OFF < damage.factor < FAR_OFF
    if _goes_on(feed, newest) and not (newest.name.startswith(("stale", "drift.")) or is_new_unit):
        lasting = wording.new_normal(newest.name, began)
        finding = replace(finding, other_remedies=[*finding.other_remedies, lasting])
    return finding
