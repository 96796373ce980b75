"""The week's report: one HTML file, made from run.json alone."""

from functools import partial

from weekcast.core.results.run import Run
from weekcast.core.results.track_record import prediction_grades, week_grades
from weekcast.reports import answers, forecast_words, prediction_words
from weekcast.reports.charts import run_charts as charts
from weekcast.reports.charts.history_charts import history_charts
from weekcast.reports.check_weight import weight_of
from weekcast.reports.pages.page import render_page
from weekcast.reports.pages.planner import planner_values
from weekcast.reports.track_record import accuracy_in_words

TREND_WEEKS = 52


def render_report(run: Run, earlier: list[Run]) -> str:
    """`earlier` is the published weeks before it, oldest first."""
    runs = [*earlier, run]
    recent = runs[-TREND_WEEKS:]
    grades = week_grades(recent)
    last_grade = grades[max(grades)] if grades else None
    published = run.state == "published"
    forecast = run.forecast if published else None
    cards = []
    if published:
        for audience in run.audiences[:1]:
            cards += [answers.how_many(run, audience), answers.how_many_will_buy(run, audience)]
        cards += [
            answers.how_much_better(run, earlier),
            answers.did_it_hold(run, last_grade),
        ]
    return render_page(
        "report.html.jinja",
        run=run,
        published=published,
        verdict=answers.can_i_use_it(run),
        cards=cards,
        answers=answers,
        words=forecast_words,
        prediction_words=prediction_words,
        prediction_grades={p.name: prediction_grades(runs, p.name) for p in run.predictions},
        weight_of=partial(weight_of, run=run),
        accuracy=accuracy_in_words(list(grades.values())),
        last_good=earlier[-1].as_of if earlier else None,
        planner=forecast and planner_values(run, forecast),
        last_grade=last_grade,
        grade_chart=last_grade and charts.graded_deciles(last_grade),
        trends=history_charts(recent, grades) if published and earlier else [],
        charts=charts.evaluation_charts(run),
        evidence=charts.evidence_charts(run),
    )
