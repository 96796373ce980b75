"""What the checks may assume, and the user's own."""

from weekcast.core.settings.base import Section


class Checks(Section):
    pass
