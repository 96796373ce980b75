"""The few lines that end a run."""

from pathlib import Path

from weekcast.core.record import REPORT_FILE
from weekcast.core.results.audiences import WeekGrade
from weekcast.core.results.checks import Check, blocking
from weekcast.core.results.forecasts import Range
from weekcast.core.results.models import Forecast
from weekcast.core.results.run import Run
from weekcast.core.settings.audiences import file_stem
from weekcast.reports import answers, prediction_words
from weekcast.reports.check_weight import weight_of
from weekcast.reports.forecast_words import basis_in_words
from weekcast.reports.formats import count, money, span

MOST_CHECKS = 3


def summary(run: Run, folder: Path) -> str:
    """Plain text without customer ids. `folder` is where the run's report is."""
    body = _blocked(run) if run.state == "blocked" else _published(run, folder)
    return "\n".join([*body, f"Report: {folder / REPORT_FILE}"])


def description(run: Run, folder: Path, grade: WeekGrade | None, is_replaced: bool) -> str:
    """The summary as the history shows it later, with the week's own outcome once it is known."""
    if run.state == "blocked":
        # Its folder goes when the week is published.
        return "\n".join([*_blocked(run), f"The artifact {REPORT_FILE} has the evidence."])
    lines = ["Replaced with --force: these lists are no longer the week's."] * is_replaced
    if grade:
        outcome = answers.outcome_in_words(grade, run.currency, run.subject.past)
        lines.append(f"How it turned out. {outcome}")
    return "\n".join([*lines, summary(run.model_copy(update={"grades": None}), folder)])


def _blocked(run: Run) -> list[str]:
    causes = _some(run, "", blocking(run.checks)) or ([f"  {run.gate.reason}"] if run.gate else [])
    return [f"Blocked: nothing was published for the week of {run.as_of}.", *causes]


def _published(run: Run, folder: Path) -> list[str]:
    lines = [f"Published the week of {run.as_of}."]
    for audience in run.audiences:
        held_out = f" ({audience.held_out:,} more held out)" if audience.held_out else ""
        buyers = answers.how_many_will_buy(run, audience)
        lines.append(f"  {audience.name}: {count(audience.size)} customers{held_out}.")
        if audience.size:
            lines.append(f"    About {buyers.figure} {buyers.detail}")
        own, profit = (
            answers.own_prediction_in_words(run, audience),
            answers.profit_in_words(audience, run.currency),
        )
        lines += [f"    {sentence}" for sentence in (own, profit) if sentence]
        lines += [f"    {note}" for note in audience.notes]
    lines += [f"  {name}: withheld. {cause}" for name, cause in run.withheld_audiences.items()]
    if run.forecast:
        lines += _forecast(run.forecast, run.currency)
    if run.evaluation:
        better = answers.how_much_better(run)
        lines.append(f"  The model found {better.figure.lower()} {better.detail}")
    if run.model and run.gate and run.gate.decision != "new model":
        lines.append(f"  Model version {run.model.version} scored it ({run.gate.decision}).")
    for result in (result for result in run.predictions if not result.withheld):
        lines.append(f"  {result.name}: {prediction_words.forecast_in_words(result, run.currency)}")
        if result.model and result.gate and result.gate.decision != "new model":
            lines.append(
                f"    Its version {result.model.version} scored it ({result.gate.decision})."
            )
        graded = (
            prediction_words.grade_in_words(result, g, run.currency) for g in result.grades[-1:]
        )
        lines += [
            f"    {note}" for note in (prediction_words.untested_in_words(result), *graded) if note
        ]
    if run.grades and run.grades.weeks:
        held = answers.did_it_hold(run, run.grades.weeks[-1])
        lines.append(f"  {held.question} {held.figure}. {held.detail}")
    if run.grades and run.grades.uplift:
        lines.append(f"  {run.grades.uplift.in_words()}")
        lines += [f"    {name}: {u.in_words()}" for name, u in run.grades.separate_uplifts.items()]
    usable = answers.can_i_use_it(run)
    lines.append(f"  {usable.question} {usable.figure}. {usable.detail}")
    for status, label in (("accepted", "Accepted: "), ("warn", "Warning: ")):
        lines += _some(run, label, [c for c in answers.notable_checks(run) if c.status == status])
    lists = (folder / "audiences" / f"{file_stem(a.name)}.csv" for a in run.audiences)
    return [*lines, *(f"List:   {path}" for path in lists)]


def _forecast(forecast: Forecast, currency: str | None) -> list[str]:
    def likely(ends: Range | None) -> str:
        return f" (80% range {span(ends)})" if ends else ""

    line = f"  Everyone scored: {count(forecast.expected_buyers)} buyers"
    line += likely(forecast.buyers_range)
    if forecast.expected_value is not None:
        line += f", spending {money(forecast.expected_value, currency)}"
        line += likely(forecast.value_range)
    notes = basis_in_words(forecast.basis) if forecast.basis else []
    return [f"{line}.", *(f"    {note}" for note in notes)]


def _some(run: Run, label: str, checks: list[Check]) -> list[str]:
    lines = []
    for check in checks[:MOST_CHECKS]:
        weight = "" if check.status == "block" else f" {weight_of(check, run).in_words()}"
        lines.append(f"  {label}{check.message}{weight}")
    if len(checks) > MOST_CHECKS:
        lines.append(f"  The report has {len(checks) - MOST_CHECKS} more.")
    return lines
