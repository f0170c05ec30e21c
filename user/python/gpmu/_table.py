# SPDX-License-Identifier: LGPL-2.1-or-later
"""Tables for a terminal and for a notebook."""

from __future__ import annotations

import html
import math
from typing import NamedTuple, Sequence, Union

Cell = Union[str, int, float, None]


def show(cell: Cell) -> str:
    if cell is None or isinstance(cell, float) and math.isnan(cell):
        return "-"
    if isinstance(cell, str):
        return "".join(letter if letter.isprintable() else "?" for letter in cell)
    if isinstance(cell, int) or abs(cell) >= 1000:
        return f"{cell:,.0f}" if isinstance(cell, float) else f"{cell:,}"
    return f"{cell:.3f}" if abs(cell) >= 0.1 else f"{cell:.3g}"


class Table(NamedTuple):
    heads: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()

    def _is_text(self) -> list[bool]:
        return [any(isinstance(row[i], str) for row in self.rows) for i in range(len(self.heads))]

    def text(self) -> str:
        lines = [[show(cell) for cell in row] for row in (self.heads, *self.rows)]
        formats = [f"{'<' if is_text else '>'}{max(map(len, column))}"
                   for is_text, column in zip(self._is_text(), zip(*lines))]
        return "\n".join(["  ".join(map(format, line, formats)).rstrip() for line in lines] +
                         [f"note: {show(note)}" for note in self.notes])

    def html(self) -> str:
        sides = ["left" if is_text else "right" for is_text in self._is_text()]

        def line(tag: str, row: Sequence[Cell]) -> str:
            cells = (f'<{tag} style="text-align: {side}">{html.escape(show(cell))}</{tag}>'
                     for side, cell in zip(sides, row))
            return f"<tr>{''.join(cells)}</tr>"

        body = "".join(line("td", row) for row in self.rows)
        notes = "".join(f"<p>Note: {html.escape(note)}</p>" for note in self.notes)
        return f"<table><thead>{line('th', self.heads)}</thead><tbody>{body}</tbody></table>{notes}"


class Tabular:
    """Prints as its table, in a notebook too."""

    def _table(self) -> Table:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()
