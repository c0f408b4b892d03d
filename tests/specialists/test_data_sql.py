"""What a query may do, and its limits."""

import socket

import duckdb
import pytest

from subagents.specialists._data import _database, _results

from .test_data import SALES, Files


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    files = Files(tmp_path_factory.mktemp("ours"))
    return files.add("sales.csv", SALES).add("staff.csv", "Staff list\nname,age\nAnn,30\nBo,40\n")


@pytest.mark.parametrize(
    ("sql", "first_row"),
    [
        ("SELECT sum(amount) FROM Sales; -- all", [5.3]),
        ("WITH s AS (FROM main.sales) SELECT count(*) FROM s, range(2)", [6]),
        ("WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT 2 FROM n) SELECT sum(i) FROM n", [3]),
        ("PIVOT sales ON region IN ('North', 'South') USING sum(amount)", [0.3, 5]),
        ("SELECT column_name, max FROM (SUMMARIZE sales)", ["region", "South"]),
        ("DESCRIBE staff", ["name", "VARCHAR", "YES", None, None, None]),
        (
            "SELECT 'it''s', [1], 'nan'::DOUBLE, 2::HUGEINT << 60",
            ["it's", "[1]", "nan", str(2**61)],
        ),
    ],
)
def test_queries_that_read(files, sql, first_row):
    assert files.rows(sql)[0] == first_row


def test_a_result_has_the_notes_of_the_tables_it_used(files):
    assert files.query("FROM sales").notes == []
    assert files.query("FROM staff").notes == [
        'staff: Skipped 1 row above the table: "Staff list".'
    ]


def test_an_unknown_name_is_answered_with_the_real_ones(files):
    assert 'sales("region", "amount")\nstaff("name", "age")' in files.refusal("FROM sale")
    assert 'sales("region", "amount")' in files.refusal("SELECT price FROM sales")
    assert "not valid SQL" in files.refusal("SELEC 1 FROM")
    assert "must list its values" in files.refusal("PIVOT sales ON region")


REACHING_OUT = [
    "FROM read_csv('{outside}')",
    "FROM read_text('{outside}')",
    "FROM glob('{folder}/*')",
    "FROM '{outside}'",
    "FROM read_parquet('{theirs}')",
    "FROM read_csv('{url}')",
    "FROM '{url}'",
    "COPY sales TO '{folder}/new.csv'",
    "ATTACH '{folder}/new.db'",
    "INSTALL httpfs FROM '{url}'",
    "SET enable_external_access = true",
]
REFUSED_BY_THE_GUARD = [
    "WITH c AS (COPY (SELECT 1) TO '{ours}') SELECT 1",
    "FROM query('FROM duckdb_settings()')",
    "FROM enable_logging()",
    "FROM duckdb_views",
    "FROM pg_catalog.pg_settings",
    "FROM (WITH duckdb_views AS (SELECT 1) SELECT 1), duckdb_views",
    "SELECT current_setting('temp_directory')",
    "SELECT 'temp_directory'.current_setting()",
    "SHOW temp_directory",
    "SELECT 1; SELECT 2",
    "DROP VIEW sales",
    "CREATE TABLE t AS SELECT 1",
    "PRAGMA version",
    "LOAD json",
    "EXPLAIN FROM sales",
    "",
]


@pytest.fixture
def places(files, tmp_path):
    """Things of this test's own that no query may reach. None of them may be touched."""
    other = Files(tmp_path / "other").add("secret.csv", "word\nswordfish\n")
    other.describe()
    files.describe()
    ours = next(files.cache.glob("*/*.parquet"))
    before = ours.read_bytes()
    outside = tmp_path / "outside.csv"
    outside.write_text("word\nswordfish\n")
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield {
            "folder": tmp_path,
            "outside": outside,
            "ours": ours,
            "theirs": next(other.cache.glob("*/*.parquet")),
            "url": f"http://127.0.0.1:{server.getsockname()[1]}/a.csv",
        }
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert list(tmp_path.glob("new*")) == []
    assert ours.read_bytes() == before


def test_a_query_reaches_nothing_but_its_tables(files, places):
    for sql in REACHING_OUT + REFUSED_BY_THE_GUARD:
        assert "swordfish" not in files.refusal(sql.format(**places))


def test_the_connection_is_locked_even_without_the_guard(places, tmp_path):
    with _database.connect(tmp_path / "scratch") as database:
        database.execute("CREATE TABLE sales AS SELECT 1")
        for sql in REACHING_OUT:
            with pytest.raises(duckdb.Error, match=r"Permission|locked"):
                database.execute(sql.format(**places))


def test_the_first_rows_are_bounded_and_the_file_is_whole(files):
    result = files.query("FROM range(1000)")
    assert (result.rows, len(result.first_rows)) == (1000, 50)
    result = files.query("SELECT repeat('x', 5000) AS a FROM range(100)")
    assert (result.rows, len(result.first_rows)) == (100, 39)
    assert "cut short" in result.notes[0]
    assert files.target.read_text().split() == ["a", *["x" * 5000] * 100]


SORT = "SELECT md5(range::VARCHAR) AS a FROM range(5_000_000) ORDER BY a"


@pytest.mark.parametrize(
    ("module", "limits", "sql", "message"),
    [
        (_results, {"MAX_ROWS": 10}, "FROM range(1e12::BIGINT)", "over 10 rows"),
        (_results, {"MAX_RESULT_MB": 1}, "SELECT repeat('é', 999) FROM range(600)", "over 1 MB"),
        (_database, {"MAX_MEMORY_MB": 20}, "SELECT list(range) FROM range(1e8::INT)", "of memory"),
        (_database, {"MAX_MEMORY_MB": 30, "MAX_TEMP_MB": 1}, SORT, "1 MB of temporary disk"),
        (_database, {"MAX_SECONDS": 0.1}, "SELECT sum(range) FROM range(1e15::BIGINT)", "stopped"),
    ],
)
def test_a_limit_refuses_and_leaves_nothing(files, monkeypatch, module, limits, sql, message):
    files.query("SELECT 1 AS earlier")
    for name, value in limits.items():
        monkeypatch.setattr(module, name, value)
    assert message in files.refusal(sql)
    assert files.target.read_text() == "earlier\n1\n"
    assert list(files.cache.glob("scratch-*")) == []
