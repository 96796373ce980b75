"""`weekcast backtest`: the pipeline for past weeks, on a record that is thrown away."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from weekcast.audiences.measurement.grading import grade_weeks
from weekcast.core.cache import in_use
from weekcast.core.errors import TooLittleHistoryError, UsageError, describe_failure
from weekcast.core.progress import say
from weekcast.core.project import Project
from weekcast.core.record import SCORES_FILE, Record
from weekcast.core.results.backtest import Backtest, ReplayedWeek
from weekcast.core.results.checks import blocking
from weekcast.core.settings import load_settings
from weekcast.core.telemetry import without_telemetry
from weekcast.core.weeks import weeks_between
from weekcast.features.feature import Snapshots
from weekcast.flows.pipeline import RunRequest, check_data, finish_week
from weekcast.flows.runtime.mlflow_history import open_tracker
from weekcast.flows.runtime.stage import announcing_stages
from weekcast.flows.source_reader import SourceReader
from weekcast.models.evaluation.realised import RankedWeek, paired_differences, ranked_week

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class _Replay:
    weeks: list[ReplayedWeek]
    rankings: dict[date, RankedWeek]
    """Of the weeks that were graded."""


def backtest(
    project: str | Path,
    first: date | str,
    last: date | str,
    against: str | Path | None = None,
    accept: Sequence[str] = (),
) -> "pd.DataFrame":
    """Replay past weeks and grade them, with a row for each. Nothing is published.

    Args:
        project: The project's folder.
        first: The first week.
        last: The last week, included.
        against: Another settings file to replay too. The paired differences and their intervals
            are then in the frame's `attrs["differences"]`.
        accept: Names of checks that shall not block these weeks.
    """
    import pandas as pd

    result = run_backtest(Project.open(project), first, last, against, accept)
    frame = pd.DataFrame(result.rows())
    frame.attrs["differences"] = result.model_dump(include={"differences"})["differences"]
    return frame


def run_backtest(
    project: Project,
    first: date | str,
    last: date | str,
    against: str | Path | None,
    accept: Sequence[str],
) -> Backtest:
    weeks = weeks_between(*(project.calendar.parse_week(week) for week in (first, last)))
    if not weeks:
        raise UsageError(f"The first week, {first}, is after the last, {last}. Swap them.")
    other = _with_other_settings(project, Path(against)) if against else None
    with without_telemetry(), in_use(project.cache):
        own = _replay(project, weeks, accept)
        result = Backtest(weeks=own.weeks)
        if other and against:
            say(f"Replay with {against}")
            theirs = _replay(other, weeks, accept)
            both = [week for week in own.rankings if week in theirs.rankings]
            pairs = [(own.rankings[week], theirs.rankings[week]) for week in both]
            result = Backtest(
                weeks=own.weeks,
                against=Path(against).name,
                other_weeks=theirs.weeks,
                differences=paired_differences(pairs) if pairs else {},
            )
    _log(project, result)
    return result


def _with_other_settings(project: Project, file: Path) -> Project:
    """The folder stays the project's, so its cache is shared and its erasures hold."""
    if not file.is_file():
        raise UsageError(f"There is no settings file {file}. Copy weekcast.yaml, and change it.")
    own, other = project.settings, load_settings(file)
    if (own.target, own.calendar) != (other.target, other.calendar):
        raise UsageError(
            f"{file} has another `target`, `week_starts` or `timezone`, so it predicts other "
            "outcomes and its figures would not compare. Backtest it as a project of its own."
        )
    return replace(project, settings=other)


def _replay(project: Project, weeks: list[date], accept: Sequence[str]) -> _Replay:
    """Only the main ranking is graded, so no further prediction or list is made."""
    unused = {"predictions": (), "audiences": (), "suppression": (), "consent": ()}
    project = replace(project, settings=project.settings.model_copy(update=unused))
    source, parent = SourceReader(project), project.cache / "backtests"
    store = source.events()
    parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=parent) as scratch,
        (record := Record(Path(scratch))).locked(),
    ):
        replayed, snapshots = [], {}
        for number, week in enumerate(weeks, 1):
            request = RunRequest(week, accept, answered_in=Record.of(project))
            with announcing_stages(False):
                one, snapshots[week] = _one_week(project, record, source, request)
            replayed.append(one)
            say(f"Week {number} of {len(weeks)}, {week}: {one.cause or 'replayed'}")

        grades, known_on = grade_weeks(project, record, store), source.latest_week(quietly=True)
        rankings: dict[date, RankedWeek] = {}
        for place, one in enumerate(replayed):
            if (grade := grades.get(one.week)) and (rows := snapshots[one.week]) and one.rule_name:
                scores = record.week_folder(one.week) / SCORES_FILE
                ranked = ranked_week(project, store, rows, scores, one.rule_name, known_on)
                model, rule = ranked.realised(ranked.probability), ranked.realised(ranked.by_rule)
                replayed[place] = one.model_copy(
                    update={"grade": grade, "model": model, "rule": rule}
                )
                rankings |= {one.week: ranked} if model else {}
    return _Replay(replayed, rankings)


def _one_week(
    project: Project, record: Record, source: SourceReader, request: RunRequest
) -> tuple[ReplayedWeek, Snapshots | None]:
    week, started_at = request.as_of, datetime.now(UTC)
    try:
        data = check_data(project, record, source, request)
        run = finish_week(project, record, source, request, data, started_at, None)
    except TooLittleHistoryError as shortfall:
        return ReplayedWeek(week=week, state="too little history", cause=str(shortfall)), None
    replayed = ReplayedWeek(
        week=week,
        state=run.state,
        cause=next((check.message for check in blocking(run.checks)), None),
        run=run,
        rule_name=run.evaluation.baseline.name if run.evaluation else None,
    )
    return replayed, data.training.snapshots if data.training else None


def _log(project: Project, result: Backtest) -> None:
    """The figures are the result, so they do not wait for MLflow."""
    try:
        with open_tracker(project) as tracker:
            from weekcast.models.tracking.backtests import log_backtest

            log_backtest(tracker, result)
    except Exception as error:
        say(f"Warning: the backtest was not logged to MLflow. {describe_failure(error)}")
