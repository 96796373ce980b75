"""What a marketer asks of a run, answered once for the report and the terminal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from weekcast.core.results.audiences import AudienceSummary, BuyerCounts, WeekGrade
from weekcast.core.results.checks import Check
from weekcast.core.results.run import Run
from weekcast.reports.check_weight import weight_of
from weekcast.reports.formats import count, money, percent, plural, ratio, short_date, span

Tone = Literal["good", "warn", "bad", "plain"]
CLOSE_ENOUGH = 0.1
"""A forecast within this share of what happened has held, as has one within chance."""
STANDARD_ERRORS = 2
"""How far chance alone takes a count, in nineteen weeks of twenty."""


@dataclass(frozen=True)
class Answer:
    question: str
    figure: str
    detail: str
    tone: Tone = "plain"


def can_i_use_it(run: Run) -> Answer:
    question = "Can I use this list?"
    having = {s: sum(c.status == s for c in run.checks) for s in ("block", "accepted", "warn")}
    if run.state == "blocked":
        stopped = f"{plural(having['block'], 'check')} blocked this run. " * bool(having["block"])
        detail = f"{stopped}Weeks already published, and their models, are untouched."
        return Answer(question, "No: nothing was published", detail, "bad")
    passed = sum(check.status == "pass" for check in run.checks)
    detail = f"{passed:,} of {plural(len(run.checks), 'check')} passed."
    if having["accepted"]:
        detail += f" {plural(having['accepted'], 'failed check')} overridden with --accept."
    if having["warn"]:
        grave = sum(weight_of(c, run).matters for c in run.checks if c.status == "warn")
        verb = "matters" if grave == 1 else "matter"
        which = f"of which {grave} {verb}" if grave else "which need not hold the list up"
        if grave == having["warn"]:
            which = f"which {verb}"
        detail += f" {plural(having['warn'], 'warning')}, {which}."
    if not any(audience.size for audience in run.audiences) and run.settings.audiences:
        return Answer(question, "No: there is nobody on it", detail, "warn")
    if run.backfilled:
        return Answer(question, "No: it is for a past week", detail, "warn")
    if any(weight_of(check, run).matters for check in notable_checks(run)):
        return Answer(question, "Yes, but read this first", detail, "warn")
    return Answer(question, "Yes, it is ready to send", detail, "good")


def notable_checks(run: Run) -> list[Check]:
    """Those that were accepted and those that warn, with those that matter first."""
    notable = [check for check in run.checks if check.status in ("accepted", "warn")]
    return sorted(notable, key=lambda c: (c.status != "accepted", not weight_of(c, run).matters))


def how_many(run: Run, audience: AudienceSummary) -> Answer:
    scored = f", out of {count(run.forecast.customers)} scored" if run.forecast else ""
    detail = f"customers are in {audience.name}{scored}."
    if audience.held_out:
        detail += f" Another {count(audience.held_out)} are held out, to measure the campaign."
    return Answer("How many are on it?", count(audience.size), detail)


def how_many_will_buy(run: Run, audience: AudienceSummary) -> Answer:
    detail = f"should {run.subject.verb} {window(run)}"
    if audience.size and run.forecast:
        everyone = ratio(run.forecast.expected_buyers, run.forecast.customers)
        detail += (
            f": {percent(audience.expected_buyers / audience.size)} of the list, "
            f"against {percent(everyone)} of all customers"
        )
    likely = f" The 80% range is {span(audience.buyers_range)}." if audience.buyers_range else ""
    question = f"How many will {run.subject.verb}?"
    return Answer(question, count(audience.expected_buyers), f"{detail}.{likely}")


def how_much_better(run: Run, earlier: Sequence[Run] = ()) -> Answer:
    """Of the model in use where its test is on record, and otherwise of this week's candidate."""
    question = "Better than a simple rule?"
    evaluation, when = run.evaluation, "on the test weeks"
    if run.model and run.gate and run.gate.decision in ("champion kept", "pinned"):
        when = "on the test weeks, for a candidate that the model in use beat"
        for past in earlier:
            if past.as_of == run.model.trained_for and past.evaluation:
                evaluation = past.evaluation
                when = f"when this model was tested on {short_date(past.as_of)}"
    if evaluation is None:
        return Answer(question, "Not tested", "A pinned model scored this week.")
    model, rule = evaluation.test.lift_at_10, evaluation.baseline.lift_at_10
    detail = (
        f"buyers in the top 10% than the best simple rule ({evaluation.baseline.name}), {when}."
    )
    if math.isclose(model, rule, rel_tol=0.005):
        return Answer(question, "No more", detail)
    if model < rule:
        return Answer(question, f"{1 - model / rule:.0%} fewer", detail, "warn")
    return Answer(question, f"{model / rule - 1:.0%} more" if rule else "More", detail, "good")


def did_it_hold(run: Run, grade: WeekGrade | None) -> Answer:
    """Yes only if it held for each list, for everyone, and for their revenue."""
    question = "Did the last forecast hold?"
    if grade is None:
        return Answer(question, "Too early", "No earlier forecast has run its course yet.")
    tallies, currency, did = graded_groups(grade), run.currency, run.subject.past
    held = [has_held(tally) for tally in tallies.values()]
    # The first list and everyone are always named, and any other list only if it missed.
    named = [
        f"{name}: {_against(tally, did)}."
        for number, (name, tally) in enumerate(tallies.items())
        if number == 0 or tally is grade or not held[number]
    ]
    missed_revenue = [name for name, tally in tallies.items() if not has_revenue_held(tally)]
    for name in missed_revenue[:1]:
        spent, expected = tallies[name].actual_value, tallies[name].expected_value
        named.append(f"{name} spent {money(spent, currency)}, against {money(expected, currency)}.")
    detail = f"Week of {short_date(grade.week)}. {' '.join(named)}"
    if all(held) and not missed_revenue:
        return Answer(question, "Yes", detail, "good")
    # A drift may well be trade, which a forecast must answer for.
    at_fault = {day for c in run.checks if not c.name.startswith("drift.") for day in c.days}
    horizon = run.settings.target.horizon_days
    if faulty := sum(0 <= (day - grade.week).days < horizon for day in at_fault):
        detail += f" The feed is at fault on {faulty} of those {horizon} days."
        return Answer(question, "Cannot tell", detail)
    return Answer(question, "Partly" if any(held) else "No", detail, "warn")


def graded_groups(grade: WeekGrade) -> dict[str, BuyerCounts]:
    """Each list, as it was sent if it was, and then everyone."""
    lists = {name: tally for name, tally in grade.audiences.items() if name not in grade.sent}
    sent = {f"{name}, as sent": tally for name, tally in grade.sent.items()}
    return {**sent, **lists, "Everyone scored": grade}


def has_held(tally: BuyerCounts) -> bool:
    """Whether it came close. A wide range does not turn a large miss into a yes."""
    chance = STANDARD_ERRORS * math.sqrt(tally.expected_buyers)
    miss = abs(tally.actual_buyers - tally.expected_buyers)
    return miss <= max(chance, CLOSE_ENOUGH * tally.expected_buyers, 1)


def has_revenue_held(tally: BuyerCounts) -> bool:
    """A few large orders sway revenue, so being inside its range is enough."""
    if tally.expected_value is None or tally.actual_value is None:
        return True
    is_close = abs(tally.actual_value - tally.expected_value) <= CLOSE_ENOUGH * tally.expected_value
    return is_close or (
        tally.value_range is not None and tally.value_range.holds(tally.actual_value)
    )


def outcome_in_words(grade: WeekGrade, currency: str | None, did: str) -> str:
    sentences = []
    for name, tally in graded_groups(grade).items():
        spent = ""
        if tally.expected_value is not None:
            spent = (
                f", and spent {money(tally.actual_value, currency)} "
                f"against {money(tally.expected_value, currency)}"
            )
        sentences.append(f"{name}: {_against(tally, did)}{spent}.")
    return " ".join(sentences)


def _against(tally: BuyerCounts, did: str) -> str:
    return f"{count(tally.actual_buyers)} {did}, against {count(tally.expected_buyers)} expected"


def profit_in_words(audience: AudienceSummary, currency: str | None) -> str | None:
    if not (profit := audience.profit):
        return None
    source = "an assumed" if profit.uplift_is == "assumed" else "the measured"
    return (
        f"Expected profit {money(profit.expected_profit, currency)} over sending nothing, "
        f"at {source} uplift of {percent(profit.uplift)}."
    )


def own_prediction_in_words(run: Run, audience: AudienceSummary) -> str | None:
    """For an audience that is not cut from the main prediction."""
    own = next((p for p in run.predictions if p.name == audience.prediction), None)
    if own is None:
        return None
    totals, within = audience.totals, f"within {plural(own.horizon_days, 'day')}"
    if own.kind == "spend":
        return f"They should spend {money(totals.get('expected_value'), run.currency)} {within}."
    at_risk = own.value_at_risk and totals.get("value_at_risk")
    worth = f", which puts {money(at_risk, run.currency)} at risk" if at_risk else ""
    return f"{count(totals.get('probability'))} of them should {own.subject.verb} {within}{worth}."


def window(run: Run) -> str:
    days = run.settings.target.horizon_days
    return "in the week" if days == 7 else f"within {plural(days, 'day')}"
