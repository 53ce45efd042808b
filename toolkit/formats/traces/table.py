"""A CSV file as spreadsheets save it: its columns by name, and its cells as exact numbers."""

import csv
import io
import re
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from difflib import get_close_matches

from toolkit.formats.limits import MAX_PODS
from toolkit.model.errors import InputError

HEADER_WITHIN = 20  # lines
DELIMITERS = ",;\t|"
_NUMBER = re.compile(r"[+-]?([0-9]{1,20}\.?[0-9]{0,20}|\.[0-9]{1,20})([eE][+-]?[0-9]{1,2})?")
_DATE = re.compile(r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def column_name(text: object) -> str:
    return re.sub(r"[\s-]+", "_", str(text).strip().lower())


def moment_of(text: str) -> datetime | None:
    """None for one that never came. One without an offset is taken as UTC."""
    if text in ("", "None", "Unknown", "NaT"):
        return None
    try:
        found = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"{text!r:.70} is not a date such as 2025-03-31 09:00:00") from None
    return found if found.tzinfo else found.replace(tzinfo=UTC)


class Table:
    def __init__(
        self,
        origin: str,
        header: Sequence[object],
        rows: list[tuple[int, list[str]]],
        delimiter: str = ",",
    ) -> None:
        """`rows` holds each row's number and its cells."""
        self.origin, self.delimiter = origin, delimiter
        self.columns = [column_name(name) for name in header]
        while self.columns and not self.columns[-1]:
            self.columns.pop()
        self.rows = [row for row in rows if any(cell.strip() for cell in row[1])]
        width = len(self.columns)
        for line, cells in self.rows:
            if len(cells) < width:
                raise InputError(f"{origin}: row {line}: has {len(cells)} cells, not {width}")
            if any(cell.strip() for cell in cells[width:]):
                raise InputError(f"{origin}: row {line}: has more than the header's {width} cells")
        if not self.rows:
            raise InputError(f"{origin}: has a header but no rows")

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    def error(self, row: int, column: str, problem: str) -> InputError:
        return InputError(f"{self.origin}: row {self.rows[row][0]}: {column}: {problem}")

    def texts(self, column: str, *, optional: bool = False) -> list[str]:
        if column not in self.columns:
            if optional:
                return [""] * len(self.rows)
            near = get_close_matches(column, self.columns, n=1, cutoff=0.75)
            hint = f"; is it {near[0]!r}?" if near else f", among {', '.join(self.columns):.300}"
            raise InputError(f"{self.origin}: there is no column {column!r}{hint}")
        if self.columns.count(column) > 1:
            raise InputError(f"{self.origin}: two columns are named {column!r}")
        position = self.columns.index(column)
        cells = [cells[position].strip() for _, cells in self.rows]
        if not optional and not all(cells):
            raise self.error(cells.index(""), column, "is empty")
        return cells

    def names(self, column: str) -> list[str]:
        names, seen = self.texts(column), set()
        for row, name in enumerate(names):
            if name in seen or "/" in name:
                problem = "appears twice" if name in seen else "has a slash, which no name may"
                raise self.error(row, column, f"{name!r} {problem}")
            if name.lower() in ("total", "totals", "sum", "grand total"):
                raise self.error(row, column, f"{name!r} looks like a row of totals; remove it")
            seen.add(name)
        return names

    def numbers(
        self, column: str, default: int | None = None, *, low: int = 0, high: int = 10**12
    ) -> list[Decimal]:
        """With a `default`, the column or a cell of it may be missing."""
        cells = self.texts(column, optional=default is not None)
        distinct = dict.fromkeys(cells)
        # "1,234" is a decimal only where another cell shows the comma to be the decimal mark.
        marks = {m for cell in distinct for m in ".," if m in cell and not _GROUPED.fullmatch(cell)}
        marks |= {"."} if self.delimiter == "," else set()
        values = {"": Decimal(default or 0)}
        for cell in filter(None, distinct):
            problem = ""
            if _GROUPED.fullmatch(cell) and cell[-4] not in marks:
                problem = "is ambiguous; save numbers without thousands separators or 3 decimals"
            elif not _NUMBER.fullmatch(text := cell.replace(",", ".")):
                problem = "is not a plain number"
            elif not low <= values.setdefault(cell, Decimal(text)) <= high:
                problem = f"is not between {low:,} and {high:,}"
            if problem:
                raise self.error(cells.index(cell), column, f"{cell!r:.70} {problem}")
        return [values[cell] for cell in cells]

    def rename(self, columns: Mapping[str, str], rivals: Collection[str]) -> None:
        """`columns` gives the table's own name for each of ours. Its `rivals` are not read."""
        ours = {column_name(own): name for name, own in columns.items()}
        for own in ours:
            self.texts(own, optional=own in self)
        self.columns = [
            ours.get(own, f"its {own}" if own in rivals else own) for own in self.columns
        ]

    def has_dates(self, column: str) -> bool:
        return bool(_DATE.match(self.texts(column)[0]))

    def moments(self, column: str) -> list[datetime | None]:
        found = []
        for row, cell in enumerate(self.texts(column, optional=column in self)):
            try:
                found.append(moment_of(cell))
            except ValueError as error:
                raise self.error(row, column, str(error)) from None
        return found

    def integers(
        self, column: str, default: int | None = None, *, low: int = 0, high: int = 10**12
    ) -> list[int]:
        numbers = self.numbers(column, default, low=low, high=high)
        for number in dict.fromkeys(numbers):
            if number != int(number):
                raise self.error(numbers.index(number), column, f"{number} is not a whole number")
        return [int(number) for number in numbers]


def read_table(text: str, origin: str, known: Collection[str]) -> Table:
    """The header is the first line that names two `known` columns, whatever separates them."""
    import pandas as pd

    source = io.StringIO(text, newline=None)
    number = 0
    while (number := number + 1) <= HEADER_WITHIN:
        start, line = source.tell(), source.readline()
        delimiter = max(DELIMITERS, key=line.count)
        if sum(column_name(cell.strip().strip('"')) in known for cell in line.split(delimiter)) > 1:
            break
    else:
        raise InputError(f"{origin}: no header names two of the columns {', '.join(known)}")
    source.seek(start)
    width = line.count(delimiter) + 1
    try:
        frame = pd.read_csv(
            source,
            sep=delimiter,
            names=list(range(width + 1)),  # the last takes any cells beyond the header's
            on_bad_lines=lambda cells: [*cells[:width], "".join(cells[width:])],
            nrows=MAX_PODS + 2,
            engine="python",
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (ValueError, csv.Error) as error:
        raise InputError(f"{origin}: cannot be read as CSV: {error}") from None
    if len(frame) > MAX_PODS + 1:
        raise InputError(f"{origin}: has more rows than the limit of {MAX_PODS:,}")
    header, *rows = ([c for c in row if isinstance(c, str)] for row in frame.to_numpy().tolist())
    return Table(origin, header, list(enumerate(rows, number + 1)), delimiter)
