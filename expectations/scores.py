"""Are the scores fit to publish?"""

from pathlib import Path

from weekcast.core.project import Project
from weekcast.core.results.audiences import AudienceSummary
from weekcast.core.results.checks import Check
from weekcast.core.results.models import Evaluation, Forecast
from weekcast.core.results.run import Run
from weekcast.features.feature import Snapshots


def check_scores(
    project: Project,
    snapshots: Snapshots,
    scores: Path,
    forecast: Forecast,
    evaluation: Evaluation | None,
    audiences: list[AudienceSummary],
    earlier: list[Run],
) -> list[Check]:
    return []
