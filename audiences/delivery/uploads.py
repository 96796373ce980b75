"""An audience as a file for Google or Meta, filled from the customers whom they can match."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from weekcast.audiences.delivery.ad_platforms import PLATFORMS, country_code
from weekcast.audiences.selection.allocation import Allocation
from weekcast.audiences.selection.cut import Cut, Mask, Positions
from weekcast.core.errors import UsageError
from weekcast.core.settings.audiences import Audience, Contacts


@dataclass(frozen=True)
class Upload:
    cut: Cut
    header: str
    lines: list[str]
    """One for each member. No cell can hold a comma or a quote."""
    notes: list[str]
    warnings: list[str]


def fill_upload(allocation: Allocation, audience: Audience, source: Contacts, form: str) -> Upload:
    """Cut the audience from those who can be matched. Call `load_contacts` first."""
    if source.default_country and not country_code(source.default_country):
        raise UsageError(
            f"contacts.default_country: {source.default_country!r} is not a country. "
            "Use a code such as US."
        )
    platform, scored = PLATFORMS[form], allocation.scored
    lines: dict[int, str] = {}
    malformed: list[tuple[int, str]] = []

    def reachable(batch: Positions) -> Mask:
        scored.db.register("batch", pa.table({"scored_row": batch}))
        found = scored.db.sql("from contacts semi join batch using (scored_row)").to_arrow_table()
        for contact in found.to_pylist():
            row, cells = contact["scored_row"], platform.cells(contact, source.default_country)
            for key, cell in zip(platform.columns, cells, strict=True):
                if not cell and contact.get(key):
                    malformed.append((row, key))
            if platform.can_match(cells):
                lines[row] = ",".join(cells)
        return np.array([row in lines for row in batch.tolist()], dtype=bool)

    cut = allocation.cut(audience, reachable)
    members = cut.members.tolist()
    was_seen = scored.mask(np.append(cut.passed, cut.unreachable))
    blanks = Counter(key for row, key in set(malformed) if was_seen[row])
    notes, warnings = [], []
    if skipped := len(cut.unreachable):
        notes.append(
            f"{platform.title} cannot match {skipped:,} customers, so its file reaches further "
            "down the ranking."
        )
    if blanks:
        counts = ", ".join(f"{count:,} {key}" for key, count in sorted(blanks.items()))
        has_country = source.country or source.default_country
        hint = " Set contacts.default_country." * ("phone" in blanks and not has_country)
        warnings.append(f"Left blank for {platform.title}, as not valid: {counts}.{hint}")
    if len(members) < platform.smallest_list:
        warnings.append(
            f"{platform.title} needs at least {platform.smallest_list} customers, "
            f"and its file has {len(members)}."
        )
    header = ",".join(column.header for column in platform.columns.values())
    return Upload(cut, header, [lines[row] for row in members], notes, warnings)
