"""Faults stay in force until they are repaired or answered, and block by what they cost."""

import re
from datetime import date

import numpy as np
import pandas as pd
import pytest
import yaml

from benchmarks import faults_feed as faults
from benchmarks.faults_logs import Log, demo_shop, during, with_growth
from weekcast.core.project import Project
from weekcast.core.results.checks import blocking
from weekcast.core.settings import parse_settings
from weekcast.core.weeks import DAY, WEEK
from weekcast.expectations.acceptance import accepting
from weekcast.expectations.feed.verdict import check_feed
from weekcast.expectations.pricing.replay import list_price
from weekcast.sources.canonical.read import read_events

MONDAY = date(2025, 4, 28)


def findings(checks):
    return {check.name: check.status for check in checks if check.status != "pass"}


def unpriced(project, as_of=MONDAY):
    return check_feed(project, read_events(project), as_of, [])


def draws(rows):
    return np.random.default_rng(0).random(len(rows))


def test_rewritten_ids_block_by_their_price_until_answered_or_left_out(shop, tmp_path):
    week = MONDAY - 2 * WEEK
    project = shop.project(tmp_path, faults.prefix(shop.rows, during(shop.rows, week, 7)))
    [check] = blocking(faults.feed_checks(project, MONDAY))
    assert (check.name, check.days) == ("ids.format", [week + DAY * n for n in range(7)])
    assert min(check.price.identities, check.price.buyers) > 0.01
    assert "over checks.tolerance (3%)" in check.message

    answer = accepting(["ids"], unpriced(project, MONDAY - WEEK).checks)
    earlier = [faults.published(project, MONDAY - WEEK, answer)]
    assert findings(faults.feed_checks(project, MONDAY, earlier)) == {"ids.format": "accepted"}

    settings = shop.settings()
    settings["events"]["where"] = re.search(r"events.where to `(.*?)`", check.message)[1]
    repaired = unpriced(Project(tmp_path, parse_settings(settings)))
    assert findings(repaired.checks) == {"lost_days": "warn"}
    assert repaired.days.bad_days("purchase") == set(check.days)
    assert week in repaired.excluded_weeks


def test_a_cheap_fault_is_published_with_its_price_unless_the_tolerance_is_0(shop, tmp_path):
    rows = shop.rows[~during(shop.rows, MONDAY - 12 * DAY, 1)]
    checks = faults.feed_checks(shop.project(tmp_path, rows), MONDAY)
    assert findings(checks) == {"lost_days": "warn"}
    assert 0 < checks[0].price.buyers < 0.03
    assert "It would cost the list about" in checks[0].message
    strict = shop.project(tmp_path, rows, checks={"tolerance": 0})
    assert findings(faults.feed_checks(strict, MONDAY)) == {"lost_days": "block"}


def test_most_of_last_week_lost_costs_too_much(shop, tmp_path):
    rows = shop.rows[~during(shop.rows, MONDAY - 6 * DAY, 5)]
    [check] = blocking(faults.feed_checks(shop.project(tmp_path, rows), MONDAY))
    assert check.name == "lost_days"
    assert check.price.buyers > 0.05


def test_a_lasting_loss_never_becomes_the_usual_until_it_is_answered(shop, tmp_path):
    rows = shop.rows
    hit = during(rows, MONDAY - 6 * WEEK, 42) & (rows.event == "add_to_cart") & (draws(rows) < 0.8)
    [check] = blocking(unpriced(shop.project(tmp_path, rows[~hit])).checks)
    assert (check.name, check.days[0]) == ("volume.add_to_cart", MONDAY - 6 * WEEK)
    answer = {"new_normal": [yaml.safe_load(check.message.split("`")[1])]}
    assert findings(unpriced(shop.project(tmp_path, rows[~hit], checks=answer)).checks) == {}


def test_a_feed_that_is_dead_but_for_a_row_a_day_stays_stale(shop, tmp_path):
    rows = shop.rows
    is_beat = ~rows.timestamp.dt.date.duplicated()
    found = unpriced(shop.project(tmp_path, rows[is_beat | (rows.timestamp < "2025-03-03")]))
    assert (findings(found.checks), found.is_late) == ({"stale": "block"}, True)


def test_a_segment_that_stops_is_named(shop, tmp_path):
    is_app = pd.factorize(shop.rows.customer_id)[0] % 4 == 0
    rows = shop.rows.assign(platform=np.where(is_app, "ios", "web"))
    log = type(shop)("shop", rows[~(is_app & during(rows, MONDAY - 3 * WEEK, 21))])
    checks = unpriced(log.project(tmp_path)).checks
    assert list(findings(checks)) == ["segment.ios"]
    assert "platform ios has had no events since Mon 2025-04-07" in checks[0].message


def test_the_price_of_a_list_is_counted_by_the_sound_probabilities():
    sound = pd.Series([0.5, 0.3, 0.2, *[0.01] * 17], [f"c{n:02}" for n in range(20)])
    price = list_price(sound, sound.drop("c01"))
    assert (price.buyers, price.identities) == (pytest.approx(1 - 0.7 / 0.8), 0)
    price = list_price(sound, sound.rename({"c01": "nobody"}))
    assert (price.buyers, price.identities) == (pytest.approx(0.3 / 0.8), 0.5)


def of_some_customers(rows, share):
    return draws(rows)[pd.factorize(rows.customer_id)[0]] < share


def test_lost_customers_are_found_and_priced_though_growth_hides_them(shop, tmp_path):
    rows = with_growth(shop, 0.08, seed=1).rows
    began = MONDAY - 3 * WEEK
    lost = during(rows, began, 21) & of_some_customers(rows, 0.35)
    assert findings(faults.feed_checks(shop.project(tmp_path, rows), MONDAY)) == {}
    [check] = blocking(faults.feed_checks(shop.project(tmp_path, rows[~lost]), MONDAY))
    assert (check.name, check.days[0], len(check.days)) == ("lost_customers", began, 21)
    assert check.price.buyers > 0.05

    entry = yaml.safe_load(re.search(r"add `(.*?)` to checks.new_normal", check.message)[1])
    answered = shop.project(tmp_path, rows[~lost], checks={"new_normal": [entry]})
    assert findings(faults.feed_checks(answered, MONDAY)) == {}


def test_regular_customers_still_come_in_a_slow_week(tmp_path):
    visits = pd.MultiIndex.from_product(
        [np.arange(1000, 1400).astype(str), pd.date_range(end=MONDAY - DAY, periods=112)],
        names=["customer_id", "timestamp"],
    ).to_frame(index=False)
    is_slow = during(visits, MONDAY - WEEK, 7)
    log = Log("daily", visits[draws(visits) < np.where(is_slow, 0.3, 0.5)].assign(event="purchase"))
    assert findings(unpriced(log.project(tmp_path)).checks) == {"volume.purchase": "warn"}


def orders_by_day(counts):
    """Of customers who are numbered as they come. A third of the orders are by earlier ones."""
    random = np.random.default_rng(0)
    days = pd.date_range(end=MONDAY - DAY, periods=len(counts)).repeat(random.poisson(counts))
    is_new = random.random(len(days)) > 1 / 3
    number = np.where(is_new, is_new.cumsum(), random.random(len(days)) * is_new.cumsum() + 1)
    rows = {"customer_id": number.astype(int).astype(str), "timestamp": days, "event": "purchase"}
    return Log("orders", pd.DataFrame(rows).assign(amount=random.lognormal(3, 1, len(days))))


def test_the_end_of_a_launch_does_not_excuse_a_stop_months_later(tmp_path):
    counts = np.concatenate([np.full(84, 600), np.geomspace(150, 60, 42), np.full(84, 60)])
    log = orders_by_day(counts)
    project = log.project(tmp_path, log.rows[~during(log.rows, MONDAY - 3 * DAY, 3)])
    assert [check.name for check in blocking(unpriced(project).checks)] == ["stale"]


def test_serial_ids_may_gain_several_digits_at_a_launch(tmp_path):
    log = orders_by_day(np.concatenate([np.full(63, 3), np.full(7, 10), np.full(7, 200)]))
    rows = log.rows.assign(customer_id=(log.rows.customer_id.astype(int) ** 3).astype(str))
    assert "ids.format" not in findings(unpriced(log.project(tmp_path, rows)).checks)


def test_four_weeks_between_two_billing_days_lose_no_customers(tmp_path):
    days = pd.date_range("2024-06-01", "2025-06-29")
    joined = days[np.random.default_rng(0).integers(len(days), size=3000)]
    firsts = days[days.day == 1]
    rows = pd.DataFrame(
        {"customer_id": str(10_000 + n), "timestamp": day, "event": "purchase"}
        for n, since in enumerate(joined)
        for day in (since, *firsts[firsts > since])
    )
    checks = unpriced(Log("bills", rows).project(tmp_path), date(2025, 6, 30)).checks
    assert findings(checks) == {}


def test_lost_customers_are_remembered_once_they_are_back_and_while_they_are_not(tmp_path):
    rows = with_growth(demo_shop(tmp_path, customers=8_000, weeks=30), 0.04, seed=1).rows
    log, monday, is_lost = Log("growing", rows), date(2025, 8, 4), of_some_customers(rows, 0.33)

    def bad_days(first, days):
        found = unpriced(
            log.project(tmp_path, rows[~(is_lost & during(rows, first, days))]), monday
        )
        [check] = (check for check in found.checks if check.name == "lost_customers")
        return check.days, found.days.bad_days("purchase")

    first = monday - 5 * WEEK
    fortnight = [first + DAY * n for n in range(14)]
    assert bad_days(first, 14) == (fortnight, set(fortnight))
    days, _ = bad_days(monday - 16 * WEEK, 16 * 7)
    assert (days[0], len(days)) == (monday - 16 * WEEK, 16 * 7)


def test_faults_that_are_cheap_alone_block_together(shop, tmp_path):
    rows = shop.rows
    is_view = rows.event == "product_view"
    lost = during(rows, MONDAY - 5 * DAY, 1) | during(rows, MONDAY - 10 * DAY, 3) & is_view
    lenient = shop.project(tmp_path, rows[~lost], checks={"tolerance": "50%"})
    prices = [check.price.share for check in faults.feed_checks(lenient, MONDAY) if check.price]
    assert len(prices) == 2
    strict = shop.project(tmp_path, rows[~lost], checks={"tolerance": 1.05 * max(prices)})
    expected = {"cost": "block", "lost_days": "warn", "volume.product_view": "warn"}
    assert findings(faults.feed_checks(strict, MONDAY)) == expected


def test_an_old_cheap_fault_stops_warning_and_keeps_its_price(shop, tmp_path):
    rows = shop.rows[~during(shop.rows, MONDAY - 40 * DAY, 1)]
    checks = faults.feed_checks(shop.project(tmp_path, rows), MONDAY)
    assert findings(checks) == {}
    assert [check.name for check in checks if check.price] == ["lost_days"]


def test_a_fault_that_cannot_be_priced_blocks(tmp_path):
    """Nobody comes back, so no model can be learnt."""
    days = pd.date_range(end=MONDAY - DAY, periods=84).repeat(100)
    ids = np.arange(10_000, 10_000 + len(days)).astype(str)
    rows = pd.DataFrame({"customer_id": ids, "timestamp": days, "event": "purchase"})
    project = Log("once", rows[~during(rows, MONDAY - 4 * DAY, 1)]).project(tmp_path)
    [check] = blocking(faults.feed_checks(project, MONDAY))
    assert (check.name, check.price) == ("lost_days", None)


@pytest.mark.parametrize(("event", "status"), [("add_to_cart", "block"), ("refund", "warn")])
def test_a_halved_event_is_a_signature_unless_the_shop_times_it(shop, tmp_path, event, status):
    rows = shop.rows[shop.rows.event != "refund"].replace({"event": {"add_to_cart": event}})
    lost = during(rows, MONDAY - WEEK, 7) & (rows.event == event) & (draws(rows) < 0.7)
    found = findings(unpriced(shop.project(tmp_path, rows[~lost])).checks)
    assert found == {f"volume.{event}": status}


def test_lost_clicks_are_found_in_a_log_with_only_dates(shop, tmp_path):
    rows = shop.rows[["customer_id", "timestamp", "event"]]
    rows = rows.assign(timestamp=rows.timestamp.dt.normalize()).loc[rows.index.repeat(4)]
    lost = during(rows, MONDAY - WEEK, 7) & (draws(rows) < 0.4)
    assert "volume.all" in findings(unpriced(Log("dates", rows[~lost]).project(tmp_path)).checks)


def test_lost_customers_cost_more_than_as_many_lost_visits(tmp_path):
    random, days = np.random.default_rng(0), pd.date_range(end=MONDAY - DAY, periods=126)
    customer, day = np.nonzero(random.random((2000, len(days))) < random.beta(1, 5, (2000, 1)))
    rows = pd.DataFrame({"customer_id": (10_000 + customer).astype(str), "timestamp": days[day]})
    rows["event"] = np.where(random.random(len(rows)) < 0.15, "purchase", "view")
    log, lately = Log("daily", rows), during(rows, MONDAY - 3 * WEEK, 21)

    def found(is_lost):
        return findings(
            faults.feed_checks(log.project(tmp_path, rows[~(lately & is_lost)]), MONDAY)
        )

    assert found(of_some_customers(rows, 0.33))["lost_customers"] == "block"
    assert list(found(draws(rows) < 0.33)) == ["volume.all"]


def test_no_new_normal_is_offered_for_another_unit(shop, tmp_path):
    def message(times):
        scaled = faults.change("amount", lambda amounts: amounts * times)
        rows = scaled(shop.rows, during(shop.rows, MONDAY - WEEK, 7))
        [check] = blocking(unpriced(shop.project(tmp_path, rows)).checks)
        return check.message

    assert "new_normal" in message(7)
    assert "new_normal" not in message(100)
    assert f"--as-of {MONDAY} --accept stale" in message(100)


def test_a_handful_of_early_regulars_sets_no_standard_for_a_launch(tmp_path):
    """Five people came every day before the launch. Since then, everyone comes now and then."""
    days = pd.date_range(end=MONDAY - DAY, periods=112)
    chance = np.zeros((2000, len(days)))
    chance[:5], chance[5:, 63:] = 1, 0.05
    customer, day = np.nonzero(np.random.default_rng(0).random(chance.shape) < chance)
    rows = pd.DataFrame({"customer_id": (10_000 + customer).astype(str), "timestamp": days[day]})
    project = Log("launch", rows.assign(event="purchase")).project(tmp_path)
    assert "lost_customers" not in findings(unpriced(project).checks)
