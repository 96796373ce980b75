"""Are the features fit to train on and to score from?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from weekcast.core.database import Connection, connect, parquet
from weekcast.core.project import Project
from weekcast.core.results.checks import Check, FeatureSummary
from weekcast.core.results.feed_days import FeedDays
from weekcast.core.results.run import Run
from weekcast.expectations import wording
from weekcast.expectations.measure import Finding, Measure
from weekcast.expectations.outside.verdict import PASSES, check_outside
from weekcast.expectations.own import own_checks, own_expectations
from weekcast.expectations.pricing.outside import price_outside_warnings
from weekcast.expectations.suite import in_order, validate, verdicts
from weekcast.features.feature import Feature, Snapshots
from weekcast.features.outside.columns import OutsideSource
from weekcast.features.snapshots import model_features
from weekcast.sources.canonical.store import EventStore

RHYTHM_WEEKS = 5
"""Enough to hold a month."""
VARIED = 0.05
"""A feature varied if this share of last week's customers had another value than all have now."""
LARGEST = 1e15
"""Beyond any count, amount or date: such a value is an id in the wrong column."""


@dataclass(frozen=True)
class FeatureVerdict:
    checks: list[Check]
    outside_features: dict[str, FeatureSummary]
    """For the next run to compare with."""


def check_features(
    project: Project,
    store: EventStore,
    snapshots: Snapshots,
    outside: Sequence[OutsideSource],
    earlier: list[Run],
    days: FeedDays,
) -> FeatureVerdict:
    """`snapshots` have been joined with the `outside` sources."""
    used = replace(snapshots, features=model_features(project, snapshots.features))
    passes = {"features": f"All {len(used.features)} features have plausible values."}
    summaries: dict[str, FeatureSummary] = {}
    own = own_expectations(project, "features")
    with connect(project) as db:
        profile = _profile(db, used, in_full=bool(own))
        outcome = validate("features", [*_absurd_values(profile), *_flat(db, used, profile)])
        if outside:
            verdict = check_outside(db, project, store, snapshots, outside, earlier, days)
            outcome, summaries = outcome + verdict.outcome, verdict.summaries
            in_use = f"Outside features in use: {wording.some(list(summaries)) or 'none'}."
            passes |= PASSES | {"outside": in_use}
        checks = in_order([*verdicts(outcome, passes), *own_checks(own, profile)])
        checks = price_outside_warnings(db, used, outside, checks)
    return FeatureVerdict(checks, summaries)


def _profile(db: Connection, snapshots: Snapshots, *, in_full: bool) -> pd.DataFrame:
    """A row for each feature, over the customers to score. Only users' expectations need it all."""
    figures = {"min": "min({})", "max": "max({})"}
    if in_full:
        figures |= {"mean": "avg({})", "zero_share": "avg(({} = 0)::int)"}
    features: Sequence[Feature] = snapshots.features

    def of(feature: Feature) -> str:
        number = feature.name if feature.kind == "number" else "null::float"
        values = (sql.format(number) for sql in figures.values())
        return f"[1 - count({feature.name}) / count(*), {', '.join(values)}]::double[]"

    query = f"select {', '.join(map(of, features))} from {parquet(*snapshots.current)}"
    rows: Any = db.execute(query).fetchall()[0]
    profile = pd.DataFrame(list(rows), columns=["null_share", *figures], dtype=float)
    profile.insert(0, "feature", [feature.name for feature in features])
    return profile


def _flat(db: Connection, snapshots: Snapshots, profile: pd.DataFrame) -> Iterator[Measure]:
    """Only a warning: the feed's checks guard the built-in features, and can name the cause."""
    built_in = [feature.name for feature in snapshots.features if feature.origin == "events"]
    flat = profile[profile["feature"].isin(built_in) & (profile["min"] == profile["max"])]
    if flat.empty or not snapshots.labelled:
        return
    # One that was flat in a recent week too follows a rhythm, as those of a mailing do.
    differs = (
        f"if(min({n}) = max({n}), 0, weighted_avg(({n} <> {v})::int, weight))"
        for n, v in flat[["feature", "min"]].values
    )
    weeks = db.execute(f"""
        select {", ".join(differs)} from {parquet(*snapshots.labelled)}
        group by week order by week desc limit {RHYTHM_WEEKS}
    """).fetchall()
    shares = [min(share or 0 for share in by_week) for by_week in zip(*weeks, strict=True)]
    varied = [n for n, share in zip(flat["feature"], shares, strict=True) if share > VARIED]
    finding = Finding(
        f"These features have just become the same for every customer on {snapshots.as_of}, so "
        f"the scores know less than usual: {wording.some(varied)}."
    )
    yield Measure(
        "features.flat", "features_gone_flat", len(varied), finding, high=0, severity="warn"
    )


def _absurd_values(profile: pd.DataFrame) -> Iterator[Measure]:
    sizes = profile[["min", "max"]].abs().max(axis=1).fillna(0)
    for name, size in zip(profile["feature"], sizes, strict=True):
        finding = Finding(
            f"{name} reaches {size:.3g}, which no real customer does.",
            "Correct it at its source or add it to features.exclude, and run again",
        )
        yield Measure(f"features.{name}", "largest_value", size, finding, high=LARGEST)
