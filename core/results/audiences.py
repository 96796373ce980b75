"""The week's lists, and how earlier weeks turned out."""

from datetime import date

from weekcast.core.results.base import Result


class AudienceSummary(Result):
    name: str
    size: int
    held_out: int
    expected_buyers: float


class WeekGrade(Result):
    week: date
    expected_buyers: float
    actual_buyers: int


class Grades(Result):
    weeks: list[WeekGrade] = []  # noqa: RUF012
