"""Feature tables and users' SQL, joined to the snapshots as each Monday knew them."""

from weekcast.core.project import Project
from weekcast.features.feature import Snapshots
from weekcast.sources.store import EventStore


def join_outside(project: Project, store: EventStore, snapshots: Snapshots) -> Snapshots:
    if project.settings.feature_tables or project.settings.feature_sql:
        raise NotImplementedError("Outside features are not joined yet.")
    return snapshots
