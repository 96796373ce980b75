"""What `weekcast compare` found, all on the validation weeks."""

from datetime import date

from weekcast.core.results.base import Result
from weekcast.core.results.models import Curve, Metrics


class Contender(Result):
    model: str
    class_weight: str
    raw: Metrics
    calibrated: Metrics
    precision_recall: Curve
    seconds: float


class RuleResult(Result):
    name: str
    roc_auc: float
    pr_auc: float
    lift_at_10: float
    precision_recall: Curve


class Comparison(Result):
    as_of: date
    train: list[date]
    validation: list[date]
    contenders: list[Contender]
    rules: list[RuleResult]
    views: dict[str, dict[str, float]]
    """What matters to each kind of model, by feature, strongest first."""
    interactions: list[tuple[str, str, float]]
    """Two features, and the log-odds by which they act together, on average."""
    absent: list[str]
    """Models that the `compare` extra would add."""
