"""Leakage by experiment: train a small model with a feature and without it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial

import numpy as np
import pyarrow as pa
from sklearn.metrics import roc_auc_score

from weekcast.core.database import Connection
from weekcast.expectations import wording
from weekcast.expectations.leaks.timing import REMEDY
from weekcast.expectations.measure import Finding, Measure
from weekcast.expectations.small_model import (
    MOST_ROWS,
    SmallModel,
    customers_to_score,
    has_both_outcomes,
)
from weekcast.features.feature import Feature, Snapshots
from weekcast.models.rows import Rows

TEST_WEEKS = 4
"""The newest labelled weeks, and at most a quarter of them, measure the error."""
OWN_FEATURES_KEPT, SUSPECTS = 15, 3
"""The strongest built-in features make the model, and the strongest outside ones are tried."""
STRONG, NEARLY_ALL = 0.25, 0.9
"""Shares of the error (1 - AUC) that a feature removes. A strong one must also work this week, and
no honest one removes nearly all."""
LEAST_ERROR = 0.03
"""Where built-in features leave less, buying is so regular that any feature may remove the rest."""
MOST_SHIFT = 1.8
"""How many times a strong feature may move this week's mean score."""


@dataclass(frozen=True)
class Trial:
    error: float
    """1 - AUC on the newest labelled weeks."""
    past_mean: float
    mean_now: float
    strongest: list[Feature]


def training_measures(
    db: Connection, snapshots: Snapshots, features: Sequence[Feature]
) -> Iterator[Measure]:
    """A leak helps in past weeks and fails in this one, whose future no export has seen."""
    rows = Rows.load(snapshots)
    held_back = min(max(1, len(rows.weeks) // TEST_WEEKS), TEST_WEEKS)
    if len(rows.weeks) <= 2 * held_back:
        return
    train = rows.of_weeks(rows.weeks[:-held_back]).thinned(MOST_ROWS)
    test = rows.of_weeks(rows.weeks[-held_back:]).thinned(MOST_ROWS)
    if not (has_both_outcomes(train) and has_both_outcomes(test)):
        return
    current = customers_to_score(db, snapshots)
    own = [feature for feature in features if feature.origin == "events"]
    if not own or not current.num_rows:
        return
    trial = partial(_trial, train, test, current)
    without = trial(own)
    own = without.strongest[:OWN_FEATURES_KEPT]
    together = trial([*own, *(feature for feature in features if feature.origin != "events")])
    if together.error > (1 - STRONG) * without.error:
        return
    for feature in [f for f in together.strongest if f.origin == "table"][:SUSPECTS]:
        yield from _judge(feature.name, snapshots.as_of, without, trial([*own, feature]))


def _judge(name: str, as_of: date, without: Trial, added: Trial) -> Iterator[Measure]:
    removed = 1 - added.error / max(without.error, 1e-9)
    lead = f"{name} seems to know the future: it removes {removed:.0%} of the model's error"
    if removed >= STRONG:
        expected = added.past_mean * without.mean_now / without.past_mean
        finding = Finding(
            f"{lead} in past weeks, yet with it the mean score for {as_of} is "
            f"{wording.share(added.mean_now)}, where {wording.share(expected)} is to be expected.",
            REMEDY,
        )
        low, high = expected / MOST_SHIFT, expected * MOST_SHIFT
        yield Measure(
            f"leak.{name}",
            "mean_score_with_the_feature",
            added.mean_now,
            finding,
            low=low,
            high=high,
        )
    if without.error > LEAST_ERROR:
        finding = Finding(
            f"{lead}, for an AUC of {1 - added.error:.3f} (without it, {1 - without.error:.3f}).",
            REMEDY,
        )
        yield Measure(
            f"leak.{name}", "share_of_the_error_it_removes", removed, finding, high=NEARLY_ALL
        )


def _trial(train: Rows, test: Rows, current: pa.Table, features: Sequence[Feature]) -> Trial:
    model = SmallModel.train(train, features, steady=False)
    past = model.predict(test.table)
    return Trial(
        1 - roc_auc_score(test.label, past, sample_weight=test.weight),
        float(np.average(past, weights=test.weight)),
        float(model.predict(current).mean()),
        model.strongest,
    )
