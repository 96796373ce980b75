"""Week arithmetic. A week is named by its Monday, 00:00 in the project's time zone."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from weekcast.core.errors import UsageError

DAY = timedelta(days=1)
WEEK = timedelta(days=7)


def monday_of(day: date) -> date:
    return day - timedelta(days=day.weekday())


def local_now(timezone: str) -> datetime:
    """The wall clock in `timezone`, without an offset, as canonical events carry it."""
    return datetime.now(ZoneInfo(timezone)).replace(tzinfo=None)


def week_at(instant: datetime, timezone: str) -> date:
    return monday_of(instant.astimezone(ZoneInfo(timezone)).date())


def this_week(timezone: str) -> date:
    return week_at(datetime.now(UTC), timezone)


def parse_monday(value: str | date, timezone: str) -> date:
    """A Monday that has come, or an error that names the nearest one."""
    try:
        day = date.fromisoformat(str(value))
    except ValueError:
        raise UsageError(f"{value!r} is not a date. Give a Monday as YYYY-MM-DD.") from None
    if day.weekday():
        raise UsageError(
            f"{day} is a {day:%A}, and a week is named by its Monday. Use {monday_of(day)}."
        )
    if day > (current := this_week(timezone)):
        raise UsageError(f"{day} lies in the future. The newest Monday in {timezone} is {current}.")
    return day


def mondays(first: date, last: date) -> list[date]:
    """Both ends included."""
    return [first + WEEK * n for n in range((last - first).days // 7 + 1)]


def weeks_spanned(horizon_days: int) -> int:
    """How many Mondays must pass before a week's label window has."""
    return -(-horizon_days // 7)


def weeks_between_blocks(horizon_days: int) -> int:
    """Those before validation and before test whose label windows would reach into them."""
    return 2 * (weeks_spanned(horizon_days) - 1)
