"""The days on which the shop was closed, or was to be expected quiet."""

from dataclasses import dataclass
from datetime import date
from itertools import pairwise

import numpy as np

from weekcast.core.public_holidays import public_holidays
from weekcast.core.settings import Settings
from weekcast.core.weeks import DAY, WEEK
from weekcast.expectations.arrays import Flags, Floats, earlier, median, ratio
from weekcast.expectations.feed.rhythm import RECENT, WEEKLY, Rhythms
from weekcast.expectations.profiles.feed_profile import FeedProfile

SHUT = 0.3
"""Under this share of a usual day's trade, a shop is shut but for a few orders on its website."""
KEPT_HOLIDAYS = 1 / 3
"""A shop that shut on this share of past holidays may shut on the next. Few keep them all."""
UNKNOWN_HOLIDAY = 0.5
"""The share of its trade that is expected of a seven-day shop on the first holiday in its log."""


@dataclass(frozen=True)
class ShopCalendar:
    """Arrays are by day."""

    rhythms: Rhythms
    is_excused: Flags
    """Not judged: the shop may have been closed, or the log had not begun."""
    is_special: Flags
    """Judged, but no guide to other days: a holiday or a promotion."""
    expected_level: Floats
    """1 on an ordinary day, and less on a holiday that slows the shop without closing it."""
    closed: dict[date, float]
    """The excused days on which trade really stopped, with the share of a usual week it lost."""


def shop_calendar(settings: Settings, profile: FeedProfile) -> ShopCalendar:
    days = profile.days
    usual = median(earlier(profile.activity, range(7, 7 * RECENT[WEEKLY] + 1, 7)))
    usual_week = np.nansum(earlier(usual, range(7)), axis=-1)
    trades = usual > SHUT * usual_week / 7
    levels = np.where(trades, ratio(profile.activity, usual), np.nan)
    level_on = {day: float(x) for day, x in zip(days, levels, strict=True) if np.isfinite(x)}

    holidays = public_holidays(settings.country, days[0], days[-1] + WEEK)
    expected = _holiday_levels(holidays, level_on, has_free_weekday=not trades[-7:].all())
    shut = {day for day, level in expected.items() if level < SHUT}
    shut |= {day for day in _bridges(shut) if level_on.get(day, 0) < SHUT}
    shut |= {day for day, level in level_on.items() if level == 0 == level_on.get(_last_year(day))}
    shut |= {day for day in days if any(c.covers(day) for c in settings.checks.closures)}

    lost = ratio(usual - profile.activity, usual_week)
    return ShopCalendar(
        rhythms=Rhythms.over(days),
        is_excused=np.array([day in shut or day < profile.first_day for day in days]),
        is_special=np.array(
            [day in holidays or any(p.covers(day) for p in settings.promotions) for day in days]
        ),
        expected_level=np.array([expected.get(day, 1.0) for day in days]),
        closed={
            day: float(share)
            for day, share in zip(days, lost, strict=True)
            if day in shut and level_on.get(day, 1) < SHUT
        },
    )


def _holiday_levels(
    holidays: dict[date, str], level_on: dict[date, float], *, has_free_weekday: bool
) -> dict[date, float]:
    """What each holiday led one to expect: the same as last time, or else as on the others.

    Holidays of the same week are no guide, or an outage would excuse itself from its second day.
    """
    expected: dict[date, float] = {}
    for day, name in sorted(holidays.items()):
        earlier_ones = sorted(other for other in holidays if other < day - WEEK)
        by_name = {holidays[other]: level_on[other] for other in earlier_ones if other in level_on}
        if name in by_name:
            level = by_name[name]
        elif by_name:
            level = float(np.quantile(list(by_name.values()), KEPT_HOLIDAYS, method="lower"))
        else:
            level = 0 if has_free_weekday else UNKNOWN_HOLIDAY
        expected[day] = min(level, 1)
    return expected


def _bridges(holidays: set[date]) -> set[date]:
    """The day before and after each, and all days between two that are at most a week apart."""
    days = {day + step for day in holidays for step in (-DAY, DAY)}
    for first, second in pairwise(sorted(holidays)):
        if second - first <= WEEK:
            days |= {first + DAY * n for n in range((second - first).days)}
    return days


def _last_year(day: date) -> date:
    is_leap_day = (day.month, day.day) == (2, 29)
    return date.min if is_leap_day else day.replace(year=day.year - 1)
