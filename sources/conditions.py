"""A user's SQL condition over a source's columns, meaning the same in every file format."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import duckdb

from weekcast.core.database import literal
from weekcast.core.errors import SourceError
from weekcast.sources.ids import trimmed
from weekcast.sources.tables import Table

Node = dict[str, Any]
SLOT = re.compile(r'"?weekcast_slot_(\d+)"?')
ARITHMETIC = ("*", "/", "%", "abs", "round")
"""Not + and -, which also work on times."""
CLAUSES = ("where_clause", "modifiers", "group_expressions", "having", "qualify", "sample")


def condition_sql(table: Table, condition: str, key: str, known: Mapping[str, str]) -> str:
    """SQL that is true or false for each row. `key` names the setting, for messages.

    A text column counts as a number where the condition compares it with one. `known` gives other
    readings by a column's SQL, such as the time column as a time.
    """
    db, slots = table.db, list[str]()
    [(text,)] = db.execute(
        f"select json_serialize_sql({literal('select ' + condition)})"
    ).fetchall()
    tree = json.loads(text)
    for reference, is_number in list(_columns_in(_expression(tree, condition, key), False)):
        name = ".".join(reference["column_names"])
        if name.lower() in ("current_date", "current_timestamp"):
            raise _wrong(key, condition, "it would choose other rows each day")
        column = table.column(name)
        as_stored = trimmed(column) if table.kind(name) == "VARCHAR" else column
        reference["column_names"] = [f"weekcast_slot_{len(slots)}"]
        slots.append(table.unchecked_number(name) if is_number else known.get(column, as_stored))
    [(text,)] = db.execute(f"select json_deserialize_sql({literal(json.dumps(tree))})").fetchall()
    filled = SLOT.sub(lambda slot: f"({slots[int(slot[1])]})", text.removeprefix("SELECT "))
    sql = f"(({filled}) is true)"
    try:
        db.execute(f"select count(*) from (from {table.located} limit 2048) where {sql}").fetchall()
    except duckdb.Error as error:
        raise _wrong(key, condition, str(error).partition("\n")[0]) from None
    return sql


def _expression(tree: Node, condition: str, key: str) -> Node:
    if tree["error"]:
        raise _wrong(key, condition, tree["error_message"].partition("\n")[0])
    node, *others = (statement["node"] for statement in tree["statements"])
    is_bare = len(node.get("select_list", ())) == 1 and node["from_table"]["type"] == "EMPTY"
    if others or not is_bare or any(node.get(clause) for clause in CLAUSES):
        raise _wrong(key, condition, "it is not a single condition")
    expression: Node = node["select_list"][0]
    if expression.get("alias") or any(n["class"] == "SUBQUERY" for n in _descendants(expression)):
        raise _wrong(key, condition, "it is not a plain condition on one row")
    return expression


def _columns_in(node: Node, is_number: bool) -> Iterator[tuple[Node, bool]]:
    if node["class"] == "COLUMN_REF":
        yield node, is_number
        return
    children = list(_children(node))
    is_comparison = node["type"].startswith("COMPARE") or node["type"] == "OPERATOR_COALESCE"
    has_numbers = is_comparison and (is_number or any(map(_is_numeric, children)))
    for child in children:
        yield from _columns_in(child, has_numbers or _is_numeric(node))


def _is_numeric(node: Node) -> bool:
    if node["class"] == "CONSTANT":
        return node["literal"]["kind"] in ("INTEGER", "NUMERIC")
    return node.get("function_name") in ARITHMETIC


def _children(node: Any) -> Iterator[Node]:
    """The expressions directly inside a node of DuckDB's syntax tree."""
    for inner in node.values() if isinstance(node, dict) else node:
        if isinstance(inner, dict) and "class" in inner:
            yield inner
        elif isinstance(inner, dict | list):
            yield from _children(inner)


def _descendants(node: Node) -> Iterator[Node]:
    yield node
    for child in _children(node):
        yield from _descendants(child)


def _wrong(key: str, condition: str, cause: str) -> SourceError:
    return SourceError(
        f"`{key}` is {condition!r}, which cannot be used: {cause.rstrip('.')}. Write an SQL "
        """condition such as "Order Type" <> 'test', with text in single quotes."""
    )
