"""Are the features fit to train on and to score from?"""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from weekcast.core.database import Connection, connect, parquet
from weekcast.core.project import Project
from weekcast.core.results.checks import Check
from weekcast.core.results.run import Run
from weekcast.expectations.measure import Finding, Measure
from weekcast.expectations.outside import PASSES, failed_outside
from weekcast.expectations.suite import broken, in_order, own_checks, own_expectations, verdicts
from weekcast.features.feature import Feature, Snapshots
from weekcast.features.outside import has_outside
from weekcast.sources.store import EventStore


def check_snapshots(
    project: Project, store: EventStore, snapshots: Snapshots, earlier: list[Run]
) -> list[Check]:
    passes = {"features": f"All {len(snapshots.features)} features are finite numbers or labels."}
    notes: list[Check] = []
    own = own_expectations(project, "features")
    with connect(project) as db:
        profile = _profile(db, snapshots, in_full=bool(own))
        failed = broken(list(_measures(profile)))
        if has_outside(project):
            outside, joined = failed_outside(db, project, store, snapshots, earlier)
            failed, passes, notes = failed + outside, passes | PASSES, [joined]
    return in_order([*verdicts(failed, passes), *own_checks(own, profile), *notes])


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


def _measures(profile: pd.DataFrame) -> Iterator[Measure]:
    """The feed's checks guard the levels of the built-in features, and name the cause."""
    sizes = profile[["min", "max"]].abs().max(axis=1).fillna(0)
    for name, size in zip(profile["feature"], sizes, strict=True):
        finding = Finding(
            f"{name} reaches {size:.3g}, which no real customer does.",
            "Look for a freak amount or date in the export, and run again",
        )
        yield Measure(f"features.{name}", size, finding, high=1e13)
