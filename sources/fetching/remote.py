"""Downloading a source from object storage, through fsspec."""

import errno
import glob
import shutil
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path, PurePosixPath

from weekcast.core.cache import cached, digest, find
from weekcast.core.errors import (
    SourceError,
    TransientError,
    UsageError,
    WeekcastError,
    describe_failure,
    is_transient_status,
)
from weekcast.core.project import Project
from weekcast.core.secrets import redact
from weekcast.core.settings.base import reveal
from weekcast.sources.fetching.files import File, data_files, scratch_file

OBJECT = "object"
INSTALL = {"s3": "`pip install '.[s3]'` in weekcast's folder", "gs": "`pip install gcsfs`"}
REFUSED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.PROXY_AUTHENTICATION_REQUIRED)
GONE = (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
UNTRUSTED = ("certverification", "certificate")
AWAY = ("connect", "timeout", "payload", "incompleteread", "responsestreaming")
"""Each driver has its own classes of error. For a server that is away, their names have these."""


def download(project: Project, location: str, scratch: Path) -> list[File]:
    """An object, the data files under a prefix, or what a pattern matches."""
    url = reveal(location)
    try:
        return _download(project, url, location, scratch)
    except SourceError:
        raise
    except ImportError as error:
        install = INSTALL.get(location.split("://")[0])
        remedy = f"Run {install}." if install else str(error)
        raise UsageError(f"Reading {location} needs a driver that is missing. {remedy}") from None
    except Exception as error:
        raise _explain(error, location) from None


def keep_download(project: Project, file: File) -> Path:
    """Call only for a file with a `version`, and with no row of a forgotten person."""
    return cached(
        _parent(project), file.version, lambda folder: shutil.copyfile(file.path, folder / OBJECT)
    )


def _parent(project: Project) -> Path:
    return project.cache / "downloads"


def _explain(error: Exception, location: str) -> WeekcastError:
    """Drivers wrap what went wrong: for HTTP, fsspec calls every failure FileNotFoundError."""
    causes = list(_causes(error))
    # aiohttp gives a download that breaks off the status 400, which no server sent.
    answers = (cause for cause in causes if not _is_named(AWAY, cause))
    status = next(filter(None, map(_http_status, answers)), None)
    # An error's text can hold a signed URL, so the status is all that is told of an answer.
    cause = f"the server answered {status}" if status else redact(str(causes[-1])) or "no answer"
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return WeekcastError(describe_failure(error))
    if _is_named(UNTRUSTED, *causes):
        return SourceError(
            f"{location} has a certificate that is not trusted: {cause}. For a company's own "
            "authority, name its certificate in SSL_CERT_FILE, or for S3 in AWS_CA_BUNDLE."
        )
    if is_transient_status(status) if status else _is_named(AWAY, *causes):
        return TransientError(f"{location} cannot be reached: {cause}.")
    if status in REFUSED or isinstance(error, PermissionError):
        return SourceError(
            f"{location} may not be read: {cause}. Check the credentials in the environment."
        )
    if status in GONE or (status is None and isinstance(causes[-1], FileNotFoundError)):
        return SourceError(f"There is nothing at {location}. Correct the source's URL.")
    return SourceError(
        f"{location} cannot be read: {cause}. Check the URL, and the credentials in the "
        "environment."
    )


def _is_named(words: tuple[str, ...], *errors: BaseException) -> bool:
    classes = " ".join(kind.__name__ for error in errors for kind in type(error).__mro__).lower()
    return any(word in classes for word in words)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _http_status(error: BaseException) -> int | None:
    """As botocore, aiohttp and gcsfs each carry it."""
    answer = getattr(error, "response", None)
    if isinstance(answer, dict):
        status = answer.get("ResponseMetadata", {}).get("HTTPStatusCode")
    else:
        status = getattr(error, "status", None) or getattr(error, "code", None)
    return status if isinstance(status, int) and status >= HTTPStatus.BAD_REQUEST else None


def _download(project: Project, url: str, location: str, scratch: Path) -> list[File]:
    import fsspec

    # A listing kept from an earlier run in this process would hide new exports.
    # Unlike the other drivers, that for HTTP must be told to use the environment's proxy.
    options = {"client_kwargs": {"trust_env": True}} if url.startswith("http") else {}
    storage, path = fsspec.core.url_to_fs(url, skip_instance_cache=True, **options)
    is_pattern = glob.has_magic(path) and not url.startswith("http")
    if is_pattern or storage.info(path)["type"] == "directory":
        folder = path[: min(path.find(mark) % (len(path) + 1) for mark in "*?[")]
        folder = folder.rpartition("/")[0] if is_pattern else folder.rstrip("/")
        listing = (storage.glob if is_pattern else storage.find)(path, detail=True)
        found = {
            key.removeprefix(folder + "/"): key
            for key, about in listing.items()
            if about["type"] == "file"
        }
        keys = {name: found[name] for name in data_files(found, location, by_suffix=not is_pattern)}
    else:
        keys, listing = {PurePosixPath(path.partition("?")[0]).name: path}, {path: {}}
    files = []
    for name, key in keys.items():
        about = {field.lower(): value for field, value in listing[key].items()}
        version = digest(location, key, about["etag"], about["size"]) if about.get("etag") else ""
        kept = find(_parent(project), version) if version else None
        files.append(File(name, kept / OBJECT if kept else scratch_file(scratch), version=version))
        if not kept:
            storage.get_file(key, str(files[-1].path))
    return files
