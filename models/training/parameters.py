"""LightGBM's parameters: the defaults, and the user's on top."""

import difflib
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from weekcast.core.errors import UsageError
from weekcast.core.machine import share_of_machine
from weekcast.core.project import Project
from weekcast.core.settings.operations import ClassWeight
from weekcast.models.rows import Rows

BINNED_FROM_ROWS = 20_000
DENSE_COLUMNS = {"is_enable_sparse": False, "enable_bundle": False}
"""Sparse and bundled columns are slower to split. They change only a random choice of splits."""
# With fewer buyers than this, random split points beat the best-looking ones.
MANY_BUYERS = 15_000
FOR_FEW_BUYERS = {"extra_trees": True, "learning_rate": 0.12, "feature_fraction": 0.3}
FOR_MANY_BUYERS = {"learning_rate": 0.14, "feature_fraction": 0.18, **DENSE_COLUMNS}
ROWS_PER_THREAD = 25_000
DEFAULTS = {
    "num_iterations": 600,
    "early_stopping_round": 20,
    "lambda_l2": 30,
    "bagging_freq": 1,
    "max_bin": 63,
    "bin_construct_sample_cnt": BINNED_FROM_ROWS,
    "seed": 0,
}
FIXED = {
    "objective": "binary",
    "metric": "binary_logloss",
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}
CLASS_WEIGHT_POWER = {"none": 0.0, "sqrt": 0.5, "full": 1.0}
# LightGBM applies these to training rows alone, and then stops at the first tree.
OWN_WEIGHTS = ("scale_pos_weight", "is_unbalance")
NAMES_FILE = Path(__file__).with_name("lightgbm_names.yaml")


def threads(project: Project) -> int:
    """The cores that this piece of work has to itself."""
    return share_of_machine(project).cores


def has_few_buyers(train: Rows) -> bool:
    return bool(train.label.sum() < MANY_BUYERS)


def tree_parameters(project: Project, train: Rows) -> dict[str, Any]:
    by_size: dict[str, Any] = FOR_FEW_BUYERS if has_few_buyers(train) else FOR_MANY_BUYERS
    by_size = by_size | {
        "num_leaves": 10 if train.label.sum() < 3 * MANY_BUYERS else 20,
        "min_data_in_leaf": min(60, max(5, len(train) // 50)),
    }
    written = {k: v for k, v in _written(project).items() if k not in OWN_WEIGHTS}
    # Two models grow at once, and with few rows a further thread only waits.
    cores = max(1, min(threads(project) // 2, len(train) // ROWS_PER_THREAD))
    return DEFAULTS | by_size | written | FIXED | {"num_threads": cores}


def positive_weight(project: Project, base_rate: float, class_weight: ClassWeight | None) -> float:
    """How many times a buyer counts, as if no row had been sampled away."""
    full = (1 - base_rate) / base_rate
    if class_weight is None:
        written = _written(project)
        if written.get("is_unbalance"):
            return full
        if isinstance(boost := written.get("scale_pos_weight"), int | float) and boost > 0:
            return boost
    return float(full ** CLASS_WEIGHT_POWER[class_weight or project.settings.model.class_weight])


@cache
def lightgbm_names() -> dict[str, str]:
    """Every name that LightGBM accepts for a parameter, mapped to that parameter's main name."""
    aliases = yaml.safe_load(NAMES_FILE.read_text(encoding="utf-8"))
    return {name: main for main, others in aliases.items() for name in (main, *others)}


def _written(project: Project) -> dict[str, Any]:
    return {_main_name(name): value for name, value in project.settings.model.params.items()}


def _main_name(written: str) -> str:
    """LightGBM ignores a misspelt name, and an alias whose main name is also given."""
    main_names = lightgbm_names()
    if written not in main_names:
        nearest = difflib.get_close_matches(written, main_names, n=1, cutoff=0)[0]
        raise UsageError(f"model.params.{written} is not LightGBM's. Did you mean {nearest}?")
    if main_names[written] in FIXED:
        raise UsageError(f"model.params.{written} cannot be set. Remove it from the settings.")
    return main_names[written]
