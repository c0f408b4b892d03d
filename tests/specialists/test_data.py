"""The data engine's tables, cache and description. `Files` serves the other test_data modules."""

import hashlib
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import xlsxwriter

from subagents.specialists import _data
from subagents.specialists._data import DataError, Source, _import, is_data
from subagents.tools import isolated

from ..support.apps import ROOT

SALES = "region,amount\nNorth,0.10\nSouth,5.00\nNorth,0.20\n"


class Files:
    """A conversation's uploads, stored under names that tell nothing."""

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.cache = folder / "cache"
        self.target = folder / "result.csv"
        self.sources = []

    def add(self, name, content):
        data = content.encode() if isinstance(content, str) else content
        path = self.folder / f"upload{len(self.sources)}"
        path.write_bytes(data)
        self.sources.append(Source(name, path, hashlib.sha256(data).hexdigest()))
        return self

    def add_workbook(self, name, sheets, change=None):
        path = self.folder / "made.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as workbook:
            for title, rows in sheets.items():
                sheet = workbook.add_worksheet(title)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
            if change:
                change(sheet)
        return self.add(name, path.read_bytes())

    def describe(self):
        return _data.describe(self.sources, self.cache)

    def query(self, sql):
        return _data.query(self.sources, self.cache, sql, self.target)

    def rows(self, sql):
        return self.query(sql).first_rows

    def export(self, sql, name):
        return _data.export(self.sources, self.cache, sql, self.folder / name)

    def chart(self, sql, kind, x, y, color=None, title=None):
        return _data.chart(self.sources, self.cache, sql, kind, x, y, color, title)

    def refusal(self, sql):
        with pytest.raises(DataError) as raised:
            self.query(sql)
        assert str(self.folder) not in str(raised.value)
        return str(raised.value)


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


def test_data_files_are_known_by_extension():
    names = ["a.csv", "A.TSV", "a.xlsx", "a.xlsm", "a.xls", "a.ods", "a.parquet", "a.txt", "csv"]
    assert [is_data(name) for name in names] == [True] * 7 + [False] * 2


def test_a_description(files):
    assert files.add("Sales.csv", "Report\n\n" + SALES).describe() == (
        "Table sales (from Sales.csv): 3 rows, 2 columns\n"
        'Columns: "region" VARCHAR, "amount" DECIMAL(38,2)\n'
        'First rows:\n["North", "0.10"]\n["South", "5.00"]\n["North", "0.20"]\n'
        'Note: Skipped 1 row above the table: "Report".'
    )


def test_a_description_is_bounded(files):
    header = ",".join(f"{'long name ' * 15}{number}" for number in range(12))
    for number in range(40):
        files.add(f"t{number}.csv", header + "\n" + ",".join(["text " * 500] * 12))
    text = files.describe()
    assert len(text) < 16_000
    assert "more columns" in text
    assert text.endswith(" t39.")


def test_tables_have_plain_distinct_names(files):
    for name in ("Q1 Résumé (2).csv", "2024.csv", "order.csv", "a.csv", "A.tsv", "売上.csv"):
        files.add(name, SALES)
    files.add_workbook("book.xlsx", {"North": [["a"], [1]], "Empty": [], "SE": [["a"], [2]]})
    files.add_workbook("one.xlsx", {"Sheet1": [["a"], [3]], "Sheet2": []})
    names = ["a", "a_2", "book_north", "book_se", "one", "q1_resume_2", "t_2024", "t_order", "売上"]
    assert files.rows("SHOW TABLES") == [[name] for name in names]
    assert files.rows("SELECT count(*) FROM 売上, t_order, book_se") == [[9]]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("bad.xlsx", b"PK\x03\x04 cut short", "damaged"),
        ("bad.xls", b"a,b\n1,2\n", "not a workbook"),
        ("bad.parquet", b"PAR1 cut short", "not a Parquet file"),
        ("bad.csv", b"", "empty"),
        ("bad.csv", b"\n,,\n", "no cell with a value"),
        ("bad.csv", bytes(range(256)) * 9, "not text"),
        ("bad.csv", b'a,b\n1,2\n3,"x\n4,y\n', "Row 3 has a stray or unclosed quote"),
        ("bad.csv", b"<html><table></table></html>", "web page"),
        ("bad.csv", b"a," * 1001 + b"a", "over 1,000 columns"),
        ("bad.pdf", b"%PDF", "must end with"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_spoils_no_other(files, name, content, cause):
    files.add(name, content).add("sales.csv", SALES)
    result = files.query("SELECT count(*) FROM sales")
    assert result.first_rows == [[3]]
    for text in (result.notes[0], files.describe(), files.refusal("FROM bad")):
        assert f"{name} could not be read." in text
        assert cause in text


def test_a_sheet_with_a_far_stray_cell_is_refused_before_it_is_loaded(files):
    files.add_workbook("t.xlsx", {"S": [["a"], [1]]}, lambda sheet: sheet.write("XFD1048576", 1))
    assert "spans 1,048,576 rows and 16,384 columns" in files.describe()


def test_a_file_is_imported_once_even_by_calls_at_once(files):
    files.add("sales.csv", SALES)
    with ThreadPoolExecutor(4) as threads:
        texts = set(threads.map(lambda _: files.describe(), range(4)))
    files.sources[0].path.unlink()
    assert texts == {files.describe()}
    assert [path.read_text() for path in files.cache.glob("*.attempts")] == ["1"]


def test_a_file_whose_import_keeps_being_cut_short_is_given_up(files, monkeypatch):
    def end_the_call(*_):
        raise SystemExit

    files.add("good.csv", SALES).describe()
    files.add("fatal.csv", "a\n1\n")
    monkeypatch.setattr(_import, "write_body", end_the_call)
    for _ in range(2):
        with pytest.raises(SystemExit):
            files.describe()
    result = files.query("SELECT count(*) FROM good")
    assert result.first_rows == [[3]]
    assert "fatal.csv could not be read. Reading it was cut short 2 times" in result.notes[0]


def test_the_folders_name_does_not_matter(tmp_path):
    files = Files(tmp_path / "it's a=b [1] é").add("sales.csv", SALES)
    assert files.rows("FROM sales LIMIT 1") == [["North", 0.1]]


async def test_calls_work_in_isolated_processes(files):
    files.add("sales.csv", SALES)
    query = isolated(_data.query)
    sql = "SELECT sum(amount) AS total FROM sales WHERE region = 'North'"
    result = await query(files.sources, files.cache, sql, files.target)
    assert result == pickle.loads(pickle.dumps(result))
    assert result == ([("total", "DECIMAL(38,2)")], 1, [[0.3]], [])
    with pytest.raises(DataError, match="no table named nothing"):
        await query(files.sources, files.cache, "FROM nothing", files.target)


def test_the_package_is_light_and_names_the_missing_extra(tmp_path):
    script = f"""
import pathlib, sys
sys.modules["duckdb"] = None
from subagents.specialists import _data
print([name for name in ("chatlas", "pandas", "numpy", "polars", "pyarrow") if name in sys.modules])
try:
    _data.describe([], pathlib.Path({str(tmp_path)!r}))
except _data.DataError as error:
    print(error)
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert output == '[]\nData files need duckdb. Install it with: pip install ".[data]"\n'
