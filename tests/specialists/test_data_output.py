"""The files and the charts that are made of a result."""

import csv
import datetime
import zipfile

import pytest
from python_calamine import CalamineWorkbook

from subagents.specialists._data import DataError, _xlsx

from .test_data import SALES, Files

TEXTS = ["=1+1", "@a", "+a", "-a", "\ta", "\ra", "-5", "+1.5", "'a", "a=b"]
SELECT_TEXTS = 'SELECT unnest([{}]) AS "=h", -1 AS n'.format(
    ", ".join("'" + text.replace("'", "''") + "'" for text in TEXTS)
)


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path).add("sales.csv", SALES)


def test_a_formula_in_a_csv_file_is_escaped_and_reads_back(files):
    result = files.query(SELECT_TEXTS)
    with files.target.open(newline="", encoding="utf-8") as file:
        written = list(csv.reader(file))
    escaped = [f"'{text}" for text in TEXTS[:6]] + TEXTS[6:]
    assert written == [["'=h", "n"], *([text, "-1"] for text in escaped)]
    assert "before 7 cells" in result.notes[0]
    again = files.add("again.csv", files.target.read_bytes()).query("FROM again")
    assert again.columns[0] == ("=h", "VARCHAR")
    assert again.first_rows == result.first_rows == [[text, -1] for text in TEXTS]


def test_a_workbook_has_real_values_and_no_formula_or_link(files):
    markup = "<r><t>a</t></r></is></c><c><f>1</f></c><c><is><r></r>"
    result = files.export(
        f"""SELECT '=1+1' AS "=h", '{{=A1}}', 'http://127.0.0.1/', '{markup}', '007', 1.50, true,
            DATE '2024-01-31', TIMESTAMP '2024-01-31 10:30', NULL, 1234567890123456789,
            DATE '1850-01-01'""",
        "out.xlsx",
    )
    path = files.folder / "out.xlsx"
    with CalamineWorkbook.from_path(path) as workbook:
        header, row = workbook.get_sheet_by_index(0).to_python()
    assert header[0] == "=h"
    assert row == [
        *("=1+1", "{=A1}", "http://127.0.0.1/", markup, "007", 1.5, True),
        *(datetime.date(2024, 1, 31), datetime.datetime(2024, 1, 31, 10, 30), ""),
        *("1234567890123456789", "1850-01-01"),
    ]
    assert "Written as text: 2 values" in result.notes[0]
    with zipfile.ZipFile(path) as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml").decode()
        assert b"<b/>" in archive.read("xl/styles.xml")
        assert b">2000-01-01T00:00:00Z<" in archive.read("docProps/core.xml")
    assert "<f>" not in sheet
    assert "hyperlink" not in sheet
    assert 'state="frozen"' in sheet


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_an_export_has_the_same_bytes_each_time_and_reads_back(files, suffix):
    sql = "SELECT region, sum(amount) AS total, sum(1) AS n FROM sales GROUP BY 1 ORDER BY 1"
    assert files.export(sql, f"a.{suffix}") == files.export(sql, f"b.{suffix}")
    data = (files.folder / f"a.{suffix}").read_bytes()
    assert data == (files.folder / f"b.{suffix}").read_bytes()
    assert files.add(f"a.{suffix}", data).rows("FROM a") == [["North", 0.3, 2], ["South", 5, 1]]


@pytest.mark.parametrize(
    ("sql", "name", "message"),
    [
        ("SELECT repeat('x', 32768)", "a.xlsx", "at most 32,767 characters"),
        ("FROM range(11)", "a.xlsx", "at most 10 rows"),
        ("SELECT 1", "a.pdf", "must end with"),
    ],
)
def test_an_export_that_cannot_be_made(files, monkeypatch, sql, name, message):
    monkeypatch.setattr(_xlsx, "MAX_ROWS", 10)
    with pytest.raises(DataError, match=message):
        files.export(sql, name)
    assert not (files.folder / name).exists()


def test_a_bar_chart_keeps_the_order_and_uses_names_only_as_titles(files):
    sql = 'SELECT region AS "a.b[0]", sum(amount) AS """x\\" FROM sales GROUP BY 1 ORDER BY 2 DESC'
    spec = files.chart(sql, "bar", "a.b[0]", '"x\\', title="Sales")
    assert spec["data"] == {"values": [{"x": "South", "y": 5}, {"x": "North", "y": 0.3}]}
    x = {"field": "x", "type": "nominal", "title": "a.b[0]"}
    y = {"field": "y", "type": "quantitative", "title": '"x\N{SET MINUS}'}
    assert spec["encoding"] == {"x": x | {"sort": None}, "y": y, "tooltip": [x, y]}
    assert (spec["width"], spec["title"], spec["mark"]["type"]) == ("container", "Sales", "bar")


def test_dates_are_drawn_as_local_times(files):
    spec = files.chart("SELECT DATE '2024-01-01' d, 1 n, 2024 c", "line", "d", "n", "c")
    assert spec["data"]["values"] == [{"x": "2024-01-01T00:00:00", "y": 1, "color": "2024"}]
    types = [spec["encoding"][channel]["type"] for channel in ("x", "y", "color")]
    assert types == ["temporal", "quantitative", "nominal"]


def test_a_pie(files):
    encoding = files.chart("FROM sales", "pie", "region", "amount")["encoding"]
    assert (encoding["color"]["title"], encoding["theta"]["title"]) == ("region", "amount")


@pytest.mark.parametrize(
    ("sql", "kind", "message"),
    [
        ("SELECT 1 a, 2 b", "radar", "must be one of bar, line"),
        ("SELECT 1 a, 2 c", "bar", 'no column "b". It has "a", "c"'),
        ("SELECT 'x' a, 'y' b", "line", "must be a column of numbers"),
        ("SELECT range a, 1 b FROM range(5001)", "scatter", "at most 5,000 rows"),
        ("SELECT 1 a, 2 b WHERE false", "area", "no rows"),
        ("SELECT 'x' a, -2 b", "pie", "negative"),
        ("SELECT 1 a, 1 / 0 b", "line", "inf cannot be drawn"),
    ],
)
def test_a_chart_that_cannot_be_drawn(files, sql, kind, message):
    with pytest.raises(DataError, match=message):
        files.chart(sql, kind, "a", "b")
