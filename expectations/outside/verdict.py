"""Outside features: every measure of them, with the likeliest cause first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np

from weekcast.core.database import Connection, parquet
from weekcast.core.project import Project
from weekcast.core.results.checks import FeatureSummary
from weekcast.core.results.feed_days import FeedDays
from weekcast.core.results.run import Run
from weekcast.core.weeks import WEEK, week_of
from weekcast.expectations.leaks.experiments import training_measures
from weekcast.expectations.leaks.timing import overwritten_measures, timing_measures
from weekcast.expectations.measure import Finding, Measure
from weekcast.expectations.outside.column_health import ColumnHealth, before
from weekcast.expectations.outside.previous_run import previous_run_measures, summarise_features
from weekcast.expectations.outside.swaps import shuffle_measures, swap_measures
from weekcast.expectations.outside.tables import fresh_rows, table_measures
from weekcast.expectations.outside.weekly_bounds import WeeklyJudge
from weekcast.expectations.profiles.panel import Panel, SourcePanel, build_panel
from weekcast.expectations.suite import Outcome, validate
from weekcast.features.feature import Snapshots
from weekcast.features.outside.columns import OutsideSource
from weekcast.features.snapshots import model_features
from weekcast.sources.canonical.store import EventStore

PASSES = {
    "table": "Outside features are fresh, and reach as many customers as usual.",
    "feature": "No outside feature has gone null or constant, frozen, changed unit or swapped.",
    "leak": "No outside feature shows a sign of knowing the future.",
}
LONG_CLOSURE = 3
"""After so many days without trade, features that count recent events rightly stand still."""


@dataclass(frozen=True)
class OutsideVerdict:
    outcome: Outcome
    summaries: dict[str, FeatureSummary]
    """Of each feature in use, for the next run to compare with."""


def check_outside(
    db: Connection,
    project: Project,
    store: EventStore,
    snapshots: Snapshots,
    everything: Sequence[OutsideSource],
    earlier: list[Run],
    days: FeedDays,
) -> OutsideVerdict:
    """Look for faults and leaks in those features of `everything` that a model may use."""
    features = model_features(project, snapshots.features)
    used = {feature.name for feature in features}
    sources = [
        replace(source, columns=columns)
        for source in everything
        if (columns := tuple(c for c in source.columns if c.feature.name in used))
    ]
    as_of = learning_since = snapshots.as_of
    if snapshots.labelled:
        oldest = f"select min(week) from {parquet(*snapshots.labelled)}"
        [(learning_since,)] = db.execute(oldest).fetchall()
    panel = build_panel(db, store, project.settings.question, sources, as_of, learning_since)
    trusted = project.settings.checks.trusted_features
    suspects = {name for name in used if not any(fnmatchcase(name, p) for p in trusted)}

    without_trade = days.closed_days() | days.bad_days(store.purchase)
    idle_before = Counter(week_of(day, as_of) + WEEK for day in without_trade)
    after_closures = {week for week, idle in idle_before.items() if idle >= LONG_CLOSURE}
    judge = WeeklyJudge(panel.weeks, project.settings.checks.new_normal, after_closures)
    measures = [m for source in panel.sources for m in _leak_measures(panel, source, suspects)]
    for source in panel.sources:
        measures += _fault_measures(judge, panel, source, idle_before[as_of])
    measures += [m for run in earlier[-1:] for m in previous_run_measures(project, panel, run)]
    if not project.settings.checks.tolerance:
        measures = [m if m.kind == "feature" else replace(m, severity="block") for m in measures]
    outcome = validate("outside_features", measures)
    blocks = (m for m in outcome.failed if m.severity == "block" and m.kind != "drift")
    blocked = {measure.name.partition(".")[2] for measure in blocks}
    # A broken feature also upsets this week's scores, which would pass for a leak.
    broken = blocked | {c.feature.name for s in sources if s.name in blocked for c in s.columns}
    candidates = [f for f in features if f.origin == "events" or f.name in suspects - broken]
    if snapshots.labelled and any(feature.origin == "table" for feature in candidates):
        outcome += validate("leak_trials", training_measures(db, snapshots, candidates))

    failed = [
        m for m in outcome.failed if m.kind != "drift" or m.name.partition(".")[2] not in blocked
    ]
    return OutsideVerdict(replace(outcome, failed=failed), summarise_features(panel, as_of))


def _leak_measures(panel: Panel, part: SourcePanel, suspects: set[str]) -> Iterator[Measure]:
    """A query cannot leak: it is only ever shown the events that its week knew."""
    if not part.source.is_query:
        yield from overwritten_measures(panel, part)
        yield from timing_measures(panel, part, [t for t in part.features if t.name in suspects])


def _fault_measures(
    judge: WeeklyJudge, panel: Panel, part: SourcePanel, idle_days: int
) -> Iterator[Measure]:
    yield from table_measures(judge, panel, part, idle_days)
    rows = fresh_rows(part)
    followed = rows & before(~np.isnan(part.ages), False)
    yield from swap_measures(judge, part.features, followed)
    for feature in part.features:
        health = ColumnHealth(judge, feature, rows)
        yield from health.measures()
        yield from shuffle_measures(judge, feature, followed)
        yield from health.drift()
        distinct = len(np.unique(feature.values))
        useless = Finding(f"{feature.name} is the same for every customer, so it tells nothing.")
        name = f"feature.{feature.name}"
        yield Measure(name, "distinct_values", distinct, useless, low=2, severity="warn")
