"""Files as people save them read like clean ones, and a note tells of each change."""

import datetime

import pytest

from .test_data import Files

CLEAN = "city,units,amount\nKöln,12,1234.50\nSão Paulo,7,-0.25\n"
ROWS = [["Köln", 12, 1234.5], ["São Paulo", 7, -0.25]]


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


SAVED = {
    "bom": (CLEAN.encode("utf-8-sig"), None),
    "utf-16 with tabs": (CLEAN.replace(",", "\t").encode("utf-16"), None),
    "windows": (CLEAN.replace("\n", "\r\n").encode("cp1252") + b"\x1a", "not UTF-8"),
    "old mac": (CLEAN.replace("\n", "\r"), None),
    "sep line": ("sep=|\n" + CLEAN.replace(",", "|"), None),
    "german": (
        "city;units;amount\nKöln;12;1.234,50 €\nSão Paulo;7;-0,25 €\n",
        '"1.234,50 €" to 1234.50',
    ),
    "accounting": (
        'city,units,amount\nKöln,12,"$1,234.50"\nSão Paulo,7,($0.25)\n',
        '"$1,234.50" to 1234.50',
    ),
    "title": ("Sales, by city\nPeriod:,2024\n\n" + CLEAN, "Skipped 2 rows above the table"),
    "totals": (CLEAN + "Total,19,1234.25\n", 'row of totals: "Total | 19 | 1234.25"'),
    "footnotes": (CLEAN + "Total:,19,\n\nUnaudited\nSource: us\n", '"Unaudited | Source: us"'),
    "blank rows": (CLEAN.replace("\nS", "\n,,\n\nS"), "blank: 2 rows (first: row 3)"),
    "blank columns": ("".join(f",{line},\n" for line in CLEAN.splitlines()), "2 blank columns"),
    "repeated header": (CLEAN.replace("\nS", "\ncity,units,amount\nS"), "repeats of the header"),
    "units": (CLEAN.replace("\nK", "\n,pcs,EUR\nK"), "units: pcs | amount: EUR"),
    "spaces": (CLEAN.replace(",", " , "), "Spaces around values"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_saved_file_reads_like_the_clean_one(files, form):
    content, note = SAVED[form]
    result = files.add("t.csv", content).query("FROM t")
    assert result.columns == [("city", "VARCHAR"), ("units", "BIGINT"), ("amount", "DECIMAL(38,2)")]
    assert result.first_rows == ROWS
    assert note in "\n".join(result.notes) if note else result.notes == []


@pytest.mark.parametrize(
    ("cells", "sql_type", "values", "note"),
    [
        (["12.5%", "(3%)"], "DECIMAL(38,3)", [0.125, -0.03], '"12.5%" to 0.125'),
        (["1,234,567", "12-"], "BIGINT", [1234567, -12], "converted"),
        (["1 234,5", "−2"], "DECIMAL(38,1)", [1234.5, -2], "converted"),
        (["$1,200", "$35"], "BIGINT", [1200, 35], "converted"),
        (["1.5e-7", "2"], "DOUBLE", [1.5e-7, 2], None),
        (["1", "N/A", "-"], "BIGINT", [1, None, None], 'NULL for 2 markers like "N/A"'),
        (["NA", "ZA"], "VARCHAR", ["NA", "ZA"], None),
        (["90210", "01234"], "VARCHAR", ["90210", "01234"], 'codes such as "01234"'),
        (["+4930123456"], "VARCHAR", ["+4930123456"], "codes"),
        (["1" * 20, "2"], "VARCHAR", ["1" * 20, "2"], "codes"),
        (["$1", "€2"], "VARCHAR", ["$1", "€2"], "mixes $ and €"),
        (["1", "2", "about 3"], "VARCHAR", ["1", "2", "about 3"], '"about 3" in row 4'),
        (["TRUE", "false"], "BOOLEAN", [True, False], None),
        (["01/02/2024", "13/02/2024"], "DATE", ["2024-02-01", "2024-02-13"], "to 2024-02-01"),
        (["1/2/24", "2/13/24"], "DATE", ["2024-01-02", "2024-02-13"], "to 2024-01-02"),
        (["5 Mar 2024", "April 1, 2024"], "DATE", ["2024-03-05", "2024-04-01"], "converted"),
        (["1/13/2024 3:04 PM"], "TIMESTAMP", ["2024-01-13 15:04:00"], "converted"),
        (["2024-01-01", "2024-02-31"], "VARCHAR", ["2024-01-01", "2024-02-31"], "in row 3"),
        (
            ["2024-01-01T01:00:00+02:00"],
            "TIMESTAMP WITH TIME ZONE",
            ["2023-12-31 23:00:00+00"],
            "converted",
        ),
    ],
)
def test_a_column_gets_the_type_of_all_its_values(files, cells, sql_type, values, note):
    files.add("t.csv", "k;v\n" + "".join(f"x;{cell}\n" for cell in cells))
    result = files.query("SELECT v FROM t")
    assert result.columns == [("v", sql_type)]
    assert [value for [value] in result.first_rows] == values
    assert note in "\n".join(result.notes) if note else result.notes == []


@pytest.mark.parametrize(
    ("cell", "readings"),
    [
        ("1.234", [1.234, 1234]),
        ("1,234", [1234, 1.234]),
        ("01/02/2024", ["2024-02-01", "2024-01-02"]),
    ],
)
def test_an_ambiguous_column_stays_text_and_its_note_gives_working_sql(files, cell, readings):
    result = files.add("t.csv", f"k;v\nx;{cell}\n").query("SELECT v FROM t")
    assert result.first_rows == [[cell]]
    ways = result.notes[0].removesuffix(".").partition("Use, ")[2].split("; ")
    expressions = [way.partition(", ")[2] for way in ways]
    assert files.rows(f"SELECT {', '.join(expressions)} FROM t") == [readings]


def test_between_commas_a_point_is_a_decimal_point(files):
    result = files.add("t.csv", 'a,b\n3.600,"1,234"\n').query("FROM t")
    assert result.first_rows == [[3.6, "1,234"]]
    assert "decimal point" in result.notes[0]


def test_another_column_settles_an_ambiguous_one(files):
    result = files.add("t.csv", "a;b\n1.234;0,5\n").query("FROM t")
    assert result.first_rows == [[1234, 0.5]]
    assert "read with a decimal comma like the others" in result.notes[0]


def test_what_lies_deep_in_a_file_counts(files):
    text = "name,code,size\n" + "a,1,1\n" * 50_000 + "Müller,007,1.5\n"
    files.add("t.csv", text.encode("cp1252"))
    assert files.rows("FROM t OFFSET 50000") == [["Müller", "007", 1.5]]


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("a,A,,a_2\nx,1,2,3\n", ["a", "A_3", "column_3", "a_2"], [["x", 1, 2, 3]]),
        ("x,1\ny,2\n", ["column_1", "column_2"], [["x", 1], ["y", 2]]),
        (",a\n0,1.5\n1,2.5\n", ["column_1", "a"], [[0, 1.5], [1, 2.5]]),
        ("k,2023,2024\nx,1999,5\n", ["k", "2023", "2024"], [["x", 1999, 5]]),
        ("k,Q1,,Q2,\n,a,b,a,b\nx,1,2,5,4\n", ["k", "Q1 a", "Q1 b", "Q2 a", "Q2 b"], None),
        (",Q1,,Q2,\nk,a,b,a,b\nx,1,2,5,4\n", ["k", "Q1 a", "Q1 b", "Q2 a", "Q2 b"], None),
        ("a,b\nr1,x,5\nr2,y,6\nr3,z,7\n", ["column_1", "a", "b"], None),
        ("v\n1,5\n2,25\n", ["v"], [[1.5], [2.25]]),
        ("v\nAnn\nLee, Bo\nCy\n", ["v"], [["Ann"], ["Lee, Bo"], ["Cy"]]),
        ("a,b\n", ["a", "b"], []),
        ('a\tb\n"Big" Al\t1\n', ["a", "b"], [['"Big" Al', 1]]),
        # These last rows are data.
        ("k,v\nAnn,1\nBo,\n", ["k", "v"], [["Ann", 1], ["Bo", None]]),
        ("k,c,v\nBP,UK,1\nTotal,FR,2\n", ["k", "c", "v"], [["BP", "UK", 1], ["Total", "FR", 2]]),
        ("k,v\nUp,1\nTotal Recall,2\n", ["k", "v"], [["Up", 1], ["Total Recall", 2]]),
    ],
)
def test_the_header_and_the_end_are_found(files, text, names, rows):
    result = files.add("t.csv", text).query("FROM t")
    assert [name for name, _ in result.columns] == names
    assert rows is None or result.first_rows == rows


def test_doubtful_rows_are_kept_and_named(files):
    files.add("t.csv", "k,v\na,1\nSubtotal,1\nb\nc,2,x\n,3\n")
    result = files.query("SELECT count(*) FROM t")
    assert result.first_rows == [[5]]
    for note in ('1 row like "Subtotal"', "Too few cells", "Too many cells", "Kept row 6"):
        assert note in "\n".join(result.notes)


def test_a_report_in_a_workbook(files):
    day = datetime.date(2024, 1, 31)
    rows = [
        ["Sales report"],
        [],
        [None, "Region", "Day", "Sales", None, "Zip"],
        [None, None, None, "Weight", "Amount"],
        [None, "North", day, 1.234, 19.99 * 3, "01234"],
        [None, None, day, 2.345, "$1,000.10", "90210"],
        [None, "Total", None, 3.579, 1060.07],
    ]

    def merge(sheet):
        sheet.merge_range("B3:B4", "Region")
        sheet.merge_range("D3:E3", "Sales")
        sheet.merge_range("B5:B6", "North")

    result = files.add_workbook("t.xlsx", {"S": rows}, merge).query("FROM t")
    names = ["Region", "Day", "Sales Weight", "Sales Amount", "Zip"]
    assert [name for name, _ in result.columns] == names
    assert result.first_rows == [
        ["North", "2024-01-31", 1.234, 59.97, "01234"],
        ["North", "2024-01-31", 2.345, 1000.1, "90210"],
    ]
    for note in ("Sales report", "Rows 3 and 4", "Skipped row 7", "merged"):
        assert note in "\n".join(result.notes)


def test_a_stored_number_is_never_read_with_a_decimal_comma(files):
    files.add_workbook("t.xlsx", {"S": [["k", "v"], ["a", 1.234], ["b", "2,5"]]})
    assert files.rows("SELECT v FROM t") == [["1.234"], ["2,5"]]


def test_cells_with_no_value_to_read_are_counted(files):
    def add_formulas(sheet):
        sheet.write_formula("B3", "=1/0", None, "#DIV/0!")
        sheet.write_formula("B4", "=B2", None, "")

    files.add_workbook("t.xlsx", {"S": [["k", "v"], ["a", 1], ["b"], ["c"]]}, add_formulas)
    result = files.query("SELECT v FROM t")
    assert result.first_rows == [[1], [None], [None]]
    assert "1 error cell" in result.notes[0]
    assert "1 formula in the workbook with no saved value" in result.notes[1]
