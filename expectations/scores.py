"""Are the scores fit to publish?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np

from weekcast.core.database import Connection, connect, parquet
from weekcast.core.project import Project
from weekcast.core.record import SCORES_FILE, Record, checksums
from weekcast.core.results.audiences import AudienceSummary
from weekcast.core.results.checks import Check
from weekcast.core.results.models import Evaluation, Forecast
from weekcast.core.results.run import Run
from weekcast.core.weeks import WEEK
from weekcast.expectations import wording
from weekcast.expectations.arrays import chart, ratio
from weekcast.expectations.measure import Finding, Measure
from weekcast.expectations.own import own_checks, own_expectations
from weekcast.expectations.suite import in_order, judge
from weekcast.features.feature import Snapshots

RECENT_WEEKS = 4
"""The weeks that scores and audiences are compared with. Buying moves with the season."""
MOST_JUMP = 1.8
"""How many times the mean probability's odds may lie beyond those weeks' rates and last week's
trade. Odds, because where most customers buy, a probability cannot grow by much."""
ACTIVITY = ("orders_7d", "active_days_7d")
TELLING_LEAD = 1.15
"""A measure of activity marks buyers if they had so many times everyone's in each recent week."""
KEPT_LEAD = 0.25
"""The share that must be left of the top tenth's usual lead over chance, in lift and in overlap."""
LEAST_LIFT = 1.04
"""Taken for the usual lift where no test week gives one. It only tells scores from a constant."""
BY_CHANCE, STEADY_OVERLAP = 0.1, 0.35
"""The share of last week's top tenth that stays by chance, and in a steady ranking."""
FEWEST_IN_THE_TOP, FEWEST_OVERLAPS = 50, 2
"""The customers that give that share, and the earlier weeks that show it to be steady."""
MOST_AUDIENCE_JUMP = 3
"""How many times an audience may grow or shrink beyond what expected buyers explain."""
SWELLING = 3
"""A list cut at a probability grows with up to this power of the buying that causes it."""
SMALL_AUDIENCE = 100
"""Customers. A change of fewer says nothing."""
DOMINANT_SHARE, LEADING_SHARE, LEAD = 0.5, 0.3, 4
"""Of the SHAP weight, a feature towers with the first share, or with the second if that is so many
times the next one's."""
OVERLAP = "scores.overlap"
LOOK = "Look at the features that drive them, in the report, and run again"
PASSES = {
    "scores": "The scores are spread as in the test weeks, at the level of recent buying.",
    "audience": "No audience has jumped in size.",
}


@dataclass(frozen=True)
class Recent:
    """The newest labelled weeks."""

    weeks: list[date]
    rates: list[float]
    activity: list[float]
    """Last week's trade as a multiple of theirs, by each measure of it: a cause for a jump."""
    leads: dict[str, float]
    """By measure, the activity of those who went on to buy over everyone's, in the lowest week."""


@dataclass(frozen=True)
class ScoreVerdict:
    checks: list[Check]
    top_tenth_kept: float | None
    """The share of last week's top tenth who are in this week's, where there is a last week."""


def check_scores(
    project: Project,
    record: Record,
    snapshots: Snapshots,
    scores: Path,
    forecast: Forecast,
    evaluation: Evaluation | None,
    audiences: list[AudienceSummary],
) -> ScoreVerdict:
    earlier = record.runs_before(snapshots.as_of)[-RECENT_WEEKS:]
    alike = [run for run in earlier if run.settings.question == project.settings.question]
    with connect(project) as db:
        deciles = db.execute(f"""
            select decile, count(*) as customers, avg(probability) as mean_probability,
                   min(probability) as min_probability, max(probability) as max_probability,
                   count(*) - count(*) filter (probability between 0 and 1) as invalid
            from {parquet(scores)} group by decile order by decile
        """).df()
        # Where buying goes by the day of the month, recent weeks are no guide to this one.
        is_monthly = forecast.basis and "day of the month" in forecast.basis.patterns
        recent = _recent(db, replace(snapshots, labelled=()) if is_monthly else snapshots)
        overlap = _overlap(db, record, scores, snapshots.as_of, alike)
        of_the_customers = [
            _coverage(db, snapshots, scores),
            *_ranking(db, snapshots, scores, recent),
        ]
    mean = forecast.expected_buyers / forecast.customers
    invalid = int(deciles.pop("invalid").sum())
    unfit = Finding(f"{invalid:,} customers have no probability between 0 and 1.", LOOK)
    measures = [
        Measure("scores.valid", "invalid_probabilities", invalid, unfit, high=0),
        _spread(deciles["mean_probability"].iloc[0] / max(mean, 1e-12), evaluation, alike),
        *_level(forecast, snapshots.as_of, recent),
        *of_the_customers,
        *_turnover(overlap, alike),
        *_audiences(project, audiences, forecast, alike),
        *_dominant_feature(forecast),
    ]
    checks = judge("scores", measures, PASSES)
    if overlap is not None and OVERLAP not in (check.name for check in checks):
        message = f"{wording.share(overlap)} of last week's top tenth are in this week's."
        checks.append(Check(name=OVERLAP, status="pass", message=message))
    checks += own_checks(own_expectations(project, "scores"), deciles)
    return ScoreVerdict(in_order(checks), overlap)


def _recent(db: Connection, snapshots: Snapshots) -> Recent:
    if not snapshots.labelled:
        return Recent([], [], [], {})
    names = [feature.name for feature in snapshots.features if feature.name in ACTIVITY]
    weights = ("weight", "weight * label::int")
    means = "".join(f", weighted_avg({name}, {weight})" for weight in weights for name in names)
    rows = db.execute(f"""
        select week, weighted_avg(label::int, weight) {means} from {parquet(*snapshots.labelled)}
        group by week order by week desc limit {RECENT_WEEKS}
    """).fetchall()[::-1]
    means = "".join(f", avg({name})" for name in names)
    [(_, *now)] = db.execute(
        f"select count(*) {means} from {parquet(*snapshots.current)}"
    ).fetchall()
    of_everyone, of_buyers = np.hsplit(np.array([row[2:] for row in rows], float), 2)
    usual, leads = np.median(of_everyone, axis=0), ratio(of_buyers, of_everyone).min(axis=0)
    activity = [seen / level for seen, level in zip(now, usual, strict=True) if level > 0]
    weeks, rates = [row[0] for row in rows], [row[1] for row in rows]
    return Recent(weeks, rates, activity, dict(zip(names, leads.tolist(), strict=True)))


def _coverage(db: Connection, snapshots: Snapshots, scores: Path) -> Measure:
    (scored, of_ids), (eligible, of_their_ids) = (
        db.execute(f"select count(*), sum(hash(customer_id)) from {parquet(*files)}").fetchall()[0]
        for files in ([scores], snapshots.current)
    )
    finding = Finding(
        f"The {scored:,} scores are not one for each of the {eligible:,} eligible customers.",
        "Delete .weekcast/cache and run again",
    )
    unmatched = max(abs(scored - eligible), int(of_ids != of_their_ids))
    return Measure("scores.customers", "customers_not_scored_once", unmatched, finding, high=0)


def _ranking(
    db: Connection, snapshots: Snapshots, scores: Path, recent: Recent
) -> Iterator[Measure]:
    """The top tenth must resemble those who lately went on to buy. This needs no earlier run."""
    telling = {name: lead for name, lead in recent.leads.items() if lead >= TELLING_LEAD}
    is_like_them = all(1 / MOST_JUMP < times < MOST_JUMP for times in recent.activity)
    if not telling or not is_like_them:
        return
    name = max(telling, key=telling.__getitem__)
    is_listed = f"customer_id in (select customer_id from {parquet(scores)} where decile = 1)"
    [(lead,)] = db.execute(f"""
        select coalesce(avg({name}) filter ({is_listed}) / nullif(avg({name}), 0), 'nan'::double)
        from {parquet(*snapshots.current)}
    """).fetchall()
    finding = Finding(
        f"The top tenth do not look like buyers: their {name} is {lead:.2f} times everyone's, "
        f"where that of recent weeks' buyers was {telling[name]:.2f} times or more.",
        LOOK,
    )
    # A tenth of the customers can hold ten times their share at most.
    low = 1 + KEPT_LEAD * (min(telling[name], 1 / BY_CHANCE) - 1)
    yield Measure("scores.ranking", "activity_of_the_top_tenth", lead, finding, low=low)


def _overlap(
    db: Connection, record: Record, scores: Path, as_of: date, alike: list[Run]
) -> float | None:
    previous = record.week_folder(as_of - WEEK) / SCORES_FILE
    if not alike or alike[-1].as_of != as_of - WEEK or checksums.damage_in(previous):
        return None
    [(customers, kept)] = db.execute(f"""
        select count(*), count(*) filter (
            customer_id in (select customer_id from {parquet(scores)} where decile = 1)
        ) from {parquet(previous)} where decile = 1
    """).fetchall()
    return kept / customers if customers >= FEWEST_IN_THE_TOP else None


def _spread(lift: float, evaluation: Evaluation | None, alike: list[Run]) -> Measure:
    """The top tenth's mean probability over everyone's, against the same in the test weeks."""
    tested = [run.evaluation for run in alike if run.evaluation] + [evaluation] * bool(evaluation)
    last = tested[-1] if tested else None
    usual = last.deciles[0].mean_probability / last.test.mean_probability if last else LEAST_LIFT
    finding = Finding(
        f"The scores have collapsed: the top tenth is {lift:.2f} times as likely to buy as the "
        f"average customer" + (f" (in the test weeks, {usual:.2f} times)." if last else "."),
        LOOK,
    )
    return Measure(
        "scores.spread", "lift_of_the_top_tenth", lift, finding, low=1 + KEPT_LEAD * (usual - 1)
    )


def _level(forecast: Forecast, as_of: date, recent: Recent) -> Iterator[Measure]:
    """Of the model's own level, which a broken feature moves. The forecast's would hide that."""
    if not recent.rates:
        return
    mean = (forecast.model_buyers or forecast.expected_buyers) / forecast.customers
    lowest, highest = min(recent.rates), max(recent.rates)
    usual = float(np.median(recent.rates))
    weeks, seen = [*recent.weeks, as_of], 100 * np.array([*recent.rates, mean])
    finding = Finding(
        f"The mean probability for {as_of} is {wording.share(mean)}, where {wording.share(lowest)} "
        f"to {wording.share(highest)} bought in recent weeks, and last week's trade does not "
        "explain it.",
        LOOK,
        chart("Percent who bought, then the forecast", weeks, seen, 100 * usual),
    )
    low = _with_odds(min(lowest, usual * min([1, *recent.activity])), 1 / MOST_JUMP)
    high = _with_odds(min(1, max(highest, usual * max([1, *recent.activity]))), MOST_JUMP)
    yield Measure("scores.mean", "mean_probability", mean, finding, low=low, high=high)


def _with_odds(probability: float, times: float) -> float:
    return times * probability / (1 - probability + times * probability)


def _turnover(overlap: float | None, alike: list[Run]) -> Iterator[Measure]:
    past = [run.top_tenth_kept for run in alike if run.top_tenth_kept is not None]
    if overlap is not None and len(past) >= FEWEST_OVERLAPS and min(past) > STEADY_OVERLAP:
        finding = Finding(
            f"The ranking has been upended: {wording.share(overlap)} of last week's top tenth are "
            f"in this week's (usually {wording.share(float(np.median(past)))}).",
            LOOK,
        )
        low = BY_CHANCE + KEPT_LEAD * (min(past) - BY_CHANCE)
        yield Measure(OVERLAP, "share_of_last_weeks_top_tenth_kept", overlap, finding, low=low)


def _audiences(
    project: Project, audiences: list[AudienceSummary], forecast: Forecast, alike: list[Run]
) -> Iterator[Measure]:
    for audience in audiences:
        past = [
            (earlier.size, run.forecast.expected_buyers)
            for run in alike
            if run.forecast and run.settings.audiences == project.settings.audiences
            for earlier in run.audiences
            if earlier.name == audience.name
        ]
        if not past:
            continue
        sizes, (last_size, last_buyers) = [size for size, _ in past], past[-1]
        cause = (forecast.expected_buyers / max(last_buyers, 1e-9)) ** SWELLING
        finding = Finding(
            f"The audience {audience.name} has {audience.size:,} customers (at the last run, "
            f"{last_size:,}), though expected buyers only went from {last_buyers:,.0f} to "
            f"{forecast.expected_buyers:,.0f}.",
            "Look at its filters and the suppression list, and run again",
        )
        name = f"audience.{audience.name}"
        high = max(sizes) * max(cause, 1) * MOST_AUDIENCE_JUMP + SMALL_AUDIENCE
        yield Measure(name, "audience_size", audience.size, finding, high=high)
        # Too short a list harms nobody, and a cap on contacts makes one honestly.
        low = min(sizes) * min(cause, 1) / MOST_AUDIENCE_JUMP - SMALL_AUDIENCE
        yield Measure(name, "audience_size", audience.size, finding, low=low, severity="warn")


def _dominant_feature(forecast: Forecast) -> Iterator[Measure]:
    # A group of built-in features may well lead, and cannot know the future.
    if len(forecast.drivers) < 2 or forecast.drivers[0].group:
        return
    first, second = forecast.drivers[:2]
    finding = Finding(
        f"{first.feature} towers over the other features: it has {first.share:.0%} of the SHAP "
        f"weight, and the next {second.share:.0%}. See that it is known before a week starts."
    )
    high = max(LEADING_SHARE, min(DOMINANT_SHARE, LEAD * second.share))
    yield Measure(
        f"drivers.{first.feature}",
        "share_of_shap",
        first.share,
        finding,
        high=high,
        severity="warn",
    )
