"""Where tables come from, and what the event columns mean."""

from pydantic import Field

from weekcast.core.settings.base import Location, Section


class Source(Section):
    """Any table: events, a feature table, contacts or a suppression list."""

    source: Location


class Events(Source):
    customer: str
    time: str
    event: str | None = None
    amount: str | None = None
    price: str | None = None
    quantity: str | None = None
    item: str | None = None
    order: str | None = None
    session: str | None = None
    id: str | None = None
    arrived_at: str | None = None
    time_format: str | None = None
    where: str | None = None


class Target(Section):
    event: str = "purchase"
    horizon_days: int = Field(default=7, ge=1, le=91)
    where: str | None = None
