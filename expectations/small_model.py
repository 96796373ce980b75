"""A model that trains in a fraction of a second, for a check to experiment with."""

from collections.abc import Sequence
from dataclasses import dataclass

import lightgbm as lgb
import numpy as np
import pyarrow as pa
from scipy.special import expit, logit

from weekcast.core.database import Connection, parquet
from weekcast.expectations.arrays import Floats
from weekcast.features.feature import Feature, Snapshots
from weekcast.models.predictor import Encoding
from weekcast.models.rows import Rows, encoding_for
from weekcast.models.training.parameters import BINNED_FROM_ROWS, DENSE_COLUMNS, FIXED

MOST_ROWS = 50_000
"""Labelled rows to learn from. More cost time and change no verdict."""
MOST_SCORED = 20_000
"""Customers to score. They keep a trial to about a second."""
FEWEST_BUYERS = 30
"""With fewer, or fewer who did not buy, a model and its error are too uncertain to judge by."""
TREES = {
    **FIXED,
    **DENSE_COLUMNS,
    "bin_construct_sample_cnt": BINNED_FROM_ROWS,
    "num_leaves": 16,
    "learning_rate": 0.2,
    "lambda_l2": 5,
    "max_bin": 127,
    "num_iterations": 40,
}
"""Few and quick-learning trees, which find a leak as surely as the real model would."""
STEADY_TREES = TREES | {
    "extra_trees": True,
    "num_leaves": 10,
    "lambda_l2": 30,
    "max_bin": 63,
    "feature_fraction": 0.3,
    "learning_rate": 0.12,
    "num_iterations": 120,
}
"""Their probabilities can be taken at their word, since they follow few accidents of the rows."""


def has_both_outcomes(rows: Rows) -> bool:
    return bool(min(rows.label.sum(), (1 - rows.label).sum()) >= FEWEST_BUYERS)


def customers_to_score(db: Connection, snapshots: Snapshots) -> pa.Table:
    return db.sql(f"""
        from {parquet(*snapshots.current)} order by md5_number(customer_id) limit {MOST_SCORED}
    """).to_arrow_table()


@dataclass(frozen=True)
class SmallModel:
    trees: lgb.Booster
    encoding: Encoding
    base: float
    """The log-odds of buying that the trees start from."""
    strongest: list[Feature]
    """All its features, by their gain."""

    @classmethod
    def train(cls, rows: Rows, features: Sequence[Feature], *, steady: bool) -> "SmallModel":
        encoding, base = encoding_for(features, rows), float(logit(rows.base_rate))
        dataset = lgb.Dataset(
            rows.matrix(encoding),
            rows.label,
            init_score=base + rows.offset,
            feature_name=encoding.names,
            categorical_feature=list(encoding.categories),
        )
        trees = lgb.train(STEADY_TREES if steady else TREES, dataset)
        order = np.argsort(-trees.feature_importance("gain"), kind="stable")
        return cls(trees, encoding, base, [features[n] for n in order])

    def predict(self, table: pa.Table) -> Floats:
        raw = self.trees.predict(self.encoding.matrix(table), raw_score=True, num_threads=1)
        return np.asarray(expit(self.base + np.asarray(raw)))
