"""A report is a headline, tables and notes. It reads the same as text and as HTML."""

import html
import io
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from toolkit.model.notes import counted, printable

if TYPE_CHECKING:
    from rich.console import Console

TEXT_WIDTH, MAX_UNFOLDED = 100, 2000
_CODE = "margin:4px 0 4px 16px;overflow-x:auto"
NO_TEX = "mathjax_ignore tex2jax_ignore"  # or Jupyter would typeset what stands between two $
_RULED = "    \n    \n -- \n" + "    \n" * 5  # under the header, in ASCII, which any terminal has
_CELL = "text-align:{};padding:2px 10px 2px 0;vertical-align:top"


def escaped(text: object) -> str:
    return html.escape(printable(text))


def short(key: str) -> str:
    return key.removeprefix("default/")


@dataclass
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    numeric: Sequence[int] = ()  # the columns that align right
    limit: int = 20

    def shown(self) -> tuple[Sequence[Sequence[object]], str]:
        more = len(self.rows) - self.limit
        return self.rows[: self.limit], f"and {counted(more, 'more row')}" if more > 0 else ""

    def side(self, column: int) -> str:
        return "right" if column in self.numeric else "left"


class Code(str):
    """Lines to copy, which are never wrapped."""


class Heading(str):
    """The headline of a later part."""


class Gauge(str):
    """A cell with a bar behind its text."""

    share: float

    def __new__(cls, text: str, share: float) -> "Gauge":
        gauge = super().__new__(cls, text)
        gauge.share = share
        return gauge


class Fold(NamedTuple):
    """A line that opens. As text it is that line alone."""

    summary: str
    blocks: Sequence["Block"]
    is_open: bool = False


Block = Table | Fold | str


@dataclass
class Report:
    headline: str
    blocks: list[Block] = field(default_factory=list)
    notes: Sequence[str] = ()
    whole: bool = False  # as HTML, the rows beyond a table's limit are there to unfold

    @classmethod
    def joined(cls, reports: Sequence["Report"]) -> "Report":
        """One after the other, with all their notes at the end."""
        first, *others = reports or [cls("")]
        later = [block for other in others for block in (Heading(other.headline), *other.blocks)]
        notes = dict.fromkeys(note for report in reports for note in report.notes)
        return cls(first.headline, [*first.blocks, *later], list(notes))

    def print(self, console: "Console") -> None:
        from rich import box, table
        from rich.text import Text

        console.print(Text(printable(self.headline), style="bold"), soft_wrap=True)
        for block in self._filled():
            console.print()
            if isinstance(block, Table):
                grid = table.Table(
                    box=box.Box(_RULED, ascii=True),
                    show_edge=False,
                    pad_edge=False,
                    padding=(0, 1, 0, 0),
                )
                for column, name in enumerate(block.header):
                    side = "right" if column in block.numeric else "left"
                    grid.add_column(Text(printable(name)), justify=side, overflow="fold")  # type: ignore[arg-type]
                rows, more = block.shown()
                for row in rows:
                    grid.add_row(*[Text(printable(cell)) for cell in row])
                console.print(grid, *[more] if more else [])
            else:
                text = block.summary if isinstance(block, Fold) else block
                parts = text.splitlines() if isinstance(block, Code) else [text]
                lines = "\n".join(map(printable, parts))
                style = "bold" if isinstance(block, Heading) else ""
                console.print(Text(lines, style=style), soft_wrap=isinstance(block, Code))
        if self.notes:
            console.print()
        for note in self.notes:
            console.print(Text(f"Note: {printable(note)}", style="dim"), soft_wrap=True)

    def text(self) -> str:
        if not (self._filled() or self.notes):
            return printable(self.headline)
        from rich.console import Console

        out = io.StringIO()
        self.print(Console(file=out, width=TEXT_WIDTH, color_system=None, force_jupyter=False))
        return "\n".join(line.rstrip() for line in out.getvalue().strip().splitlines())

    def html(self) -> str:
        parts = [
            html_of(own, whole=self.whole)
            for own in (Heading(self.headline), *self._filled())
            if own
        ]
        if self.notes:
            items = "".join(f"<li>{escaped(note)}</li>" for note in self.notes)
            parts.append(f"<ul style='opacity:.75;font-size:90%;margin:4px 0'>{items}</ul>")
        return f"<div class='{NO_TEX}' style='line-height:1.4'>{''.join(parts)}</div>"

    def _filled(self) -> list[Block]:
        return [
            block for block in self.blocks if (block.rows if isinstance(block, Table) else block)
        ]


def html_of(block: Block, *, whole: bool = False) -> str:
    if isinstance(block, Fold):
        return _folded(block.summary, "".join(map(html_of, block.blocks)), is_open=block.is_open)
    if isinstance(block, Code):
        return f"<pre style='{_CODE}'>{html.escape(block)}</pre>"
    if isinstance(block, str):
        weight = "bold" if isinstance(block, Heading) else "normal"
        return f"<p style='margin:4px 0;font-weight:{weight}'>{escaped(block)}</p>"
    rows, more = block.shown()
    if whole and more:
        rest = replace(block, rows=block.rows[block.limit :], limit=MAX_UNFOLDED)
        return _html_table(block, rows) + _folded(more, html_of(rest))
    return _html_table(block, [*rows, *[[more]] * bool(more)])


def _folded(summary: str, inside: str, *, is_open: bool = False) -> str:
    return (
        f"<details{' open' * is_open} style='margin:4px 0'><summary>{escaped(summary)}</summary>"
        f"<div style='margin-left:20px'>{inside}</div></details>"
    )


def _html_table(table: Table, rows: Sequence[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        styled = (
            f"<{tag} style='{_CELL.format(table.side(column))}{_bar(cell)}'>{escaped(cell)}</{tag}>"
            for column, cell in enumerate(cells)
        )
        return f"<tr>{''.join(styled)}</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table style='margin:4px 0;table-layout:auto'>{line('th', table.header)}{body}</table>"


def _bar(cell: object) -> str:
    if not isinstance(cell, Gauge):
        return ""
    colour, width = "#d55e0060" if cell.share > 1 else "#0072b250", min(100 * cell.share, 100)
    return f";min-width:9em;background:linear-gradient(90deg,{colour} {width:.0f}%,#8882 0)"
