import csv
import io

import openpyxl


def read_csv(data):
    assert data.startswith(b"\xef\xbb\xbf")
    csv.field_size_limit(2**30)
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def read_workbook(data):
    """Each sheet's values, by its name."""
    book = openpyxl.load_workbook(io.BytesIO(data))
    return {sheet.title: list(map(list, sheet.values)) for sheet in book}
