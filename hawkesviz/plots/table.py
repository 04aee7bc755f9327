"""A sortable table of plain text, for the page and the report alike."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from hawkesviz.wording import count

SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
STYLE = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
MAX_ROWS = 20_000


def table_data(
    frame: pd.DataFrame, decimals: Mapping[str, int] | None = None, visible: int = 10
) -> dict[str, Any]:
    """What `sortableTable` in table.js draws: the first `MAX_ROWS` rows, without the empty columns.

    >>> table_data(pd.DataFrame({"weight": [0.5, None], "lower": None}))["columns"]
    [{'title': 'weight', 'values': [0.5, None], 'decimals': 3}]
    """
    columns = []
    for title, cells in frame.head(MAX_ROWS).items():
        if cells.isna().all():
            continue
        if cells.dtype.kind in "fiu":
            places = (decimals or {}).get(str(title), 3 * (cells.dtype.kind == "f"))
            values = cells.round(8).astype(object).where(cells.notna(), None)
        else:
            places, values = None, cells.astype(str)
        columns.append({"title": str(title), "values": values.tolist(), "decimals": places})
    return {"columns": columns, "visible": visible}


def row_count(frame: pd.DataFrame) -> str:
    rows = count(len(frame), "row")
    return f"The first {MAX_ROWS:,} of {rows}." if len(frame) > MAX_ROWS else f"{rows}."
