"""Excel workbooks."""

import fastexcel
import numpy as np

from headway.data.errors import InputError, listing
from headway.data.header import HEAD_ROWS, IsKey, column_names, find_header
from headway.data.table import Table


def read_workbook(data: bytes, name: str, is_key: IsKey) -> Table:
    """Read the one sheet that holds the table."""
    try:
        book = fastexcel.read_excel(data)
        headers = {sheet: _header(book, sheet, is_key) for sheet in book.sheet_names}
        keyed = [sheet for sheet, (_, _, has_key) in headers.items() if has_key]
        if len(keyed) > 1:
            raise InputError(
                f"{name}: the sheets {listing(keyed)} each hold a table. "
                "Put the rows on one sheet, or save each sheet as its own file."
            )
        sheet = (keyed or book.sheet_names)[0]
        index, cells, _ = headers[sheet]
        body = book.load_sheet(sheet, header_row=None, skip_rows=index + 1, schema_sample_rows=None)
        frame = body.to_polars()
    except fastexcel.FastExcelError as error:
        raise InputError(f"{name} cannot be read as an Excel workbook. Save it again as xlsx or CSV.") from error
    frame.columns = column_names(cells, name)[: frame.width]
    return Table.of(frame, name, position=index + 2 + np.arange(frame.height))


def _header(book: fastexcel.ExcelReader, sheet: str, is_key: IsKey) -> tuple[int, list[str], bool]:
    head = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=HEAD_ROWS, dtypes="string").to_polars()
    rows = [[cell or "" for cell in row] for row in head.rows()]
    index, (has_key, _) = find_header(rows, is_key)
    return index, rows[index] if rows else [], has_key
