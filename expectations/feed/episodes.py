"""Bad days of the feed, grouped into episodes that a message can name and a replay can price."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

import numpy as np

from weekcast.core.results.checks import Evidence
from weekcast.core.settings import Settings
from weekcast.expectations import wording
from weekcast.expectations.acceptance import covers
from weekcast.expectations.arrays import Flags, Floats, Places, chart
from weekcast.expectations.feed.calendar import ShopCalendar
from weekcast.expectations.feed.walk import Judged, Run
from weekcast.expectations.measure import Finding
from weekcast.expectations.profiles.feed_profile import FeedProfile

LONGEST_PAUSE_DAYS = 7
"""Bad days further apart than this are separate episodes."""
CHART_LEAD_DAYS = 42
"""A chart shows six sound weeks before an episode."""

Harm = Literal["lost_visits", "lost_customers", "new_ids", "repeated", "rescaled", "blank"]


@dataclass(frozen=True)
class Damage:
    """What an episode did to the rows, so that a replay can do the same to sound ones."""

    harm: Harm
    event: str | None = None
    """None for all of them."""
    factor: float = 1
    """What amounts were multiplied by, or how many times a repeated row occurs."""
    reach: float = 1
    """The share of the series' fall that the list's customers bear: less for one segment's."""
    column: str = ""
    """The canonical column that went blank."""

    @property
    def is_loss(self) -> bool:
        return self.harm in ("lost_visits", "lost_customers")


@dataclass(frozen=True, eq=False)
class Episode:
    """Runs of one series that belong together: a fault, or else the newest week, which is sound."""

    name: str
    figure: str
    runs: Sequence[Run]
    cause: str
    """Reads on with a date, such as `add_to_cart events were missing`."""
    damage: Damage
    explain: Callable[[], Finding] = field(repr=False)
    is_signature: bool = False
    """No ordinary trade looks like it."""

    @property
    def places(self) -> Places:
        return places_of(self.runs)

    @property
    def shares(self) -> dict[int, float]:
        """By the day's place, the share of its rows that was harmed."""
        return {
            int(place): float(self.damage.reach * max(0, 1 - run.seen / run.usual))
            for run in self.runs
            for place in run.places
        }


@dataclass(frozen=True)
class Feed:
    """What every check of the feed looks at."""

    settings: Settings
    profile: FeedProfile
    calendar: ShopCalendar

    def restarts(self, names: Sequence[str], *, also: Sequence[str] = ()) -> Flags:
        """By name and day, where `checks.new_normal` begins. Entries of the kinds `also` all do."""
        flags = np.zeros((len(names), len(self.profile.days)), bool)
        for entry in self.settings.checks.new_normal:
            if 0 <= (place := (entry.since - self.profile.start).days) < flags.shape[1]:
                is_shared = entry.check.partition(".")[0] in also
                flags[:, place] |= np.array(
                    [is_shared or covers(entry.check, n) for n in names], bool
                )
        return flags

    def dates(self, places: Iterable[int]) -> list[date]:
        return [self.profile.days[place] for place in places]

    def when(self, places: Places) -> str:
        return wording.days(self.dates(places), self.profile.days[-1])

    def chart(self, title: str, places: Places, seen: Floats, usual: Floats) -> Evidence:
        shown = slice(max(0, places[0] - CHART_LEAD_DAYS), None)
        return chart(title, self.profile.days[shown], seen[shown], usual[shown])


def grouped(runs: Iterable[Run]) -> Iterator[list[Run]]:
    """The runs of each episode, by row and then oldest first."""
    group: list[Run] = []
    for run in sorted(runs, key=lambda run: (run.row, run.is_bad, run.places[0])):
        if group and not (
            (run.row, run.is_bad) == (group[0].row, group[0].is_bad)
            and run.places[0] - places_of(group)[-1] <= LONGEST_PAUSE_DAYS
        ):
            yield group
            group = []
        group.append(run)
    if group:
        yield group


def places_of(runs: Iterable[Run]) -> Places:
    return np.unique(np.concatenate([run.places for run in runs]))


def daily_means(judged: Judged, runs: Sequence[Run]) -> tuple[float, float]:
    """What was seen a day on the runs' days, and what is usual."""
    cells = runs[0].row, places_of(runs)
    return float(judged.seen[cells].mean()), float(judged.usual[cells].mean())
