"""`weekcast.yaml`, read and validated."""

import difflib
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from weekcast.core.errors import UsageError
from weekcast.core.settings.root import FORMAT_VERSION, Settings

__all__ = ["FILE_NAME", "Settings", "load_settings", "parse_settings"]

FILE_NAME = "weekcast.yaml"


def load_settings(path: Path) -> Settings:
    try:
        written = yaml.safe_load(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise UsageError(
            f"There is no {FILE_NAME} in {path.parent}. "
            "Run `weekcast init SOURCE` there, or name the project with --project."
        ) from None
    except (yaml.YAMLError, ValueError) as error:
        raise UsageError(f"{path} is not valid YAML: {error}") from None
    return parse_settings(written or {})


def parse_settings(written: Any) -> Settings:
    stored = written.get("format_version") if isinstance(written, dict) else None
    if isinstance(stored, int) and stored > FORMAT_VERSION:
        raise UsageError(
            f"{FILE_NAME} has format version {stored}, and this weekcast reads up to "
            f"{FORMAT_VERSION}. Upgrade weekcast."
        )
    try:
        return Settings.model_validate(written)
    except ValidationError as error:
        problems = "\n".join(f"  {_describe(problem)}" for problem in error.errors())
        raise UsageError(f"The settings in {FILE_NAME} are wrong:\n{problems}") from None


def _describe(problem: ErrorDetails) -> str:
    place = ".".join(map(str, problem["loc"])) or "the file"
    if problem["type"] == "extra_forbidden":
        *parents, key = problem["loc"]
        nearest = difflib.get_close_matches(str(key), _keys_under(parents), n=1, cutoff=0)
        return f"{place} is not a setting." + "".join(f" Did you mean {n}?" for n in nearest)
    if problem["type"] == "missing":
        return f"{place} is required."
    if problem["type"] == "value_error":
        return f"{place}: {problem['msg'].removeprefix('Value error, ')}"
    return f"{place}: {problem['msg']}, not {problem['input']!r}."


def _keys_under(parents: list[int | str]) -> list[str]:
    section: type[BaseModel] = Settings
    for parent in parents:
        if field := section.model_fields.get(str(parent)):
            section = _section_in(field.annotation) or section
    return list(section.model_fields)


def _section_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)
