"""The base of all stored results."""

from pydantic import BaseModel, ConfigDict


class Result(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_inf_nan="null")
