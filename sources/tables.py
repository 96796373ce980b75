"""The one reader: any source as a relation, with its columns as ids, times and numbers."""

import difflib
from dataclasses import dataclass

from weekcast.core.database import Connection, identifier, literal, parquet
from weekcast.core.errors import SourceError, UnknownColumnError
from weekcast.core.project import Project
from weekcast.core.settings.sources import Source
from weekcast.sources.ids import normalised_id


@dataclass(frozen=True)
class Table:
    db: Connection
    sql: str
    """A relation to put after FROM, on the connection that read it."""
    columns: dict[str, str]
    """Each column's DuckDB type. A text format gives VARCHAR throughout."""

    def column(self, name: str) -> str:
        """SQL for a column as it is stored."""
        if name not in self.columns:
            nearest = difflib.get_close_matches(name, self.columns, n=1, cutoff=0)[0]
            raise UnknownColumnError(f"There is no column {name!r}. Did you mean {nearest}?", name)
        return identifier(name)

    def id(self, name: str) -> str:
        """SQL for a column as normalised ids; null for a blank or a placeholder."""
        return normalised_id(self.column(name))

    def time(self, name: str, time_format: str | None = None) -> str:
        """SQL for a column as the project's wall clock; null for a blank or a stray bad value."""
        if time_format:
            return f"try_strptime({self.column(name)}::varchar, {literal(time_format)})"
        return f"try_cast({self.column(name)} as timestamp)"

    def number(self, name: str) -> str:
        """SQL for a column as DOUBLE; null for a blank or a stray bad value."""
        return f"try_cast({self.column(name)} as double)"

    def holds_numbers(self, name: str) -> bool:
        """Whether `number` can read the column, as against text such as a country."""
        query = f"select count({self.number(name)}) = count({self.column(name)}) from {self.sql}"
        return bool(self.db.execute(query).fetchall()[0][0])


def read_table(db: Connection, project: Project, source: Source) -> Table:
    path = project.root / source.source
    if not path.is_file():
        raise SourceError(f"There is no file {path}. Correct `source`.")
    text = f"read_csv({literal(path)}, all_varchar = true, header = true)"
    sql = parquet(path) if path.suffix == ".parquet" else text
    return Table(db, sql, {row[0]: row[1] for row in db.execute(f"describe from {sql}").fetchall()})
