"""Work on buckets of customers, which never needs them all in memory."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from typing import Protocol, TypeVar

from weekcast.core.project import Project

Bucket = TypeVar("Bucket")
Outcome = TypeVar("Outcome")


class ByBucket(Protocol):
    """Runs a named step on each bucket, here or on a cluster, and keeps the order."""

    def __call__(
        self, name: str, step: Callable[[Bucket], Outcome], buckets: Iterable[Bucket]
    ) -> list[Outcome]: ...


@dataclass(frozen=True)
class Locally:
    """On this machine. A second bucket fills the cores that the first leaves idle."""

    project: Project

    def __call__(
        self, name: str, step: Callable[[Bucket], Outcome], buckets: Iterable[Bucket]
    ) -> list[Outcome]:
        resources, buckets = self.project.settings.resources, list(buckets)
        if resources.memory or resources.threads or len(buckets) == 1:
            return [step(bucket) for bucket in buckets]
        pool = ThreadPoolExecutor(2)
        try:
            futures = [pool.submit(copy_context().run, step, bucket) for bucket in buckets]
            return [future.result() for future in futures]
        finally:
            pool.shutdown(cancel_futures=True)
