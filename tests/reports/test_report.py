import html
import math
import re
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.reports.runs import MONDAY, WEEK, blocked, failed_check, published
from weekcast.core.results.checks import Check
from weekcast.core.results.run import Run
from weekcast.models.tracking.run_values import metrics
from weekcast.reports.charts.run_charts import chart_files
from weekcast.reports.charts.svg import round_ticks
from weekcast.reports.pages.report import render_report
from weekcast.reports.terminal.summary import summary

EARLIER = [published(MONDAY - 2 * WEEK, lift=6.0), published(MONDAY - WEEK)]


def words(run, earlier=EARLIER):
    page = re.sub(r"(?s)<(style|script).*?</\1>", "", render_report(run, earlier))
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())


def test_the_top_of_the_page_answers_a_marketer():
    top = words(published()).partition("The list ")[0]
    for answer in (
        "Yes, it is ready to send",
        "How many are on it? 1,000",
        "How many will buy? 160",
        "25% more buyers in the top 10%",
        "Did the last forecast hold? Yes",
    ):
        assert answer in top


def test_bad_news_is_said_as_plainly():
    checks = [failed_check("accepted")]
    text = words(published(lift=3.0, bought=300, checks=checks))
    for said in ("Yes, but read this first", "25% fewer", "hold? Partly", "Accepted volume.cart"):
        assert said in text
    assert "Did the last forecast hold? Too early" in words(published(), [])
    assert "No: it is for a past week" in words(published(backfilled=True))


def graded(**changes):
    """The run, with a grade of 471 buyers against 468 expected."""
    grade = published().grades.weeks[0].model_dump()
    grade |= {"expected_buyers": 468, "actual_buyers": 471, **changes}
    return published(grades={"weeks": [grade]})


def test_the_last_forecast_held_only_if_it_did_for_the_list_and_for_revenue():
    good = {"customers": 400, "expected_buyers": 143, "actual_buyers": 150}
    poor = good | {"actual_buyers": 172}
    assert "hold? Yes" in words(graded(audiences={"top": good}))
    said = (
        "hold? Partly Week of 21 Jul. top: 172 bought, against 143 expected. Everyone scored: 471"
    )
    assert said in words(graded(audiences={"top": poor}))
    sent = words(graded(audiences={"top": good}, sent={"top": poor}))
    assert "hold? Partly Week of 21 Jul. top, as sent: 172 bought" in sent
    assert "hold? No" in words(graded(audiences={"top": poor}, actual_buyers=600))
    revenue = {"expected_value": 9000, "value_range": {"low": 7000, "high": 11_000}}
    assert "hold? Yes" in words(graded(actual_value=10_900, **revenue))
    missed = words(graded(actual_value=5000, **revenue))
    assert "hold? Partly" in missed
    assert "Everyone scored spent 5,000 EUR, against 9,000 EUR" in missed


def test_a_miss_on_days_at_fault_is_not_blamed_on_the_forecast():
    def answer(name, day):
        run = graded(actual_buyers=600)
        lost = Check(name=name, status="warn", message="", days=[day])
        return words(run.model_copy(update={"checks": [lost]}))

    assert "hold? Cannot tell" in answer("lost_days", MONDAY - WEEK)
    assert "at fault on 1 of those 7 days" in answer("lost_days", MONDAY - WEEK)
    assert "Cannot tell" not in answer("lost_days", MONDAY - 2 * WEEK)
    assert "Cannot tell" not in answer("drift.all", MONDAY - WEEK)


def test_a_warning_says_whether_it_matters():
    cheap = failed_check("warn") | {"price": {"buyers": 0.004}}
    text = words(published(checks=[cheap]))
    assert "Yes, it is ready to send" in text
    assert "This need not hold the list up: its cost is within the tolerance" in text
    dear = cheap | {"price": {"buyers": 0.3}}
    assert "This matters: if it is a fault, it can cost more" in words(published(checks=[dear]))
    leak = {"name": "drivers.next_order", "status": "warn", "message": "It towers."}
    top = words(published(checks=[cheap, leak])).partition("How many are")[0]
    assert "Yes, but read this first" in top
    assert "2 warnings, of which 1 matters" in top
    assert "It towers. This matters: if that feature knows the future" in top


def test_a_price_reaches_the_summary_and_mlflow():
    message = "A day is lost. It would cost the list about 0.4% of its buyers."
    lost = {"name": "lost_days", "status": "warn", "message": message, "price": {"buyers": 0.004}}
    run = published(checks=[lost])
    assert message in " ".join(summary(run, Path("out")).split())
    assert metrics(run)["price.lost_days"] == 0.004


def test_the_forecast_is_shown_with_its_ranges_and_what_it_leaves_out():
    text = words(published())
    assert "Everyone scored 10,000 210 180 to 245 2.1% 16,812 EUR 14,000 to 20,000" in text
    assert "18% from new or ineligible customers and 12% from orders without a customer id" in text


def test_left_out_weeks_and_rows_are_shown():
    text = words(published())
    assert "23 June 2025: an outage of cart" in text
    assert "Used 4,679 94% Left out: cart 321 6.4% Read 5,000" in text
    assert "Used 4,000 80% Left out: after the week's start 679 14%" in words(
        published(later_rows=679)
    )


@pytest.mark.parametrize("decision", ["champion kept", "pinned"])
def test_an_older_model_is_described_by_its_own_test(decision):
    changes = {"evaluation": None} if decision == "pinned" else {}
    model = {"version": 3, "trained_for": MONDAY - 2 * WEEK}
    run = published(gate={"decision": decision, "reason": "Why."}, model=model, **changes)
    text = words(run)
    assert "50% more" in text
    assert "when this model was tested on 14 Jul" in text
    says_candidate = "The lists do not come from it, but from model version 3" in text
    assert says_candidate == (decision == "champion kept")
    assert f"Model version 3 scored it ({decision})" in summary(run, Path("out"))


def test_a_blocked_run_shows_what_broke_and_offers_no_list():
    for run in (blocked(), published(state="blocked", checks=[failed_check()])):
        text = words(run)
        assert "No: nothing was published" in text
        assert "cart has had no events since Thu 2025-07-24. cart a day Usual Seen" in text
        assert "How many are on it" not in text
        assert "should you contact" not in text
    assert list(chart_files(blocked())) == ["check_volume_cart.svg"]


@pytest.mark.parametrize("seen", [[None] * 28, [0.0] * 28, [math.nan] * 27 + [-5.0]])
def test_any_evidence_can_be_drawn(seen):
    [drawing] = chart_files(blocked(failed_check(seen=seen))).values()
    assert "nan" not in drawing.lower()
    assert ET.fromstring(drawing).findall(".//{*}path")


def test_charts_are_standalone_svg_under_safe_names():
    text = "../<script>&\x01"
    files = chart_files(published(text=text, checks=[failed_check("warn", text)]))
    assert {"gain.svg", "calibration.svg", "drivers.svg", "learning_curve.svg"} < set(files)
    for name, drawing in files.items():
        assert re.fullmatch(r"[\w-]+\.svg", name)
        root = ET.fromstring(drawing)
        assert root.tag == "{http://www.w3.org/2000/svg}svg"
        assert not root.findall(".//{*}script")


def test_the_report_is_the_same_from_run_json():
    run = published()
    stored = Run.model_validate_json(run.model_dump_json())
    assert render_report(stored, EARLIER) == render_report(run, EARLIER)


def test_the_summary():
    assert summary(published(checks=[failed_check("warn")]), Path("out")).splitlines() == [
        "Published the week of 2025-07-28.",
        "  cart: 1,000 customers.",
        "    About 160 should buy in the week: 16% of the list, against 2.1% of all customers. "
        "The 80% range is 135 to 187.",
        "  Everyone scored: 210 buyers (80% range 180 to 245), "
        "spending 16,812 EUR (80% range 14,000 to 20,000).",
        "  The model found 25% more buyers in the top 10% than the best simple rule (cart), "
        "on the test weeks.",
        "  Did the last forecast hold? Yes. Week of 21 Jul. cart: 20 bought, against 21 expected. "
        "Everyone scored: 215 bought, against 210 expected.",
        "  Can I use this list? Yes, but read this first. 0 of 1 check passed. "
        "1 warning, which matters.",
        "  Warning: cart has had no events since Thu 2025-07-24. "
        "This matters: its cost to the list is not known, so look before you send.",
        "List:   out/audiences/cart.csv",
        "Report: out/report.html",
    ]
    assert summary(blocked(), Path("out")).splitlines()[:2] == [
        "Blocked: nothing was published for the week of 2025-07-28.",
        "  cart has had no events since Thu 2025-07-24.",
    ]


@settings(derandomize=True, deadline=None)
@given(st.integers(-(10**6), 10**6), st.integers(0, 10**6), st.integers(-6, 6))
def test_a_few_ticks_span_any_range(start, span, power):
    low, high = start * 10.0**power, (start + span) * 10.0**power
    ticks = round_ticks(low, high)
    slack = 1e-6 * (ticks[1] - ticks[0])
    assert 2 <= len(ticks) <= 7
    assert ticks[0] - slack <= low <= high <= ticks[-1] + slack
