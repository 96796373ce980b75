"""What every section of the settings shares."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from weekcast.core.errors import UsageError
from weekcast.core.secrets import URL_PASSWORD, expand


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


def from_percent(value: object) -> object:
    if isinstance(value, str) and value.strip().endswith("%"):
        return float(value.strip()[:-1]) / 100
    return value


def _without_password(location: str) -> str:
    if URL_PASSWORD.search(location):
        raise ValueError(
            "holds a password. Put it in an environment variable and write user:${VARIABLE}@host."
        )
    return location


Share = Annotated[float, BeforeValidator(from_percent), Field(ge=0, le=1)]
"""`10%` or `0.1`."""

Location = Annotated[str, AfterValidator(_without_password)]
"""A path or URL. Credentials stand in it as ${VARIABLE}."""


def reveal(location: Location) -> str:
    """The location with its credentials, to connect with and never to print or store."""
    try:
        return expand(location)
    except KeyError as unset:
        raise UsageError(
            f"{location} needs the environment variable {unset.args[0]}, which is not set."
        ) from None
