"""A workbook as people keep one: a title above the header, a total below, and a second sheet."""

import io

import openpyxl

SALES = [("North", 120.5), ("South", 80), ("North", 30), ("=East", 10.25), ("South", 20)]
BY_REGION = [("North", 150.5), ("South", 100), ("=East", 10.25)]
QUERY = "SELECT Region, sum(Amount) AS total FROM sales_orders GROUP BY 1 ORDER BY 2 DESC"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def sales_workbook():
    book = openpyxl.Workbook()
    orders = book.active
    orders.title = "Orders"
    for row in (["Sales, first quarter"], [], ["Region", "Amount"], *SALES, ["Total", 260.75]):
        orders.append(row)
    orders["A7"].data_type = "s"
    targets = book.create_sheet("Targets")
    for row in (["Region", "Target"], ["North", 100]):
        targets.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def cells_in(data):
    """Below the header. A formula would have no value."""
    sheet = openpyxl.load_workbook(io.BytesIO(data), data_only=True).active
    return list(sheet.iter_rows(min_row=2, values_only=True))
