"""Who goes on which list, and where the lists go."""

from weekcast.core.settings.base import Section, Share


class Audience(Section):
    name: str
    top: int | Share | None = None
    holdout: Share = 0.0


class Campaigns(Section):
    """The top-level keys about lists. `Settings` inherits them."""

    audiences: tuple[Audience, ...] = (Audience(name="likely_buyers", top=0.1, holdout=0.1),)
