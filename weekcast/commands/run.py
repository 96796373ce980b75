"""Score a week and publish its audiences."""

import argparse
import sys
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from weekcast.options import add_accept, add_as_of, add_force, add_json, chosen_week
from weekcast.output import show

if TYPE_CHECKING:
    from weekcast.core.project import Project
    from weekcast.flows.outcome import Outcome

EXAMPLE = "weekcast run --as-of latest"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_as_of(parser)
    add_force(parser)
    add_accept(parser)
    add_json(parser, week=None, checks=[])


def main(arguments: argparse.Namespace) -> None:
    from weekcast.core.errors import BlockedError
    from weekcast.core.project import Project
    from weekcast.core.record import Record

    try:
        outcome = run(arguments.project, arguments.as_of, arguments.force, arguments.accept)
    except BlockedError as error:
        if arguments.json and error.week:
            record = Record.of(Project.open(arguments.project))
            show(_as_json(record.blocked_folder(error.week), is_new=True))
        raise
    if arguments.json and outcome.folder:
        show(_as_json(outcome.folder, is_new=outcome.state != "already published"))
    else:
        show(outcome.summary)


def _as_json(folder: Path, *, is_new: bool) -> str:
    from weekcast.core.record import read_run
    from weekcast.reports.terminal.checks_json import checks_json

    stored = read_run(folder)
    return checks_json(stored.as_of, stored.state, stored.checks, is_new=is_new, folder=folder)


def run(folder: Path, as_of: str | None, force: bool, accept: list[str]) -> "Outcome":
    from weekcast.console import running_a_flow
    from weekcast.core.mlflow_state import is_mirrored
    from weekcast.core.project import Project
    from weekcast.core.record import Record
    from weekcast.core.record.sends import delivery_is_pending
    from weekcast.flows.outcome import already_published
    from weekcast.flows.runtime.unannounced import is_unannounced

    project = Project.open(folder)
    record = Record.of(project)
    week, skipped = chosen_week(as_of, project.calendar), None
    if week is None:
        week, skipped = _latest_if_cached(project, record.latest)
    if skipped:
        print(skipped, file=sys.stderr)
    if week and not force:
        with record.locked():
            done = already_published(record, week)
            is_owed = delivery_is_pending(project, record) or is_unannounced(project, week)
            if done and is_mirrored(project, record) and not is_owed:
                return done
    with running_a_flow(project, "run"):
        from weekcast.flows import weekly

        return weekly(str(project.root), week or "latest", force, accept)


def _latest_if_cached(project: "Project", last_run: Path) -> tuple[date | None, str | None]:
    """A file older than the last run is in the cache, so `latest` is known without a flow.

    Returns that week, and words for a newer one that it skips.
    """
    from weekcast.core.cache import in_use
    from weekcast.core.errors import WeekcastError

    source = project.root / project.settings.events.source
    try:
        if not source.is_file() or source.stat().st_mtime > last_run.stat().st_mtime:
            return None, None
        from weekcast.expectations.feed.inspection import latest_runnable_week
        from weekcast.sources.canonical.coverage import unfinished_week
        from weekcast.sources.canonical.read import read_events

        with in_use(project.cache):
            week = latest_runnable_week(project, store := read_events(project))
            return week, unfinished_week(project, store, week)
    except (OSError, WeekcastError):
        # The flow meets the same fault, and records it.
        return None, None
