"""One customer erased from everything that the project stores."""

import csv
import os
import shutil
from collections.abc import Callable
from datetime import UTC, date, datetime
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

from weekcast.audiences.files import UPLOADS, as_cell, line_digest
from weekcast.core import stored
from weekcast.core.database import Connection, connect, literal, parquet
from weekcast.core.errors import UsageError, WeekcastError
from weekcast.core.forgotten import Forgotten, forgotten_file, id_hash, read_forgotten
from weekcast.core.project import Project
from weekcast.core.record import new_draft
from weekcast.core.sends import read_sends, sends_folder, unfinished_erasures
from weekcast.sources.ids import normalise


def forget(project: Project, written_id: str) -> list[str]:
    """Every step can be repeated, so an interrupted erasure is finished by running it again.

    Returns what was done, in lines without the id. Hold the project's lock.
    """
    customer = normalise(written_id)
    if customer is None:
        raise UsageError(f"{written_id!r} is not a customer id: it is read as a missing value.")
    marker = unfinished_erasures(project) / id_hash(customer)
    marker.parent.mkdir(parents=True, exist_ok=True)
    marker.touch()
    erased = {id_hash(customer): datetime.now(UTC)} | read_forgotten(project).erased_at
    stored.save(Forgotten(erased_at=erased), forgotten_file(project))

    files = _erase_from_files(project, customer)
    # Rejected rows are among the caches, as the source wrote them.
    if project.cache.exists():
        shutil.rmtree(project.cache)
    rows = _erase_from_databases(project, customer)
    marker.unlink()
    found = f"Erased from {files:,} files and {rows:,} database rows."
    return [
        found if files or rows else "This id is in no published week or send. Check its spelling.",
        "The caches are cleared, and the customer will be left out whenever the source is read.",
        "Your own source files, and copies already uploaded elsewhere, are yours to erase.",
    ]


def _erase_from_files(project: Project, customer: str) -> int:
    draft = new_draft(project, date.min) / "without"
    # Walking follows no links, so out/latest is met once, as the week that it names.
    paths = [Path(folder, name) for folder, _, names in os.walk(project.out) for name in names]
    changed = 0
    with connect(project) as db:
        uploaded = _uploaded_lines(db, project, customer)
        # CSV first: only the sends' Parquet files say which hashed line is this customer's.
        for path in (path for path in paths if path.suffix == ".csv"):
            if path.name.endswith(tuple(f".{form}.csv" for form in UPLOADS)):
                changed += _drop_lines(path, draft, lambda line: line_digest(line) in uploaded)
            else:
                changed += _drop_csv_rows(path, draft, as_cell(customer))
        for path in (path for path in paths if path.suffix == ".parquet"):
            changed += _drop_parquet_rows(db, path, draft, customer)
    shutil.rmtree(draft.parent)
    return changed


def _uploaded_lines(db: Connection, project: Project, customer: str) -> set[str]:
    if not (files := list(sends_folder(project).glob("*/*.parquet"))):
        return set()
    query = f"select line from {parquet(*files)} where customer_id = {literal(customer)}"
    return {line for (line,) in db.execute(query).fetchall() if line}


def _drop_lines(path: Path, draft: Path, is_theirs: Callable[[str], bool]) -> bool:
    lines = path.read_text(encoding="utf-8").splitlines()
    kept = [line for line in lines if not is_theirs(line)]
    if len(kept) == len(lines):
        return False
    draft.write_text("".join(f"{line}\n" for line in kept), encoding="utf-8")
    return _replace(path, draft)


def _drop_csv_rows(path: Path, draft: Path, cell: str) -> bool:
    if cell.replace('"', '""').encode() not in path.read_bytes():
        return False
    with path.open(newline="", encoding="utf-8", errors="surrogateescape") as file:
        header, *rows = csv.reader(file)
    kept = [row for row in rows if row[:1] != [cell]]
    if len(kept) == len(rows):
        return False
    with draft.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *kept])
    return _replace(path, draft)


def _drop_parquet_rows(db: Connection, path: Path, draft: Path, customer: str) -> bool:
    with pq.ParquetFile(path) as file:
        query = f"select 1 from {parquet(path)} where customer_id = {literal(customer)} limit 1"
        if "customer_id" not in file.schema_arrow.names or not db.execute(query).fetchall():
            return False
        table = file.read()
    pq.write_table(table.filter(pc.not_equal(table["customer_id"], customer)), draft)
    return _replace(path, draft)


def _replace(path: Path, draft: Path) -> bool:
    stored.flush(draft)
    draft.replace(path)
    return True


def _erase_from_databases(project: Project, customer: str) -> int:
    """Every table that a send went to, and the one in the settings."""
    named = [send.database for send in read_sends(project).values()]
    databases = dict.fromkeys(filter(None, [*named, project.settings.delivery.database]))
    rows, failures = 0, []
    for database in databases:
        from weekcast.audiences.warehouse import delete_customer

        try:
            rows += delete_customer(project, database, customer)
        except WeekcastError as error:
            failures.append(str(error))
    if failures:
        raise WeekcastError(
            "The customer is erased from the project's files, but may still be in a database.\n"
            + "\n".join([*failures, "Run `weekcast forget` again to finish."])
        )
    return rows
