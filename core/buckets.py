"""Work on buckets of customers, which needs no more than one bucket in memory."""

from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar

Bucket = TypeVar("Bucket")
Outcome = TypeVar("Outcome")


class ByBucket(Protocol):
    """Runs a named step on each bucket, here or on a cluster, and keeps the order."""

    def __call__(
        self, name: str, step: Callable[[Bucket], Outcome], buckets: Iterable[Bucket]
    ) -> list[Outcome]: ...


def in_turn(
    name: str, step: Callable[[Bucket], Outcome], buckets: Iterable[Bucket]
) -> list[Outcome]:
    return [step(bucket) for bucket in buckets]
