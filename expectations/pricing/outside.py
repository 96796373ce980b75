"""The most that a doubtful outside feature can cost the list: all that the list gains from it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from weekcast.core.database import Connection
from weekcast.core.results.checks import Check
from weekcast.expectations import wording
from weekcast.expectations.pricing.replay import list_price
from weekcast.expectations.small_model import (
    MOST_ROWS,
    SmallModel,
    customers_to_score,
    has_both_outcomes,
)
from weekcast.features.feature import Snapshots
from weekcast.features.outside.columns import OutsideSource
from weekcast.models.rows import Rows


def price_outside_warnings(
    db: Connection, snapshots: Snapshots, outside: Sequence[OutsideSource], checks: list[Check]
) -> list[Check]:
    """The checks, with a price on each warning about an outside feature or a whole table.

    Nobody knows the right values, so the list is ranked again with them shuffled. That is a
    bound and no estimate, so it blocks nothing. `snapshots` has the features in use.
    """
    used = {feature.name for feature in snapshots.features}
    columns: dict[str, list[str]] = {}
    for source in outside:
        names = [column.feature.name for column in source.columns if column.feature.name in used]
        columns[f"table.{source.name}"] = names
        columns |= {f"drift.{name}": [name] for name in names}
    doubted = {check.name for check in checks if check.status == "warn" and check.name in columns}
    if not doubted or not snapshots.labelled:
        return checks
    rows, current = Rows.load(snapshots).thinned(MOST_ROWS), customers_to_score(db, snapshots)
    if not has_both_outcomes(rows) or not current.num_rows:
        return checks
    model = SmallModel.train(rows, snapshots.features, steady=True)
    at_random = np.random.default_rng(0).permutation(current.num_rows)

    def probabilities(shuffled: Sequence[str]) -> "pd.Series[float]":
        table = {name: current[name] for name in current.column_names}
        table |= {name: current[name].take(at_random) for name in shuffled}
        return pd.Series(model.predict(pa.table(table)))

    as_it_is = probabilities([])

    def priced(check: Check) -> Check:
        price = list_price(as_it_is, probabilities(columns[check.name]))
        cost = f"At worst it would cost the list {wording.about(price.buyers)} of its buyers."
        return check.model_copy(update={"price": price, "message": f"{check.message} {cost}"})

    return [priced(check) if check.name in doubted else check for check in checks]
