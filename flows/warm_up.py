"""Slow first uses, made while Prefect's server is still starting on another core."""

from importlib import import_module

from weekcast.core.project import Project
from weekcast.expectations.suite import load_great_expectations
from weekcast.models.tracking import tracking_uri


def warm_up(project: Project) -> None:
    import_module("weekcast.flows.weekly_flow")
    load_great_expectations()
    tracking_uri(project)
