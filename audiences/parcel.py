"""One send of one audience: its files, its rows for the database, and its record."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from weekcast.audiences.changes import changes_since
from weekcast.audiences.cut import Cut
from weekcast.audiences.files import PLAIN, UPLOADS, line_digest, write_csv
from weekcast.audiences.plan import Plan
from weekcast.audiences.wording import list_warnings
from weekcast.core import stored
from weekcast.core.project import Project
from weekcast.core.record import new_draft
from weekcast.core.sends import Send, exports_folder, sends_folder
from weekcast.core.settings.audiences import Audience, Form, file_stem


@dataclass
class Parcel:
    plan: Plan
    week: date
    audience: str
    forms: Sequence[Form]
    files: dict[str, pa.Table | list[str]] = field(default_factory=dict)
    """A table or lines of text, by the end of the file's name."""
    listing: pa.Table | None = None
    cuts: dict[str, Cut] = field(default_factory=dict)
    """The plain list, and one for each platform, which reaches further down the ranking."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def contacted(self) -> int:
        return len({row for cut in self.cuts.values() for row in cut.members.tolist()})

    @property
    def held_out(self) -> int:
        return (
            len({row for cut in self.cuts.values() for row in cut.passed.tolist()}) - self.contacted
        )


def pack(plan: Plan, audience: Audience, forms: Sequence[Form]) -> Parcel:
    parcel = Parcel(plan, plan.pool.week, audience.name, forms)
    if set(forms) - set(UPLOADS):
        _pack_plain(parcel, audience)
    if (contacts := plan.project.settings.contacts) and set(forms) & set(UPLOADS):
        # The phone and country libraries load only for those who upload.
        from weekcast.audiences.uploads import fill_upload, load_contacts

        load_contacts(plan.project, plan.pool, contacts)
        ranked, size = plan.ranked(audience), plan.size(audience)
        for form in (form for form in UPLOADS if form in forms):
            upload = fill_upload(plan.pool, contacts, form, ranked, size)
            parcel.cuts[form] = upload.cut
            parcel.files[f"{form}.csv"] = [upload.header, *upload.lines]
            parcel.notes += upload.notes
            parcel.warnings += upload.warnings
    return parcel


def send(project: Project, parcel: Parcel, now: datetime) -> list[str]:
    """Returns where it went. The record comes last, so an interrupted send is still owed."""
    stem, draft = file_stem(parcel.audience), new_draft(project, parcel.week)
    paths = {ending: draft / f"{stem}.{ending}" for ending in parcel.files}
    for ending, path in paths.items():
        _write(parcel, parcel.files[ending], path)
    pq.write_table(_customers(parcel, now.date()), draft / "customers")
    for path in draft.iterdir():
        stored.flush(path)

    places = []
    database = project.settings.delivery.database if "database" in parcel.forms else None
    if database:
        from weekcast.audiences.warehouse import replace_week

        replace_week(project, database, parcel.week, parcel.audience, parcel.listing)
        places.append(f"Table {database.table} in {database.url}")

    # Before the files, since `forget` finds a customer's row in an upload file through it.
    record = sends_folder(project) / str(parcel.week) / f"{now:%Y%m%dT%H%M%S}-{now:%f}-{stem}.json"
    _move(draft / "customers", record.with_suffix(".parquet"))
    for ending, path in paths.items():
        content = parcel.files[ending]
        final = _move(path, exports_folder(project) / str(parcel.week) / path.name)
        places.append(f"{final} ({len(content) - isinstance(content, list):,} rows)")
    sent = Send(
        week=parcel.week,
        audience=parcel.audience,
        sent_at=now,
        forms=list(parcel.forms),
        contacted=parcel.contacted,
        held_out=parcel.held_out,
        database=database,
    )
    stored.save(sent, record)
    return places


def _pack_plain(parcel: Parcel, audience: Audience) -> None:
    plan = parcel.plan
    cut = parcel.cuts[PLAIN] = plan.cut(audience)
    listing = parcel.listing = plan.pool.listing(cut.members)
    parcel.warnings += list_warnings(plan, audience, cut)
    parcel.files |= {form: listing for form in ("csv", "parquet") if form in parcel.forms}
    if "changes" in parcel.forms:
        changes = changes_since(plan.project, plan.pool.db, parcel.week, audience.name, listing)
        parcel.files |= {"joined.csv": changes.joined, "left.csv": changes.left}
        parcel.notes.append(f"Changes are against {changes.baseline}.")


def _customers(parcel: Parcel, sent_on: date) -> pa.Table:
    """As the week's members file, with sent_on, the cut, and a digest of each uploaded line."""
    parts = []
    for name, cut in parcel.cuts.items():
        size = len(cut.passed)
        digests = pa.nulls(size, pa.string())
        if name != PLAIN:
            lines = pa.array(map(line_digest, parcel.files[f"{name}.csv"][1:]), pa.string())
            digests = pc.replace_with_mask(digests, pa.array(~cut.held_out), lines)
        parts.append(
            parcel.plan.pool.passed(parcel.audience, cut)
            .append_column("sent_on", pa.repeat(sent_on, size))
            .append_column("cut", pa.repeat(name, size))
            .append_column("line", digests)
        )
    return pa.concat_tables(parts)


def _write(parcel: Parcel, content: pa.Table | list[str], path: Path) -> None:
    if isinstance(content, list):
        path.write_text("".join(f"{line}\n" for line in content), encoding="utf-8")
    elif path.suffix == ".parquet":
        pq.write_table(content, path)
    else:
        write_csv(parcel.plan.pool.db, content, path)


def _move(path: Path, final: Path) -> Path:
    final.parent.mkdir(parents=True, exist_ok=True)
    return path.replace(final)
