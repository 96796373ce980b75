"""Which customers are scored, and on which features."""

from pydantic import Field

from weekcast.core.settings.base import Section


class Eligible(Section):
    active_days: int | None = Field(default=None, ge=1)


class Features(Section):
    exclude: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
