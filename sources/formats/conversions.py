"""The events' files in Parquet. In a folder of exports, each is converted once and then kept.

A conversion, like a download, holds the file's rows as they were written, so one that has a row of
a forgotten person is never kept.
"""

import shutil
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from pathlib import Path

from pydantic import TypeAdapter

from weekcast.core.buckets import ByBucket, in_batches
from weekcast.core.cache import cached, digest, find
from weekcast.core.database import Connection, connect
from weekcast.core.project import Project
from weekcast.core.settings.sources import Source
from weekcast.sources.fetching.changed_days import keep_copy
from weekcast.sources.fetching.fetch import Fetched
from weekcast.sources.fetching.files import File, holds_only_rows
from weekcast.sources.fetching.remote import keep_download
from weekcast.sources.formats.parts import Part
from weekcast.sources.formats.union import convert, queried

BATCH_BYTES, BATCH_FILES = 32_000_000, 16
"""Small files are converted in one task, up to either of these."""
FORMAT_KEYS = {"format", "table", "encoding", "delimiter", "columns"}
"""The settings that a conversion depends on."""
ABOUT = "parts.json"
About = TypeAdapter(list[tuple[str, tuple[tuple[int, str], ...], str | None, str | None, bool]])
"""Each part's name, broken rows, decimal mark and sheet, and whether it may lack a header."""


def event_parts(
    db: Connection, project: Project, fetched: Fetched, by_bucket: ByBucket
) -> list[Part]:
    """As `union.read_parts`, with each part's `content`."""
    source, scratch = project.settings.events, fetched.scratch
    keys = _keys(project, fetched)
    kept = [find(_parent(project), key) for key in keys]
    new = [file for file, entry in zip(fetched.files, kept, strict=True) if entry is None]
    sizes = [max(file.path.stat().st_size, BATCH_BYTES // BATCH_FILES) for file in new]
    batches = in_batches(new, sizes, BATCH_BYTES)
    converted = chain.from_iterable(
        by_bucket("Convert files", _convert, project, source, scratch, over=batches)
    )
    parts = [
        replace(part, content=(key, place))
        for file, key, entry in zip(fetched.files, keys, kept, strict=True)
        for place, part in enumerate(
            _open(project, file, scratch, entry) if entry else next(converted)
        )
    ]
    if (result := queried(db, fetched, source, parts)) is parts:
        return parts
    return [replace(part, content=(digest(keys, source.query), 0)) for part in result]


def keep_copies(
    project: Project, fetched: Fetched, parts: Sequence[Part], *, never: Collection[Part]
) -> list[Path]:
    """Put the files' downloads and conversions in the cache, unless a part is among `never`."""
    if fetched.files[0].days and not never:
        return [keep_copy(project, fetched.files[0])]
    if len(fetched.files) == 1 or project.settings.events.query:
        return []
    given, forgotten = {file.path for file in fetched.files}, {part.content[0] for part in never}
    barred = forgotten | {part.content[0] for part in parts if part.path in given}
    # Forgotten people are looked for in whole rows, and nowhere else in a file.
    with_broken_rows = {part.content[0] for part in parts if part.broken_rows}
    downloads = [
        keep_download(project, file)
        for file, key in zip(fetched.files, _keys(project, fetched), strict=True)
        if file.version and holds_only_rows(file) and key not in forgotten | with_broken_rows
    ]
    return downloads + [
        cached(_parent(project), key, partial(_store, list(own)))
        for key, own in groupby(parts, lambda part: part.content[0])
        if key not in barred
    ]


def _keys(project: Project, fetched: Fetched) -> list[str]:
    """What each file's conversion is made from."""
    read_as = project.settings.events.model_dump(include=FORMAT_KEYS)
    return [
        digest(file.name, content, read_as)
        for file, content in zip(fetched.files, fetched.contents, strict=True)
    ]


def _parent(project: Project) -> Path:
    return project.cache / "conversions"


def _convert(
    project: Project, source: Source, scratch: Path, files: Sequence[File]
) -> list[list[Part]]:
    with connect(project) as db:
        return [convert(db, file, source, scratch) for file in files]


def _store(parts: Sequence[Part], folder: Path) -> None:
    for place, part in enumerate(parts):
        shutil.copyfile(part.path, folder / f"{place}.parquet")
    about = [(p.name, p.broken_rows, p.decimal, p.sheet, p.may_lack_header) for p in parts]
    (folder / ABOUT).write_bytes(About.dump_json(about))


def _open(project: Project, file: File, scratch: Path, entry: Path) -> list[Part]:
    about = About.validate_json((entry / ABOUT).read_bytes())
    return [
        Part(
            name,
            entry / f"{place}.parquet",
            broken,
            partial(_row_numbers, project, file, scratch, place),
            decimal,
            sheet,
            may_lack_header,
        )
        for place, (name, broken, decimal, sheet, may_lack_header) in enumerate(about)
    ]


def _row_numbers(
    project: Project, file: File, scratch: Path, place: int, positions: Sequence[int]
) -> list[int]:
    """They need the file's text, which is not kept."""
    [parts] = _convert(project, project.settings.events, scratch, [file])
    return parts[place].row_numbers(positions)
