# SPDX-License-Identifier: LGPL-2.1-or-later
"""The counts and metrics of one span, copied out of the library."""

from __future__ import annotations

import ctypes
import math
from typing import Any, Dict, Iterator, Mapping, NamedTuple, Sequence

from ._library import Handle, decode, lib
from ._table import Cell, Table, Tabular

Record = Dict[str, Any]

NOT_COUNTED = 1 << 0


class Figure(NamedTuple):
    value: float
    unit: str
    flags: tuple[str, ...]


class Span(NamedTuple):
    figures: dict[str, Figure]
    elapsed: float
    notes: tuple[str, ...] = ()


def flag_names(flags: int) -> tuple[str, ...]:
    bits = (1 << bit for bit in range(flags.bit_length()) if flags >> bit & 1)
    return tuple(decode(lib.count_flag_name(bit)) for bit in bits)


def read_span(snapshot: Handle | int, row: int, metrics: Handle | int | None,
              nr_named: int = 0) -> Span:
    """A row's first nr_named events, or else all of them, and its metrics."""
    events = lib.snapshot_get_events(snapshot)
    figures: dict[str, Figure] = {}
    for index in range(nr_named or lib.snapshot_nr_events(snapshot)):
        event = lib.events_get(events, index).contents
        flags = lib.snapshot_get_flags(snapshot, row, index)
        value = lib.snapshot_value(snapshot, row, index).contents.count
        if flags & NOT_COUNTED:
            value = math.nan
        elif event.scale != 1:
            value *= event.scale
        figures.setdefault(decode(event.name), Figure(value, decode(event.unit), flag_names(flags)))
    for index in range(lib.metrics_count(metrics) if metrics else 0):
        metric = lib.metrics_get(metrics, index).contents
        flags = ctypes.c_uint32()
        value = lib.metrics_value(metrics, index, snapshot, row, flags)
        figures[decode(metric.name)] = Figure(value, decode(metric.unit), flag_names(flags.value))
    return Span(figures, lib.snapshot_row(snapshot, row).contents.elapsed_ns / 1e9)


class Counts(Tabular, Mapping[str, float]):
    """Events and metrics by name, in any letter case.

    A plain count is an int, and task-clock is in milliseconds. What has no value is NaN. The
    ":u" that a name gains without privilege may be left out.
    """

    def __init__(self, span: Span) -> None:
        self._kept = span

    def _span(self) -> Span:
        return self._kept

    def _figure(self, name: str) -> Figure:
        figures = self._span().figures
        if name in figures:
            return figures[name]
        folded = {known.lower(): figure for known, figure in figures.items()}
        for suffix in ("", ":u", "u") if "/" in str(name) else ("", ":u"):
            if (key := str(name).strip().lower() + suffix) in folded:
                return folded[key]
        raise KeyError(f"{name} was not counted; there are {', '.join(figures)}")

    def __getitem__(self, name: str) -> float:
        return self._figure(name).value

    def __iter__(self) -> Iterator[str]:
        return iter(self._span().figures)

    def __len__(self) -> int:
        return len(self._span().figures)

    @property
    def elapsed(self) -> float:
        """The time by the clock, in seconds."""
        return self._span().elapsed

    @property
    def exact(self) -> bool:
        """Whether no event or metric has a flag."""
        return not self.flags()

    def flags(self, name: str | None = None) -> tuple[str, ...]:
        """Why one figure, or any, is not exact: words such as "scaled" and "disturbed"."""
        figures = self._span().figures.values() if name is None else [self._figure(name)]
        return tuple(dict.fromkeys(flag for figure in figures for flag in figure.flags))

    def records(self) -> list[Record]:
        """A flat dict for each event and metric, ready for pandas."""
        span = self._span()
        return [{"elapsed": span.elapsed, "name": name, "value": figure.value, "unit": figure.unit,
                 "flags": " ".join(figure.flags), "exact": not figure.flags}
                for name, figure in span.figures.items()]

    def _table(self) -> Table:
        span = self._span()
        rows: list[Sequence[Cell]] = [(name, figure.value, figure.unit, " ".join(figure.flags))
                                      for name, figure in span.figures.items()]
        rows.append(("elapsed", span.elapsed, "s", ""))
        return Table(("name", "value", "unit", "flags"), rows, span.notes)


def wide_table(labels: Sequence[str], rows: Sequence[tuple[Sequence[Cell], Counts]],
               notes: Sequence[str] = ()) -> Table:
    """A line for each row: its labels, and then a column for each event and metric."""
    names = list(dict.fromkeys(name for _, counts in rows for name in counts))
    lines = [(*cells, counts.elapsed, *map(counts.get, names), " ".join(counts.flags()))
             for cells, counts in rows]
    return Table((*labels, "seconds", *names, "flags"), lines, notes)
