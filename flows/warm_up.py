"""Slow first uses, made while Prefect's server is still starting on another core."""

from importlib import import_module

from weekcast.core.project import Project
from weekcast.models.tracking import tracking_uri


def warm_up(project: Project) -> None:
    for module in ("weekcast.flows.weekly_flow", "great_expectations"):
        import_module(module)
    tracking_uri(project)
