"""How the job's steps run: directly, or as Prefect tasks (see `tasks`)."""

from collections.abc import Callable, Iterable
from typing import ParamSpec, TypeVar

from weekcast.core.buckets import Bucket, Locally, Outcome
from weekcast.core.progress import say
from weekcast.core.project import Project

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


class Steps:
    """Runs steps directly, for commands that publish nothing."""

    def __init__(self, project: Project) -> None:
        self.locally = Locally(project)
        self.is_quiet = False

    def announce(self, name: str) -> None:
        if not self.is_quiet:
            say(name[0].upper() + name[1:])

    def run(
        self,
        name: str,
        work: Callable[Arguments, Returned],
        /,
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Returned:
        self.announce(name)
        return work(*arguments, **options)

    def by_bucket(
        self, name: str, step: Callable[[Bucket], Outcome], buckets: Iterable[Bucket]
    ) -> list[Outcome]:
        self.announce(name)
        return self.locally(name, step, buckets)
