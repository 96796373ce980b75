"""The project's source, read at most once however many weeks a command runs."""

from datetime import date

from weekcast.core.errors import SourceError
from weekcast.core.progress import say
from weekcast.core.project import Project
from weekcast.expectations.feed.inspection import latest_runnable_week
from weekcast.flows import stages
from weekcast.flows.runtime.stage import by_bucket
from weekcast.sources.canonical.coverage import unfinished_week
from weekcast.sources.canonical.store import EventStore


class SourceReader:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.store: EventStore | None = None
        """The events, once they have been read."""
        self._failure: SourceError | None = None

    def events(self) -> EventStore:
        """If the source cannot be read, every call raises the same SourceError."""
        if self._failure:
            raise self._failure
        try:
            self.store = self.store or stages.read_source(self._project)
        except SourceError as error:
            self._failure = error
            raise
        return self.store

    def latest_week(self, *, quietly: bool = False) -> date:
        """What `--as-of latest` means. An unreadable source gives this week, and then blocks it."""
        try:
            week = latest_runnable_week(self._project, self.events(), by_bucket(self._project))
        except SourceError:
            return self._project.calendar.this_week()
        if not quietly and (skipped := unfinished_week(self._project, self.events(), week)):
            say(skipped)
        return week
