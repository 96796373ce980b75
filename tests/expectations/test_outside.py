from datetime import date

import numpy as np
import pytest
import yaml

from benchmarks.faults_feed import published
from benchmarks.faults_logs import with_growth
from benchmarks.faults_outside import BREAKS, ORDERS_SQL, Crm
from weekcast.core.results.checks import blocking
from weekcast.core.weeks import WEEK

MONDAY = date(2025, 4, 14)


@pytest.fixture(scope="module")
def crm(shop, tmp_path_factory):
    return Crm(shop, MONDAY, tmp_path_factory.mktemp("crm"))


def names(checks):
    return [check.name for check in blocking(checks)]


def test_an_honest_table_and_query_pass(crm):
    checks = crm.checks(crm.honest, ORDERS_SQL.format("and time < $as_of"))
    assert {check.status for check in checks} == {"pass"}


def test_a_very_strong_honest_feature_passes(crm):
    score = 2.1 * crm.foresight() + np.random.default_rng(0).normal(size=len(crm.honest))
    assert names(crm.checks(crm.honest[["customer_id", "known_at"]].assign(intent=score))) == []


# The benchmark also tries the milder strengths.
@pytest.mark.parametrize("fault", [fault for fault in BREAKS if "," not in fault])
def test_a_broken_feature_is_named_first(crm, fault):
    inject, share, cause = BREAKS[fault]
    table = crm.honest
    hit = table.known_at == table.known_at.max()
    checks = crm.checks(inject(table, hit & (np.random.default_rng(0).random(len(hit)) < share)))
    assert names(checks)[0].startswith(cause)
    assert "C10" not in "".join(check.model_dump_json() for check in checks)


@pytest.mark.parametrize(("column", "words"), [("orders", "lifetime"), ("last_order", "very day")])
def test_values_taken_at_export_time_are_a_leak(crm, column, words):
    [check] = blocking(crm.checks(crm.at(MONDAY + WEEK)[["customer_id", column]]))
    assert check.name == f"leak.crm_{column}"
    assert words in check.message


def test_a_table_stamped_a_week_early_is_a_leak_unless_trusted(crm):
    table = crm.weekly(days_early=7)[["customer_id", "known_at", "orders", "age"]]
    assert names(crm.checks(table)) == ["leak.crm_orders"]
    assert names(crm.checks(table, checks={"trusted_features": ["crm_ord*"]})) == []


def test_a_precursor_of_the_purchase_stamped_a_week_early_is_a_leak(crm):
    [check] = blocking(crm.checks(crm.counts("begin_checkout", days_early=7)))
    assert check.name == "leak.crm_count"
    assert "begin_checkout events" in check.message
    assert names(crm.checks(crm.counts("begin_checkout"))) == []


@pytest.mark.parametrize("fault", ["goes to zero", "doubles", "swaps with an unlike one"])
def test_a_broken_feature_blocks_until_it_is_repaired_or_answered(crm, fault):
    inject, _, cause = BREAKS[fault]
    table = crm.honest
    weeks_ago = (table.known_at.max() - table.known_at).dt.days // 7
    lasting = inject(table, weeks_ago < 4)
    blocks = blocking(crm.checks(lasting))
    assert blocks[0].name == cause
    answers = [yaml.safe_load(check.message.split("`")[1]) for check in blocks]
    assert names(crm.checks(lasting, checks={"new_normal": answers})) == []
    assert names(crm.checks(inject(table, weeks_ago.between(1, 3)))) == []


def test_rows_overwritten_in_place_are_a_leak(crm):
    today = crm.at(MONDAY)
    assert names(crm.checks(today.assign(known_at=today.last_seen)))[0] == "leak.crm"


def test_a_feature_that_knows_only_past_weeks_futures_is_a_leak(crm):
    table = crm.honest[["customer_id", "known_at"]]
    knows = crm.foresight() & (table.known_at < table.known_at.max())
    score = 3 * knows + np.random.default_rng(0).normal(size=len(table))
    [check] = blocking(crm.checks(table.assign(intent=score)))
    assert check.name == "leak.crm_intent"
    assert "the mean score" in check.message


def test_sql_needs_no_cutoff_of_its_own(crm):
    assert names(crm.checks(sql=ORDERS_SQL.format(""))) == []


def test_a_table_that_matches_nobody_blocks(crm):
    traits = crm.at(MONDAY)[["customer_id", "age"]]
    assert names(crm.checks(traits.assign(customer_id="x" + traits.customer_id))) == ["table.crm"]


def test_a_static_table_is_held_to_the_last_run(crm, shop, tmp_path):
    traits = crm.at(MONDAY)[["customer_id", "age", "region"]]
    before = Crm(shop, MONDAY - WEEK, tmp_path)
    project = before.project(traits)
    seen = {"outside_features": before.verdict(project).outside_features}
    earlier = [published(project, MONDAY - WEEK, []).model_copy(update=seen)]
    assert names(crm.checks(traits, earlier=earlier)) == []
    for faulty in (traits.assign(age=traits.age * 12), traits.drop(columns="age")):
        assert names(crm.checks(faulty, earlier=earlier)) == ["feature.crm_age"]


def test_a_drift_is_published_with_the_most_that_it_can_cost(crm):
    table = crm.honest[["customer_id", "known_at", "age"]]
    is_newest = table.known_at == table.known_at.max()
    table = table.assign(
        age=table.age + 12 * is_newest,
        intent=0.8 * crm.foresight() + crm.random.normal(size=len(table)) + 0.7 * is_newest,
    )
    warned = {check.name: check for check in crm.checks(table) if check.status != "pass"}
    useless, strong = warned.pop("drift.crm_age"), warned.pop("drift.crm_intent")
    assert (warned, useless.status, strong.status) == ({}, "warn", "warn")
    assert useless.price.buyers < 0.03 < strong.price.buyers
    assert "At worst it would cost the list about" in strong.message
    strict = crm.checks(table, checks={"tolerance": 0})
    assert {c.name for c in strict if c.status == "block"} == {useless.name, strong.name}


@pytest.mark.parametrize("tolerance", [0, "3%"])
def test_another_block_hides_no_leak_and_no_price(crm, tolerance):
    """Or accepting that block would publish the leak."""
    table = crm.honest[["customer_id", "known_at", "age", "spend"]]
    is_newest = table.known_at == table.known_at.max()
    table = table.assign(
        age=table.age + 12 * is_newest,
        spend=table.spend.mask(is_newest),
        intent=6 * crm.foresight() + crm.random.normal(size=len(table)),
    )
    found = {c.name: c for c in crm.checks(table, checks={"tolerance": tolerance})}
    assert found["feature.crm_spend"].status == found["leak.crm_intent"].status == "block"
    assert found["drift.crm_age"].price or not tolerance


def test_a_static_table_that_the_shop_has_outgrown_only_warns(shop, tmp_path):
    crm = Crm(with_growth(shop, 0.15, seed=0), date(2025, 4, 14), tmp_path)
    checks = crm.checks(crm.at(date(2025, 2, 3))[["customer_id", "age"]])
    [check] = (check for check in checks if check.status != "pass")
    assert (check.name, check.status, bool(check.price)) == ("table.crm", "warn", True)
