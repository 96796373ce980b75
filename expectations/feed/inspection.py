"""All episodes of the feed as one week knows it. Light to import: no verdict is given here."""

from dataclasses import dataclass, replace
from datetime import date

from weekcast.core.buckets import ByBucket
from weekcast.core.database import connect
from weekcast.core.project import Project
from weekcast.core.weeks import WEEK, week_of
from weekcast.expectations.arrays import Floats
from weekcast.expectations.feed.calendar import shop_calendar
from weekcast.expectations.feed.episodes import Episode, Feed
from weekcast.expectations.feed.gaps import find_gaps
from weekcast.expectations.feed.shares import find_wrong_rows
from weekcast.expectations.feed.volume import find_falls
from weekcast.expectations.profiles.feed_counts import FeedCounts, count_feed
from weekcast.expectations.profiles.feed_profile import profile_feed
from weekcast.sources.canonical.coverage import latest_week
from weekcast.sources.canonical.store import EventStore


@dataclass(frozen=True)
class Inspection:
    feed: Feed
    episodes: list[Episode]
    """The likeliest causes first."""
    usual: Floats
    """The feed's usual level by day, or NaN."""
    unguarded: list[str]


def inspect_feed(
    project: Project, store: EventStore, counts: FeedCounts, as_of: date
) -> Inspection | None:
    """None if the week knows no event."""
    settled = _inspect(_feed(project, store, counts, as_of, as_first_seen=False), store)
    if settled is None or not _changes_later(store):
        return settled
    # Last week is judged beside how weeks look at first sight, and older ones as they are by now.
    at_first = _inspect(_feed(project, store, counts, as_of, as_first_seen=True), store)
    assert at_first is not None
    last_week = len(settled.usual) - 7
    going_on = [episode for episode in at_first.episodes if episode.places[-1] >= last_week]
    taken = {(episode.name, place) for episode in going_on for place in episode.places}
    passed = [
        replace(episode, runs=runs)
        for episode in settled.episodes
        if (
            runs := [
                run
                for run in episode.runs
                if run.places[-1] < last_week and (episode.name, run.places[-1]) not in taken
            ]
        )
    ]
    return replace(at_first, episodes=going_on + passed)


def latest_runnable_week(
    project: Project, store: EventStore, by_bucket: ByBucket | None = None
) -> date:
    """What `--as-of latest` means: the newest week that has come and for which no day is stale."""
    week = latest_week(project, store)
    while True:
        counts = count_feed(project, store, week, by_bucket)
        feed = _feed(project, store, counts, week, as_first_seen=_changes_later(store))
        if feed is None or (place := find_gaps(feed).stale_since) is None:
            return week
        week = min(week_of(feed.profile.days[place], week), week - WEEK)


def _changes_later(store: EventStore) -> bool:
    """Whether a week's rows can look different once further weeks have passed."""
    return bool(store.fields & {"arrived_at", "anonymous"})


def _feed(
    project: Project, store: EventStore, counts: FeedCounts, as_of: date, *, as_first_seen: bool
) -> Feed | None:
    settings = project.settings
    targets = [settings.target.event, *(p.event for p in settings.predictions if p.event)]
    with connect(project) as db:
        profile = profile_feed(
            db,
            store,
            counts,
            as_of,
            never_sent={store.purchase, *map(store.event_named, targets)},
            retired={event.strip().lower() for event in settings.checks.retired_events},
            as_first_seen=as_first_seen,
        )
    return Feed(settings, profile, shop_calendar(settings, profile)) if profile else None


def _inspect(feed: Feed | None, store: EventStore) -> Inspection | None:
    if feed is None:
        return None
    gaps = find_gaps(feed)
    if not feed.profile.is_trade.any():
        return Inspection(feed, gaps.episodes, gaps.usual, [])
    wrong = find_wrong_rows(feed, store.purchase, gaps.is_empty)
    falls = find_falls(feed, wrong, gaps)
    episodes = [*gaps.episodes, *wrong.episodes, *falls.episodes]
    return Inspection(feed, episodes, gaps.usual, falls.unguarded)
