"""Kinds of model and class weights side by side. The test weeks are never read."""

import time
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, get_args

import numpy as np
from threadpoolctl import threadpool_limits

from weekcast.core.buckets import Locally
from weekcast.core.progress import say
from weekcast.core.project import Project
from weekcast.core.results.comparison import Comparison, Contender, RuleResult
from weekcast.core.settings.operations import ClassWeight
from weekcast.features.feature import Snapshots
from weekcast.features.snapshots import model_features
from weekcast.models.comparison.other_models import Sample, log_odds, other_models
from weekcast.models.evaluation import metrics
from weekcast.models.evaluation.baselines import rules_for
from weekcast.models.predictor import Calibration, Encoding, Predictor, Vector
from weekcast.models.predictor.attribution import tree_shap
from weekcast.models.rows import Rows
from weekcast.models.training.calibration import calibrate
from weekcast.models.training.fitting import (
    encoding_to_learn,
    first_estimate,
    fit_candidate,
    fit_linear_part,
)
from weekcast.models.training.parameters import positive_weight, threads
from weekcast.models.training.split import Split

SHOWN_FEATURES = 10
SHOWN_INTERACTIONS = 8
INTERACTION_ROWS = 2_000
SHAP_ROWS = 800
LINEAR, TREES = "logistic regression", "LightGBM"


@dataclass(frozen=True)
class _Fit:
    model: Any
    contenders: list[Contender]


def compare_models(project: Project, snapshots: Snapshots, split: Split) -> Comparison:
    rows = Rows.load(snapshots)
    train, validation = rows.of_weeks(split.train), rows.of_weeks(split.validation)
    encoding = encoding_to_learn(model_features(project, snapshots.features), train)
    say("Train each kind of model with each class weight")
    kinds = [LINEAR, *other_models()[0], TREES]
    jobs = [(kind, class_weight) for kind in kinds for class_weight in get_args(ClassWeight)]
    # Side by side on a core each, which is faster than sharing all cores within a model.
    with threadpool_limits(1, "blas"):
        fits = Locally(project)("Fit", _fit, project, encoding, train, validation, over=jobs)
    contenders = [contender for fit in fits for contender in fit.contenders]
    unweighted = {
        kind: fit.model for (kind, weight), fit in zip(jobs, fits, strict=True) if weight == "none"
    }

    trees: Predictor = unweighted[TREES]
    shap = _shap_shares(trees, validation.thinned(SHAP_ROWS))
    by_column = {
        "Coefficients": unweighted[LINEAR].slopes,
        "Forest importance": unweighted["random forest"].feature_importances_,
    }
    views = {name: dict(zip(encoding.names, v, strict=True)) for name, v in by_column.items()}
    views = {name: _strongest(view) for name, view in (views | {"SHAP": shap}).items()}
    order = list(dict.fromkeys(contender.model for contender in contenders))
    return Comparison(
        as_of=snapshots.as_of,
        train=split.train,
        validation=split.validation,
        contenders=sorted(contenders, key=lambda contender: order.index(contender.model)),
        rules=[_rule_result(r.name, r.ranking(validation), validation) for r in rules_for(rows)],
        views=views,
        interactions=interactions(trees, list(views["SHAP"]), validation),
        absent=other_models()[1],
    )


def interactions(
    predictor: Predictor, names: list[str], rows: Rows
) -> list[tuple[str, str, float]]:
    """How far changing two features at once differs from changing each alone."""
    matrix = rows.thinned(INTERACTION_ROWS).matrix(predictor.encoding)
    others = matrix[np.random.default_rng(0).permutation(len(matrix))]

    def score_swapping(*swapped: str) -> Vector:
        is_swapped = np.isin(predictor.encoding.names, swapped)
        return predictor.tree_score(np.where(is_swapped, others, matrix))

    plain, alone = score_swapping(), {name: score_swapping(name) for name in names}
    found = [
        (one, two, float(np.abs(score_swapping(one, two) - alone[one] - alone[two] + plain).mean()))
        for one, two in combinations(names, 2)
    ]
    return sorted(found, key=lambda pair: -pair[2])[:SHOWN_INTERACTIONS]


def _fit(
    project: Project,
    encoding: Encoding,
    train: Rows,
    validation: Rows,
    job: tuple[str, ClassWeight],
) -> _Fit:
    (kind, class_weight), began = job, time.perf_counter()
    boost = positive_weight(project, train.base_rate, class_weight)
    matrix, start = validation.matrix(encoding), first_estimate(encoding, validation)
    model: Any
    if kind == LINEAR:
        model = fit_linear_part(encoding, train, boost)
        scores = {kind: start + model.score(matrix)}
    elif kind == TREES:
        blend = fit_candidate(project, encoding, train, validation, class_weight).predictor
        model = replace(blend, linear_share=0.0)
        scores = {kind: start + blend.tree_score(matrix), f"{kind} + linear": blend.score(matrix)}
    else:
        training, stopping = (_sample(encoding, block, boost) for block in (train, validation))
        model = other_models()[0][kind](training, stopping, threads(project))
        scores = {kind: log_odds(model, matrix)}
    contenders = [
        _contender(name, class_weight, s, validation, began) for name, s in scores.items()
    ]
    return _Fit(model, contenders)


def _sample(encoding: Encoding, rows: Rows, boost: float) -> Sample:
    weight = rows.weight * np.where(rows.label, boost, 1)
    return Sample(rows.matrix(encoding), rows.label, weight / weight.mean())


def _contender(name: str, class_weight: str, score: Vector, rows: Rows, began: float) -> Contender:
    # Each half of the rows is calibrated on the other, or calibration would mark its own work.
    halves = (slice(0, None, 2), slice(1, None, 2))
    calibrated = np.empty(len(rows))
    for own, other in (halves, halves[::-1]):
        calibrated[own] = calibrate(score[other], rows.part(other)).probability(score[own])
    return Contender(
        model=name,
        class_weight=class_weight,
        raw=metrics.measure(Calibration().probability(score), rows),
        calibrated=metrics.measure(calibrated, rows),
        precision_recall=metrics.precision_recall(score, rows),
        seconds=time.perf_counter() - began,
    )


def _rule_result(name: str, ranking: Vector, rows: Rows) -> RuleResult:
    return RuleResult(
        name=name,
        roc_auc=metrics.roc_auc(ranking, rows),
        pr_auc=metrics.pr_auc(ranking, rows.label, rows.weight),
        lift_at_10=metrics.lift_at_10(ranking, rows),
        precision_recall=metrics.precision_recall(ranking, rows),
    )


def _shap_shares(trees: Predictor, rows: Rows) -> dict[str, float]:
    sizes = {
        name: np.average(abs(shap - np.average(shap, weights=rows.weight)), weights=rows.weight)
        for name, shap in trees.contributions(rows.table, tree_shap).items()
    }
    return {name: float(size / sum(sizes.values())) for name, size in sizes.items() if size > 0}


def _strongest(view: dict[str, float]) -> dict[str, float]:
    return dict(sorted(view.items(), key=lambda item: -abs(item[1]))[:SHOWN_FEATURES])
