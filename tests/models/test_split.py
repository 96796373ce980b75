from datetime import date

import pytest

from weekcast.core.errors import TooLittleHistoryError
from weekcast.core.weeks import mondays
from weekcast.models.split import split_weeks

AS_OF = date(2025, 3, 3)


def days(weeks):
    return [f"{week:%m-%d}" for week in weeks]


def test_eight_weeks_of_events_are_enough():
    split = split_weeks(dict.fromkeys(mondays(date(2025, 1, 13), date(2025, 2, 24)), 20), AS_OF, 7)
    assert days(split.train) == ["01-13", "01-20", "01-27", "02-03", "02-10"]
    assert (days(split.validation), days(split.test)) == (["02-17"], ["02-24"])


def test_no_label_window_reaches_into_the_next_block():
    split = split_weeks(dict.fromkeys(mondays(date(2025, 1, 13), date(2025, 2, 17)), 20), AS_OF, 14)
    assert days(split.train) == ["01-13", "01-20"]
    assert (days(split.validation), days(split.test)) == (["02-03"], ["02-17"])


def test_too_few_weeks_say_how_many_are_needed():
    with pytest.raises(TooLittleHistoryError, match=r"2 weeks .* 4 are needed.* 5 weeks of events"):
        split_weeks({date(2025, 2, 17): 99, date(2025, 2, 24): 99}, AS_OF, 7)


def test_too_few_buyers_say_where():
    with pytest.raises(TooLittleHistoryError, match=r"10 known customers bought in the train"):
        split_weeks(dict.fromkeys(mondays(date(2025, 1, 13), date(2025, 2, 24)), 2), AS_OF, 7)
