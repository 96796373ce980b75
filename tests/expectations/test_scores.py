from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from benchmarks.faults_feed import published
from benchmarks.faults_logs import Log
from benchmarks.faults_scores import score_trials
from weekcast.core.record import RUN_FILE, SCORES_FILE, Record, stored_files
from weekcast.core.results.audiences import AudienceSummary
from weekcast.core.results.feed_days import FeedDays
from weekcast.core.results.models import Driver
from weekcast.core.weeks import WEEK
from weekcast.expectations.features import check_features
from weekcast.expectations.scores import check_scores
from weekcast.features.snapshots import build_snapshots
from weekcast.models.scoring import forecast_of
from weekcast.sources.canonical.read import read_events

MONDAY = date(2025, 4, 14)


@pytest.fixture(scope="module")
def ranked(week):
    """The eligible customers, the most active first."""
    current = pd.read_parquet(week[1].current[0])
    return current.sort_values(["active_days_7d", "orders_7d"], ascending=False).customer_id.values


def sound(ids):
    return np.sort(np.random.default_rng(0).beta(0.5, 24, len(ids)))[::-1]


@pytest.fixture(scope="module")
def week(shop, tmp_path_factory):
    project = shop.project(tmp_path_factory.mktemp("scores"))
    return project, build_snapshots(project, read_events(project), MONDAY)


def write(path, ids, change=None):
    ranks, probabilities = np.arange(len(ids)), change(sound(ids)) if change else sound(ids)
    path.parent.mkdir(parents=True, exist_ok=True)
    columns = {"probability": probabilities, "decile": 1 + ranks * 10 // len(ranks)}
    pd.DataFrame({"customer_id": ids, **columns}).to_parquet(path)
    return path


def failed(week, ids, change=None, *, drivers=(), size=400, record=None):
    project, snapshots = week
    scores = write(project.root / "scores.parquet", ids, change)
    forecast = forecast_of(scores, list(drivers))
    audiences = [AudienceSummary(name="top", size=size, held_out=0, expected_buyers=1)]
    record = record or Record.of(project)
    checks = check_scores(project, record, snapshots, scores, forecast, None, audiences).checks
    return {check.name: check.status for check in checks if check.status != "pass"}


def test_sound_scores_pass(week, ranked):
    assert failed(week, ranked) == {}


@pytest.mark.parametrize(
    ("change", "name"),
    [
        (lambda p: 0.02 + 0 * p, "scores.spread"),
        (lambda p: p / 4, "scores.mean"),
        (lambda p: p**0.6, "scores.mean"),
        (lambda p: np.append(p[:-1], -0.01), "scores.valid"),
    ],
)
def test_unsound_scores_block(week, ranked, change, name):
    assert failed(week, ranked, change) == {name: "block"}


def test_a_busy_week_explains_a_higher_mean(week, ranked, tmp_path):
    project, snapshots = week
    current = pd.read_parquet(snapshots.current[0])
    current.assign(active_days_7d=current.active_days_7d * 3).to_parquet(tmp_path / "busy.parquet")
    assert (
        failed(
            (project, replace(snapshots, current=(tmp_path / "busy.parquet",))),
            ranked,
            lambda p: p**0.6,
        )
        == {}
    )


def test_a_towering_feature_warns(week, ranked):
    drivers = [
        Driver(feature=name, description="", share=share, direction="raises")
        for name, share in (("crm_x", 0.7), ("orders", 0.1))
    ]
    assert failed(week, ranked, drivers=drivers) == {"drivers.crm_x": "warn"}


def test_the_audience_and_the_ranking_are_held_to_earlier_weeks(week, ranked, tmp_path):
    project, record = week[0], Record(tmp_path)
    scores = write(record.week_folder(MONDAY - WEEK) / SCORES_FILE, ranked)
    run = published(
        project,
        MONDAY - WEEK,
        [],
    ).model_copy(
        update={
            "top_tenth_kept": 0.7,
            "forecast": forecast_of(scores, []),
            "audiences": [AudienceSummary(name="top", size=400, held_out=0, expected_buyers=1)],
        }
    )
    for past in (MONDAY - 2 * WEEK, MONDAY - WEEK):
        stored_files.save(
            run.model_copy(update={"as_of": past}), record.week_folder(past) / RUN_FILE
        )
    assert failed(week, ranked, size=600, record=record) == {}
    assert failed(week, ranked, size=3_000, record=record) == {"audience.top": "block"}
    shuffled = np.random.default_rng(0).permutation(ranked)
    assert failed(week, shuffled, record=record)["scores.overlap"] == "block"


def test_scores_for_the_wrong_customers_block_on_a_first_run(week, ranked):
    assert failed(week, ranked[::-1]) == {"scores.ranking": "block"}
    assert failed(week, ranked[::2]) == {"scores.customers": "block"}
    assert failed(week, np.append(ranked[:-1], ranked[0])) == {"scores.customers": "block"}


def test_freak_and_flat_features_are_reported(week, tmp_path):
    project, snapshots = week
    current = pd.read_parquet(snapshots.current[0]).assign(sessions_7d=0.0)
    current.loc[0, "total_spend"] = np.inf
    current.to_parquet(tmp_path / "now.parquet")
    faulty = replace(snapshots, current=(tmp_path / "now.parquet",))
    checks = check_features(project, read_events(project), faulty, [], [], FeedDays()).checks
    assert [(check.name, check.status) for check in checks] == [
        ("features.total_spend", "block"),
        ("features.flat", "warn"),
    ]


def test_faults_in_scoring_block_where_most_customers_buy(tmp_path):
    random, days = np.random.default_rng(0), pd.date_range(end=MONDAY, periods=16 * 7)
    customer, day = np.nonzero(random.random((1500, len(days))) < random.beta(2, 12, (1500, 1)))
    rows = pd.DataFrame({"customer_id": (10_000 + customer).astype(str), "timestamp": days[day]})
    trials = list(score_trials(Log("wholesale", rows.assign(event="purchase")), tmp_path, seed=0))
    assert len(trials) > 10
    assert [t.fault for t in trials if bool(t.blocks) != bool(t.cause)] == []
