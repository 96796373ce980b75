"""The user's conditions, and the tables of customers that they read."""

import re
from collections.abc import Iterable

import duckdb

from weekcast.core.database import Connection, identifier
from weekcast.core.errors import SourceError, UsageError
from weekcast.core.project import Project
from weekcast.core.settings.audiences import Audience, CustomerList, CustomerTable
from weekcast.sources.tables import Table, read_table


def mentioned(columns: Iterable[str], conditions: Iterable[str | None]) -> list[str]:
    """The columns whose names appear in the conditions. One too many does no harm."""
    text = " ".join(filter(None, conditions)).replace('""', '"')
    return [c for c in columns if re.search(rf"(?<!\w){re.escape(c)}(?!\w)", text, re.IGNORECASE)]


def matching(db: Connection, rows: str, key: str, where: str, *, place: str) -> str:
    """SQL for the `key` of the rows that meet a user's condition. Null does not meet it."""
    name = f"matching_{db.execute('from duckdb_tables() select count(*)').fetchall()[0][0]}"
    try:
        # Parsing it alone first keeps it one expression.
        condition = duckdb.SQLExpression(where)
        db.sql(f"from {rows}").filter(condition).select(key).to_table(name)
    except (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException) as error:
        cause = " ".join(str(error).split("\nLINE")[0].split())
        raise UsageError(f"`where: {where}` of {place} is wrong. {cause}") from None
    except (duckdb.DataError, duckdb.InvalidInputException):
        # DuckDB's own message quotes the value, which may be a customer's.
        raise UsageError(
            f"`where: {where}` of {place} is not one condition that fits its columns' values. "
            "Put text in single quotes, and convert with try_cast."
        ) from None
    return name


def listed(db: Connection, project: Project, source: CustomerList) -> str:
    """SQL for the ids on a suppression or consent list."""
    table = read_table(db, project, source)
    ids = f"{table.id(source.customer)} as weekcast_id"
    if source.where:
        columns = ", ".join([ids, *_typed(table, mentioned(table.columns, [source.where]))])
        rows = f"(select {columns} from {table.sql})"
        found = matching(db, rows, "weekcast_id", source.where, place=source.source)
    else:
        found = f"(select {ids} from {table.sql})"
    return f"(select weekcast_id as customer_id from {found} where weekcast_id is not null)"


def attributes(
    db: Connection, project: Project, source: CustomerTable, audiences: Iterable[Audience]
) -> str | None:
    """SQL for the attributes that these audiences filter on, one row for each customer."""
    conditions = [audience.where for audience in audiences if audience.where]
    if not conditions:
        return None
    table = read_table(db, project, source)
    ids = f"{table.id(source.customer)} as customer_id"
    names = [n for n in mentioned(table.columns, conditions) if n.lower() != "customer_id"]
    columns = ", ".join([ids, *_typed(table, names)])
    db.execute(f"create or replace table attributes as select distinct {columns} from {table.sql}")
    [(surplus,)] = db.execute(
        "select count(customer_id) - count(distinct customer_id) from attributes"
    ).fetchall()
    if surplus:
        raise SourceError(
            f"{source.source} gives a customer differing values of {', '.join(names)} in "
            f"{surplus:,} rows. `attributes` needs one row for each customer."
        )
    return "attributes"


def _typed(table: Table, names: list[str]) -> list[str]:
    """Text that is all numbers compares as numbers, unless leading zeros show it is a code."""
    typed = []
    for name in names:
        value = table.column(name)
        if table.columns[name] == "VARCHAR":
            value = f"nullif(trim({value}), '')"
            [(is_text,)] = table.db.execute(
                f"select bool_or(regexp_matches({value}, '^0[0-9]')) is not false from {table.sql}"
            ).fetchall()
            if not is_text and table.holds_numbers(name):
                value = table.number(name)
        typed.append(f"{value} as {identifier(name)}")
    return typed
