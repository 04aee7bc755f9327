"""What the cells of a table mean: text, names and numbers."""

import datetime
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

TEXT = pd.StringDtype("pyarrow")
MISSING = ("NA", "N/A", "n/a", "#N/A", "NULL", "null")  # in place of a number

_PADDING = " \t\r\n\x00\xa0\u2007\u200b\u202f\u3000\ufeff"
_GAPS = " '’\xa0\u2009\u202f"  # between thousands


def as_text(value: Any) -> str:
    """A cell as it would stand in a CSV file, so that every format names things alike."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip(_PADDING))
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 1e16:
        return str(int(value))
    if isinstance(value, datetime.timedelta):
        return str(pd.Timedelta(value))
    if isinstance(value, bytes):
        return as_text(value.decode(errors="backslashreplace"))
    return str(value).removesuffix(" 00:00:00")


def shorten(text: str) -> str:
    return text if len(text) <= 60 else f"{text[:59]}…"


def trimmed(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text without the spaces around it, and missing where nothing else is left."""

    def trim(chunk: pa.Array) -> pa.Array:
        bare = pc.utf8_trim(chunk, _PADDING)
        blank = pc.equal(pc.binary_length(bare), 0)
        if pc.any(blank).as_py():
            return pc.if_else(blank, None, bare)
        return chunk if bare.equals(chunk) else bare  # Most text is clean, and need not be held twice.

    return pa.chunked_array(map(trim, text.chunks), text.type)


def from_arrow(table: pa.Table) -> pd.DataFrame:
    """Text stays in Arrow's memory. Polars hands it over as views, which pandas cannot hold."""

    def plain(kind: pa.DataType) -> pa.DataType:
        if pa.types.is_dictionary(kind):
            return pa.dictionary(pa.int32(), plain(kind.value_type))
        return pa.large_string() if kind in (pa.string(), pa.string_view()) else kind

    schema = pa.schema([field.with_type(plain(field.type)) for field in table.schema], table.schema.metadata)
    return table.cast(schema).to_pandas(types_mapper={pa.large_string(): TEXT}.get)


def to_text(cells: pd.Series) -> pa.ChunkedArray:
    if cells.dtype == object or not pd.api.types.is_string_dtype(cells.dtype):
        cells = cells.astype(object).map(as_text, na_action="ignore")
    return trimmed(pa.chunked_array(pa.array(cells.astype(TEXT))))


def place(cells: pd.Series | pd.DataFrame, position: int) -> str:
    """Where a cell is, for a message. Positions in a DataFrame run down one column after another."""
    column, row = divmod(int(position), len(cells))
    title = cells.name if isinstance(cells, pd.Series) else cells.columns[column]
    if cells.attrs.get("is_header"):
        return f"Column {row + 1} of the header"
    name, number = cells.attrs.get("name", "the table"), cells.index[row]
    if cells.attrs.get("stacked"):  # The rows are those of several files.
        name, number = number
    return f"Row {number} of {name}, column {title!r}"


def to_numbers(cells: pd.Series | pd.DataFrame | pd.Index, decimal: str | None = None) -> np.ndarray:
    """A column, a table or a header as floats, with NaN for blank cells and for NA or NaN.

    The decimal mark is the one that fits all cells, unless `decimal` gives it.

    >>> to_numbers(pd.Series(["1.234,5", "0,25", None])).tolist()
    [1234.5, 0.25, nan]
    """
    if isinstance(cells, pd.Index):
        cells = pd.Series(cells)
        cells.attrs["is_header"] = True
    dtypes = [cells.dtype] if isinstance(cells, pd.Series) else cells.dtypes
    if all(dtype.kind in "iuf" for dtype in dtypes):
        return cells.to_numpy(float, na_value=np.nan)
    return read_numbers(cells, decimal)[0].reshape(cells.shape, order="F")


def read_numbers(cells: pd.Series | pd.DataFrame, decimal: str | None) -> tuple[np.ndarray, pa.ChunkedArray]:
    """Text cells as floats, and as plain digits, which may say more than a float can hold."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"`decimal` must be '.' or ',', not {decimal!r}.")
    columns = [cells] if isinstance(cells, pd.Series) else [column for _, column in cells.items()]
    text = pa.chunked_array(
        [part for column in columns for part in to_text(column).chunks], pa.large_string()
    )
    semicolons = cells.attrs.get("separator") == ";"
    if decimal == "." or not (decimal or semicolons):
        try:
            return pc.cast(text, pa.float64()).to_numpy(), text
        except pa.ArrowInvalid:
            pass
    if pc.any(missing := pc.is_in(text, pa.array(MISSING))).as_py():
        text = pc.if_else(missing, None, text)
    fits = {mark: pc.match_substring_regex(text, _number(mark)).fill_null(True) for mark in decimal or ".,"}
    mark = max(fits, key=lambda mark: pc.sum(fits[mark]).as_py())
    if (bad := pc.index(fits[mark], False).as_py()) >= 0:
        raise ValueError(f"{place(cells, bad)}: {shorten(text[bad].as_py())!r} is not a number.")
    if not decimal and all(pc.all(fit).as_py() for fit in fits.values()):
        # All marks stand as in 1,234. Semicolons go with decimal commas, and other separators with points.
        mark, other = ",." if semicolons else ".,"
        if (odd := pc.index(pc.match_substring(text, other), True).as_py()) >= 0:
            raise ValueError(
                f"{place(cells, odd)}: {text[odd].as_py()!r} may have a decimal mark or a mark between "
                "thousands; give the decimal mark, '.' or ',', as `decimal`."
            )
    thousands = f"[{_GAPS}{',' if mark == '.' else '.'}]"
    if pc.any(pc.match_substring_regex(text, f"{thousands}|−")).as_py():
        text = pc.replace_substring(pc.replace_substring_regex(text, thousands, ""), "−", "-")
    text = pc.replace_substring(text, ",", ".")
    return pc.cast(text, pa.float64()).to_numpy(), text


def _number(mark: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{_GAPS}{',' if mark == '.' else '.'}]\d{{3}})+)"
    return rf"(?i)^[+−-]?(({whole}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?|nan|inf|infinity)$"
