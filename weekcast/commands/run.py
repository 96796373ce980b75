"""Score a week and publish its audiences."""

import argparse
from pathlib import Path

from weekcast.options import add_accept, add_as_of, add_force, chosen_week

EXAMPLE = "weekcast run --as-of latest"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_as_of(parser)
    add_force(parser)
    add_accept(parser)


def main(arguments: argparse.Namespace) -> None:
    print(run(arguments.project, arguments.as_of, arguments.force, arguments.accept))


def run(folder: Path, as_of: str | None, force: bool, accept: list[str]) -> str:
    from weekcast.console import running_a_flow
    from weekcast.core import record
    from weekcast.core.mirror import is_mirrored
    from weekcast.core.project import Project
    from weekcast.core.sends import delivery_is_pending
    from weekcast.flows.outcome import already_published

    project = Project.open(folder)
    week = chosen_week(as_of, project.settings.timezone)
    if week and not force:
        with record.locked(project):
            done = already_published(project, week)
            if done and is_mirrored(project) and not delivery_is_pending(project):
                return done.summary
    with running_a_flow(project, "run"):
        from weekcast.flows import weekly

        return weekly(str(project.root), week or "latest", force, accept).summary
