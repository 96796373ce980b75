"""Members' reasons: stored when a week is published, and made up to date when a list is sent."""

import json
import math
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import TypeAdapter, ValidationError

from weekcast.audiences.files import reasons_file
from weekcast.audiences.selection.cut import Positions
from weekcast.audiences.selection.scored_customers import ScoredCustomers
from weekcast.core.buckets import Locally, in_batches
from weekcast.core.machine import share_of_machine
from weekcast.core.project import Project
from weekcast.features.feature import Snapshots
from weekcast.models.scored import ScoredPrediction

Inputs = tuple[Path, Snapshots]
"""What reasons are made from: the model's folder, within the week's, and the cached snapshots."""
CACHE = "<cache>"
"""Stands for the cache's folder in a stored path, so that a project can move."""


def keep_reasons(
    project: Project,
    scored: ScoredCustomers,
    name: str,
    prediction: ScoredPrediction,
    rows: Positions,
) -> None:
    path = scored.folder / reasons_file(name)
    members = scored.ids.take(rows)
    pq.write_table(_explain(project, prediction.model_folder, prediction.snapshots, members), path)
    inputs = Path(os.path.relpath(prediction.model_folder, scored.folder)), prediction.snapshots
    text = TypeAdapter(Inputs).dump_json(inputs).decode().replace(_in_json(project.cache), CACHE)
    path.with_suffix(".json").write_text(text, encoding="utf-8")


def reasons_of(
    project: Project, scored: ScoredCustomers, prediction: str, rows: Positions
) -> dict[str, pa.ChunkedArray]:
    """By column. A list that is cut again has new members, who are explained here."""
    path = scored.folder / reasons_file(prediction)
    if not path.exists():
        return {}
    reasons, ids = pq.ParquetFile(path).read(), scored.ids.take(rows)
    top = ids[: project.settings.model.reasons]
    new = top.filter(pc.invert(pc.is_in(top, reasons["customer_id"].combine_chunks())))
    if len(new) and (inputs := _inputs_if_cached(project, path.with_suffix(".json"))):
        more = _explain(project, scored.folder / inputs[0], inputs[1], new)
        reasons = pa.concat_tables([reasons, more], promote_options="permissive")
    found = pc.index_in(ids, reasons["customer_id"].combine_chunks())
    return {name: reasons[name].take(found) for name in reasons.column_names[1:]}


def _inputs_if_cached(project: Project, path: Path) -> Inputs | None:
    try:
        text = path.read_text(encoding="utf-8").replace(CACHE, _in_json(project.cache))
        model_folder, snapshots = TypeAdapter(Inputs).validate_json(text)
    except (FileNotFoundError, ValidationError):
        # An earlier weekcast published the week.
        return None
    is_cached = all(file.exists() for file in (*snapshots.current, *snapshots.labelled))
    return (model_folder, snapshots) if is_cached else None


def _explain(
    project: Project, model_folder: Path, snapshots: Snapshots, customers: pa.Array
) -> pa.Table:
    # LightGBM is slow to import, and nothing else here needs it.
    from weekcast.models.explanation.reasons import top_reasons

    buckets = snapshots.current
    each = math.ceil(len(buckets) / share_of_machine(project).cores)
    parts = [
        replace(snapshots, current=part) for part in in_batches(buckets, [1] * len(buckets), each)
    ]
    explain = partial(top_reasons, model_folder, customers=customers)
    return pa.concat_tables(
        Locally(project)("Explain", explain, over=parts), promote_options="default"
    )


def _in_json(folder: Path) -> str:
    return json.dumps(str(folder), ensure_ascii=False)[1:-1]
