"""Lets through only one SELECT that reads the conversation's tables.

The connection is locked as well. But DuckDB lets a query write to the files that it may read,
and show its settings, which hold the server's paths.
"""

import json
from collections.abc import Iterator
from typing import Any

from ._database import Connection
from ._types import DataError
from ._wording import shortened

MAX_SQL_CHARS = 20_000
TABLE_FUNCTIONS = ("range", "generate_series", "unnest", "json_each", "json_tree")
QUERY_NODES = ("SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE")
SYSTEM_PREFIXES = ("duckdb_", "pg_", "pragma_", "sqlite_")
SYSTEM_FUNCTIONS = ("current_setting", "json_serialize_plan", "write_log", "get_block_size")
ONLY_SELECT = "Only a SELECT can be run: the tables are read-only, and no setting can be changed."


class UnknownTable(DataError):
    pass


def tables_read_by(database: Connection, sql: str, known: set[str]) -> set[str]:
    """Raises `DataError` if the query does anything but read `known` tables."""
    nodes = list(_nodes(_parsed(database, sql)))
    defined = {
        entry["key"].lower() for node in nodes for entry in node.get("cte_map", {}).get("map", [])
    }
    # Outside its WITH, such a name would mean the system's view.
    defined = {name for name in defined if not name.startswith(SYSTEM_PREFIXES)}
    used = set()
    for node in nodes:
        _check_node(node)
        if node.get("type") != "BASE_TABLE":
            continue
        parts = [node["catalog_name"], node["schema_name"], node["table_name"]]
        name = ".".join(filter(None, parts)).lower().removeprefix("main.")
        if name not in known | defined:
            raise UnknownTable(f"There is no table named {shortened(name)}.")
        used.add(name)
    return used & known


def _parsed(database: Connection, sql: str) -> Any:
    if len(sql) > MAX_SQL_CHARS:
        raise DataError(f"The query is over {MAX_SQL_CHARS:,} characters. Shorten it.")
    if "\0" in sql or sql != sql.encode(errors="replace").decode():
        raise DataError("The query holds a character that is not text. Remove it.")
    [(text,)] = database.execute("SELECT json_serialize_sql(?::VARCHAR)", [sql]).fetchall()
    try:
        tree = json.loads(text)
    except RecursionError:
        raise DataError("The query is nested too deeply. Simplify it.") from None
    if tree["error"] and tree["error_type"] == "parser":
        raise DataError(f"The query is not valid SQL: {shortened(tree['error_message'], 300)}")
    if tree["error"] and "pivot" in sql.lower():
        raise DataError(f"{ONLY_SELECT} A PIVOT must list its values: ON region IN ('N', 'S').")
    if tree["error"]:
        raise DataError(ONLY_SELECT)
    if len(tree["statements"]) != 1:
        raise DataError("Give exactly one SELECT statement.")
    return tree


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    waiting = [tree]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict):
            yield item
            waiting.extend(item.values())
        elif isinstance(item, list):
            waiting.extend(item)


def _check_node(node: dict[str, Any]) -> None:
    kind = str(node.get("type"))
    if kind.endswith("_NODE") and kind not in QUERY_NODES:  # WITH can hold a COPY or an INSERT.
        raise DataError(ONLY_SELECT)
    if kind == "SHOW_REF" and node["query"] is None and node["table_name"] != '"tables"':
        raise DataError("SHOW can only list the tables. DESCRIBE gives a table's columns.")
    if kind == "TABLE_FUNCTION":
        name = node["function"].get("function_name", "").lower()
        if name not in TABLE_FUNCTIONS:
            raise DataError(_refusal_of(name))
    function = node.get("function_name", "").lower()
    if function in SYSTEM_FUNCTIONS or function.startswith(SYSTEM_PREFIXES):
        raise DataError(_refusal_of(function))


def _refusal_of(function: str) -> str:
    return (
        f"{shortened(function)}() is not allowed. A query can read only the uploaded files, "
        "by the names of their tables."
    )
