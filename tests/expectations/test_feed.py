from datetime import date

import numpy as np
import pandas as pd
import pytest

from benchmarks import faults_feed as faults
from benchmarks.faults_logs import during, with_growth, with_promotion
from tests.projects import log_project
from weekcast.core.project import Project
from weekcast.core.settings import parse_settings
from weekcast.core.weeks import DAY, WEEK
from weekcast.expectations.feed.verdict import check_feed
from weekcast.expectations.profiles import feed_counts
from weekcast.sources.canonical.read import read_events

MONDAY = date(2025, 4, 14)
LAST_WEEK, WEDNESDAY = MONDAY - WEEK, date(2025, 4, 9)


def verdict(log, folder, rows=None, as_of=MONDAY, earlier=(), **settings):
    project = log.project(folder, rows, **settings)
    return check_feed(project, read_events(project), as_of, list(earlier))


def names(verdict, status="block"):
    return [check.name for check in verdict.checks if check.status == status]


def test_a_clean_week_passes_with_one_line_for_each_kind(shop, tmp_path):
    found = verdict(shop, tmp_path)
    assert names(found, "pass")[:5] == ["stale", "lost_days", "lost_customers", "volume", "ids"]
    assert {check.status for check in found.checks} == {"pass"}
    assert (found.excluded_weeks, found.is_late) == ({}, False)
    assert sum(found.summary.rows_by_week.values()) == (shop.rows.timestamp < str(MONDAY)).sum()


@pytest.mark.parametrize(
    ("inject", "event", "share", "name", "words"),
    [
        (faults.drop, None, 1, "lost_days", "from Wed 2025-04-09 to Thu 2025-04-10"),
        (faults.drop, "product_view", 1, "volume.product_view", "no events from Wed 2025-04-09"),
        (faults.drop, "page_view", 0.5, "volume.page_view", "usually"),
        (faults.drop, None, 0.6, "volume.all", "The feed has had"),
        (faults.rename, "add_to_cart", 1, "volume.add_to_cart", "renamed to add_to_cart_v2"),
        (faults.repeat, None, 1, "duplicates", "100% of rows occur more than once"),
        (faults.repeat, "page_view", 1, "duplicates", "rows occur more than once"),
        (faults.cents, "purchase", 1, "amounts", "The median amount"),
        (faults.no_id, None, 1, "ids.missing", "100% of rows have no customer id"),
        (faults.prefix, None, 0.3, "ids.format", "9 characters"),
        (faults.change("customer_id", faults.rekey), None, 1, "ids.unseen", "replaced"),
        (faults.change("customer_id", lambda _: "C100001"), None, 1, "ids.shared", "a single"),
        (faults.change("item_id", lambda _: None), None, 1, "columns.item_id", "no item_id"),
    ],
)
def test_a_fault_of_two_days_is_found_under_its_own_name_alone(
    shop, tmp_path, inject, event, share, name, words
):
    rows = shop.rows
    hit = during(rows, WEDNESDAY, 2) & (np.random.default_rng(0).random(len(rows)) < share)
    found = verdict(shop, tmp_path, inject(rows, hit & (rows.event == (event or rows.event))))
    [check] = (check for check in found.checks if check.status != "pass")
    assert (check.name, check.days) == (name, [WEDNESDAY, WEDNESDAY + DAY])
    assert words in check.message
    # Trade can look like these three, so their price decides.
    is_priced = name in ("lost_days", "volume.page_view", "volume.all")
    assert check.status == ("warn" if is_priced else "block")
    assert is_priced or check.message.endswith(f"--accept {name}.")
    assert WEDNESDAY in check.evidence.days
    assert not found.is_late
    assert "C10" not in "".join(check.model_dump_json() for check in found.checks)


@pytest.mark.parametrize("end", ["2025-04-11 15:00", "2025-04-13", "2025-03-01"])
def test_an_export_that_ends_early_is_late(shop, tmp_path, end):
    found = verdict(shop, tmp_path, shop.rows[shop.rows.timestamp < end])
    assert (names(found), found.is_late) == (["stale"], True)


def test_a_late_feed_with_another_fault_is_not_waited_for(shop, tmp_path):
    rows = shop.rows[shop.rows.timestamp < "2025-04-13"]
    found = verdict(shop, tmp_path, faults.repeat(rows, during(rows, WEDNESDAY, 1)))
    assert (names(found), found.is_late) == (["stale", "duplicates"], False)


@pytest.mark.parametrize("newcomers", [False, True])
def test_a_promotion_and_the_week_after_it_do_not_block(shop, tmp_path, newcomers):
    log = with_promotion(shop, LAST_WEEK, days=7, times=3, newcomers=newcomers)
    during_it, after = (verdict(log, tmp_path, as_of=day) for day in (MONDAY, MONDAY + WEEK))
    assert names(during_it) == names(after) == []
    assert "drift.all" in names(during_it, "warn")
    assert after.excluded_weeks == {}


def test_growth_a_free_weekday_and_a_bot_do_not_block(shop, tmp_path):
    rows = with_growth(shop, 0.06, seed=0).rows
    rows = rows[rows.timestamp.dt.day_of_week != 6]
    bot = rows[during(rows, WEDNESDAY, 1) & (rows.event == "page_view")].iloc[[0] * 20_000]
    bot = bot.assign(timestamp=pd.Timestamp(WEDNESDAY) + pd.to_timedelta(range(20_000), "s"))
    assert names(verdict(shop, tmp_path, pd.concat([rows, bot]))) == []


@pytest.mark.parametrize("closure", ["2025-04-09..2025-04-10", "04-09..04-10"])
def test_a_known_closure_passes_and_its_week_is_excluded(shop, tmp_path, closure):
    rows = shop.rows[~during(shop.rows, WEDNESDAY, 2)]
    found = verdict(shop, tmp_path, rows, checks={"closures": [closure]})
    assert names(found) == []
    assert found.excluded_weeks == {
        LAST_WEEK: "the shop was closed from 2025-04-09 to 2025-04-10, in its label window"
    }


@pytest.mark.parametrize(
    ("event", "excluded"),
    [
        (None, [date(2025, 3, 17), date(2025, 3, 24)]),
        ("purchase", [date(2025, 3, 17), date(2025, 3, 24)]),
        ("product_view", [date(2025, 3, 24)]),
    ],
)
def test_a_past_outage_excludes_weeks_and_blocks_no_more(shop, tmp_path, event, excluded):
    rows = shop.rows
    hit = during(rows, date(2025, 3, 18), 4) & (rows.event == (event or rows.event))
    found = verdict(shop, tmp_path, rows[~hit])
    assert names(found) == []
    assert list(found.excluded_weeks) == excluded


def test_a_retired_event_neither_blocks_nor_excludes_weeks(shop, tmp_path):
    rows = shop.rows
    rows = rows[(rows.event != "product_view") | (rows.timestamp < "2025-03-31")]
    assert names(verdict(shop, tmp_path, rows)) == ["volume.product_view"]
    found = verdict(shop, tmp_path, rows, checks={"retired_events": ["Product_View"]})
    assert (names(found), found.excluded_weeks) == ([], {})


def test_rows_that_always_arrive_a_day_late_are_no_fault(shop, tmp_path):
    arrived = shop.rows.timestamp + pd.to_timedelta(36 * (shop.rows.session_id % 4 > 0), "h")
    shop.project(tmp_path, shop.rows.assign(arrived=arrived))
    settings = shop.settings()
    settings["events"]["arrived_at"] = "arrived"
    project = Project(tmp_path, parse_settings(settings))
    earlier = [faults.published(project, LAST_WEEK)]
    found = check_feed(project, read_events(project), MONDAY, earlier)
    assert {check.status for check in found.checks} == {"pass"}


def test_later_rows_change_nothing_even_when_customers_are_sampled(shop, tmp_path, monkeypatch):
    monkeypatch.setattr(feed_counts, "ENOUGH_ROWS_A_WEEK", 500)
    monkeypatch.setattr(feed_counts, "ENOUGH_ROWS_OF_AN_EVENT", 200)
    rows = faults.repeat(shop.rows, during(shop.rows, WEDNESDAY, 2))
    whole = verdict(shop, tmp_path / "whole", faults.repeat(rows, rows.timestamp >= str(MONDAY)))
    assert whole == verdict(shop, tmp_path / "cut", rows[rows.timestamp < str(MONDAY)])
    assert names(whole) == ["duplicates"]
    project = shop.project(tmp_path / "cut", rows)
    assert feed_counts.count_feed(project, read_events(project), MONDAY).sample.every == 4


@pytest.mark.parametrize("weeks", [0, 1, 2, 3])
def test_a_short_history_is_not_blocked(shop, tmp_path, weeks):
    rows = shop.rows[shop.rows.timestamp >= str(MONDAY - WEEK * weeks + DAY * 2)]
    assert names(verdict(shop, tmp_path, rows)) == []


def test_thin_events_are_named(shop, tmp_path):
    rows = shop.rows.assign(event=shop.rows.event.mask(shop.rows.index % 2_000 == 0, "review"))
    [thin] = (check for check in verdict(shop, tmp_path, rows).checks if check.name == "unguarded")
    assert "review" in thin.message
    assert "page_view" not in thin.message


def test_faults_in_the_whole_export_show_against_the_last_run(shop, tmp_path):
    trials = list(faults.rewrite_trials(shop, tmp_path))
    assert [trial.fault for trial in trials if not trial.is_named] == []
    assert "one folder" in trials[0].blocks[0].message


def test_a_few_corrected_rows_only_warn(shop, tmp_path):
    earlier = [faults.published(shop.project(tmp_path), LAST_WEEK)]
    found = verdict(shop, tmp_path, shop.rows[shop.rows.index % 100 > 0], earlier=earlier)
    assert (names(found), names(found, "warn")) == ([], ["history.changed"])


def test_a_date_that_was_closed_a_year_ago_is_excused_with_few_training_weeks(tmp_path):
    days = pd.date_range("2024-01-01", "2025-04-13").date
    open_days = [day for day in days if (day.month, day.day) != (4, 9)]
    log = [(f"c{(day.toordinal() * 17 + n) % 400}", day) for day in open_days for n in range(40)]
    project = log_project(tmp_path, ("customer", "time"), log, model={"training_weeks": 4})
    assert names(check_feed(project, read_events(project), MONDAY, [])) == []
