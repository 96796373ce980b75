"""Holidays, rhythms, decay and the week that `latest` picks, in small logs of orders."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from benchmarks.faults_logs import Log
from weekcast.core.weeks import WEEK
from weekcast.expectations.feed.inspection import latest_runnable_week
from weekcast.expectations.feed.verdict import check_feed
from weekcast.sources.canonical.coverage import unfinished_week
from weekcast.sources.canonical.read import read_events

MONDAY = date(2025, 6, 2)
SPRING_HOLIDAY = date(2025, 5, 26)
EARLIER_HOLIDAYS = [date(2025, 4, 18), date(2025, 4, 21), date(2025, 5, 5)]


def orders(a_day, first="2025-01-06", event="purchase"):
    """About `a_day(day)` customers on each day before MONDAY, at any hour."""
    random, days = np.random.default_rng(0), pd.date_range(first, "2025-06-01")
    times = days.repeat(random.poisson([a_day(day.date()) for day in days]))
    rows = {
        "customer_id": random.integers(1000, 2500, len(times)).astype(str),
        "timestamp": times + pd.to_timedelta(random.integers(0, 86_400, len(times)), "s"),
        "event": event,
    }
    return pd.DataFrame(rows)


def verdict(folder, rows, country=None, as_of=MONDAY):
    project = Log("orders", rows, country=country).project(folder)
    return check_feed(project, read_events(project), as_of, [])


def findings(verdict):
    return {check.name: check.days for check in verdict.checks if check.status != "pass"}


def test_a_holiday_is_excused_only_in_a_shop_that_closes_on_holidays(tmp_path):
    closing = orders(lambda day: 100 * (day not in [*EARLIER_HOLIDAYS, SPRING_HOLIDAY]))
    found = verdict(tmp_path / "closing", closing, "GB")
    assert SPRING_HOLIDAY in found.days.closed_days()
    assert SPRING_HOLIDAY not in [day for days in findings(found).values() for day in days]
    assert SPRING_HOLIDAY not in found.excluded_weeks

    always_open = orders(lambda day: 100 * (day != SPRING_HOLIDAY))
    found = verdict(tmp_path / "open", always_open, "GB")
    assert findings(found) == {"lost_days": [SPRING_HOLIDAY]}
    assert SPRING_HOLIDAY in found.excluded_weeks


@pytest.mark.parametrize(
    ("is_busy", "last_busy_day"),
    [
        (lambda day: (SPRING_HOLIDAY - day).days % 14 == 0, SPRING_HOLIDAY),
        (lambda day: day.day == 27, date(2025, 5, 27)),
    ],
)
def test_a_fortnightly_or_monthly_peak_is_usual_and_its_loss_is_not(
    tmp_path, is_busy, last_busy_day
):
    rows = orders(lambda day: 900 if is_busy(day) else 60)
    for as_of in (MONDAY - WEEK, MONDAY):
        assert findings(verdict(tmp_path, rows, as_of=as_of)) == {}
    is_lost = (rows.timestamp.dt.date == last_busy_day) & (rows.index % 15 > 0)
    assert list(findings(verdict(tmp_path, rows[~is_lost])).values()) == [[last_busy_day]]


def test_purchases_that_decay_while_views_go_on_block(tmp_path):
    purchases = orders(lambda day: 60 * 0.88 ** max(0, 9 - (MONDAY - day).days / 7))
    found = verdict(tmp_path, pd.concat([orders(lambda day: 300, event="view"), purchases]))
    assert (found.checks[0].name, found.checks[0].status) == ("volume.purchase", "block")


def test_a_low_season_that_last_year_also_had_is_no_lasting_fault(tmp_path):
    def falls(*years):
        rows = orders(lambda day: 55 if day.month == 5 and day.year in years else 100, "2024-01-01")
        return "volume.purchase" in findings(verdict(tmp_path, rows))

    assert falls(2025)
    assert not falls(2024, 2025)


def test_what_the_shop_sends_is_not_expected_and_does_not_keep_a_feed_alive(tmp_path):
    mailings = orders(lambda day: 1200 * (day.toordinal() % 11 == 0), event="promo")
    trade = orders(lambda day: 60)
    assert findings(verdict(tmp_path, pd.concat([trade, mailings]))) == {}
    dead = pd.concat([trade[trade.timestamp < "2025-05-19"], mailings])
    assert list(findings(verdict(tmp_path, dead))) == ["stale"]


@pytest.mark.parametrize(
    ("end", "weeks_back"), [("2025-06-02", 0), ("2025-06-01 11:00", 1), ("2025-05-25 09:00", 2)]
)
def test_latest_takes_no_week_whose_sunday_is_cut_short(tmp_path, end, weeks_back):
    rows = orders(lambda day: 100)
    project = Log("orders", rows[rows.timestamp < end]).project(tmp_path)
    store = read_events(project)
    week = latest_runnable_week(project, store)
    assert week == MONDAY - WEEK * weeks_back
    assert findings(check_feed(project, store, week, [])) == {}
    assert "stale" in findings(check_feed(project, store, week + WEEK, []))


def test_an_outage_over_several_holidays_does_not_excuse_itself(shop, tmp_path):
    """It begins on Christmas Day, the first holiday in the log."""
    rows = shop.rows.assign(
        timestamp=shop.rows.timestamp + (date(2026, 12, 28) - date(2025, 4, 28))
    )
    rows, monday = rows[rows.timestamp < "2026-12-25"], date(2026, 12, 28)
    project = shop.project(tmp_path, rows, country="GB")
    store = read_events(project)
    assert check_feed(project, store, monday, []).checks[0].name == "stale"
    assert check_feed(project, store, monday, []).checks[0].status == "block"


def test_latest_knows_listed_closures_and_says_which_week_it_skips(shop, tmp_path):
    rows, monday = shop.rows[shop.rows.timestamp < "2025-04-25"], date(2025, 4, 28)
    store = read_events(project := shop.project(tmp_path, rows))
    assert latest_runnable_week(project, store) == monday - WEEK
    assert f"pass --as-of {monday}" in unfinished_week(project, store, monday - WEEK)
    closed = shop.project(tmp_path, rows, checks={"closures": ["2025-04-25..2025-04-27"]})
    assert latest_runnable_week(closed, store) == monday
    assert unfinished_week(closed, store, monday) is None
