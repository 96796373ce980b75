"""Are the features fit to train on and to score from?"""

from weekcast.core.project import Project
from weekcast.core.results.checks import Check
from weekcast.core.results.run import Run
from weekcast.features.feature import Snapshots
from weekcast.sources.store import EventStore


def check_snapshots(
    project: Project, store: EventStore, snapshots: Snapshots, earlier: list[Run]
) -> list[Check]:
    return []
