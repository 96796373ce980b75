"""Progress lines. The command shows them; in a deployment they reach Prefect's log."""

import logging

PROGRESS = logging.getLogger("weekcast.progress")
PROGRESS.setLevel(logging.INFO)


def say(message: str) -> None:
    PROGRESS.info(message)
