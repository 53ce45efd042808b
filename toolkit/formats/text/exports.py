"""Tables as CSV that a spreadsheet opens safely."""

from typing import TYPE_CHECKING, Any

from toolkit.formats.text.files import StrPath
from toolkit.formats.text.writing import write_atomically

if TYPE_CHECKING:
    import pandas as pd


def _as_text(cell: Any) -> Any:
    risky = isinstance(cell, str) and (
        cell.lstrip()[:1] in tuple("=+-@") or cell[:1] in ("\t", "\r")
    )
    return f"'{cell}" if risky else cell


def csv_text(table: "pd.DataFrame") -> str:
    flat = table.reset_index() if any(table.index.names) else table
    return flat.map(_as_text).rename(columns=_as_text).to_csv(index=False, lineterminator="\n")


def save_csv(table: "pd.DataFrame", path: StrPath) -> None:
    """Write a table, with a `'` before any text that a spreadsheet would run as a formula.

    >>> import pandas as pd, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_csv(pd.DataFrame({"job": ["=1+1"], "wait": [-1]}), f"{folder}/jobs.csv")
    ...     print(pathlib.Path(folder, "jobs.csv").read_text())
    job,wait
    '=1+1,-1
    <BLANKLINE>
    """
    write_atomically(path, csv_text(table).encode())
