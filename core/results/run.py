"""run.json."""

from datetime import date, datetime
from typing import Any, Literal

from pydantic import Field

from weekcast.core.results.audiences import AudienceSummary, Grades
from weekcast.core.results.base import Result
from weekcast.core.results.checks import Check, FeedSummary
from weekcast.core.results.inputs import Inputs
from weekcast.core.results.models import Champion, Evaluation, Forecast, Gate

FORMAT_VERSION = 1


class Run(Result):
    """One week's run. A blocked run has only the parts that it reached."""

    format_version: int = FORMAT_VERSION
    project: str
    as_of: date
    state: Literal["published", "blocked"]
    started_at: datetime
    backfilled: bool = False
    settings: dict[str, Any]
    inputs: Inputs | None = None
    feed: FeedSummary | None = None
    checks: list[Check] = Field(default_factory=list)
    """Of those that block, the likeliest cause comes first."""
    evaluation: Evaluation | None = None
    gate: Gate | None = None
    model: Champion | None = None
    mlflow_run: str | None = None
    forecast: Forecast | None = None
    audiences: list[AudienceSummary] = Field(default_factory=list)
    grades: Grades | None = None
