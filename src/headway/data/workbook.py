"""Excel workbooks."""

import io
import zipfile
import zlib

import fastexcel
import numpy as np
import polars as pl

from headway.data.errors import InputError, listing
from headway.data.header import HEAD_ROWS, IsKey, column_names, find_header
from headway.data.limits import check_unpacked
from headway.data.table import Table

_WAY_OUT = "If it truly holds so much, save it as CSV."
_GRID_BYTES = 32  # that the reader sets aside for each cell between a sheet's corners, filled or not
_FILLED_CELL = r"<(\w+:)?c [^>]*[^/>]>(<(\w+:)?v>\d+)?"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, IndexError, ValueError)  # as zipfile raises them


def read_workbook(data: bytes, name: str, is_key: IsKey) -> Table:
    """Read the one sheet that holds the table."""
    try:
        if data.startswith(b"PK"):
            _check_size(data, name)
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
    except InputError:
        raise
    except (*_DAMAGE, fastexcel.FastExcelError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{name} cannot be read as an Excel workbook. Save it again as xlsx or CSV.") from error
    frame.columns = column_names(cells, name)[: frame.width]
    return Table.of(frame, name, position=index + 2 + np.arange(frame.height))


def _check_size(data: bytes, name: str) -> None:
    """The reader unpacks each sheet whole, with every blank cell and a copy of each shared text, or else aborts."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_unpacked(sum(part.file_size for part in archive.infolist()), len(data), name, _WAY_OUT)
        parts = {part: archive.read(part) for part in archive.namelist() if part.endswith(".xml")}
    shared = b"".join(xml for part, xml in parts.items() if part.lower().endswith("sharedstrings.xml"))
    lengths = pl.Series([len(text) for text in shared.split(b"</si>")])
    for xml in (xml for part, xml in parts.items() if "/worksheets/" in part):
        cells = pl.Series([xml]).cast(pl.String).str.extract_all(_FILLED_CELL).explode()
        letters = cells.str.extract(r' r="([A-Za-z]{1,8})').drop_nulls().unique().str.to_uppercase()
        width = max((sum((ord(c) - 64) * 26**i for i, c in enumerate(word[::-1])) for word in letters), default=0)
        height = cells.str.extract(r' r="[A-Za-z]+(\d+)').cast(pl.Float64).fill_null(0).to_numpy().max(initial=0)
        stray = f"Its cells reach row {height:,.0f} and column {width:,}: delete those outside the table."
        check_unpacked(_GRID_BYTES * width * height, len(data), name, stray)
        used = cells.str.extract(r' t="s".*>(\d{1,9})$').drop_nulls().cast(pl.Int64)
        check_unpacked(float(lengths.gather(used).sum()), len(data), name, _WAY_OUT)


def _header(book: fastexcel.ExcelReader, sheet: str, is_key: IsKey) -> tuple[int, list[str], bool]:
    head = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=HEAD_ROWS, dtypes="string").to_polars()
    rows = [[cell or "" for cell in row] for row in head.rows()]
    index, (has_key, _, _) = find_header(rows, is_key)
    return index, rows[index] if rows else [], has_key
