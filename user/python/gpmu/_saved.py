# SPDX-License-Identifier: LGPL-2.1-or-later
"""Saved runs."""

from __future__ import annotations

import ctypes
import itertools
import os
from typing import Any, Iterator, NamedTuple

from . import _events
from . import _structures as c
from ._counts import NOT_COUNTED, Counts, Record, read_span, wide_table
from ._errors import LibraryError
from ._events import Names
from ._library import Handle, check, decode, encode, lib
from ._table import Cell, Table, Tabular
from ._version import VERSION

# By enum gpmu_saved_kind.
KINDS = ("counts", "regions", "profile")
BACKEND_GPMU = 1
KIND_PROCESS = 3


class _Row(NamedTuple):
    labels: dict[str, Cell]
    counts: Counts
    is_interval: bool = False
    is_thread: bool = False


def _item_snapshot(events: int, item: Any) -> Handle:
    """An item as a snapshot, from which the library works out metrics and their flags."""
    snapshot = Handle(lib.snapshot_new(events, BACKEND_GPMU, 0, item.elapsed_ns), "snapshot_free")
    values = (c.gpmu_value * lib.events_count(events))()
    for index, value in enumerate(values):
        saved = item.values[index]
        counted = not saved.flags & NOT_COUNTED
        value.count = value.raw = saved.count if counted else 0
        # Time running is what tells a count of 0 from none.
        value.enabled_ns, value.running_ns = (item.cpu_ns, item.cpu_ns or 1) if counted else (1, 0)
        value.flags = saved.flags
    check(lib.snapshot_add_target(snapshot, 0, KIND_PROCESS, 0, None))
    check(lib.snapshot_add_row(snapshot, 0, None, 0, 0, values))
    return snapshot


class SavedRun(Tabular):
    """What load() returns."""

    def __init__(self, path: str | os.PathLike[str], metrics: Names = None) -> None:
        if (version := decode(lib.version())) != VERSION:
            raise LibraryError(f"reading saved runs needs libgpmu {VERSION}, and this is {version};"
                               " install the package and the library from one release")
        saved = Handle(lib.saved_open(encode(path)), "saved_close")
        info = lib.saved_get_info(saved).contents
        formulas = Handle(lib.saved_new_metrics(saved, True), "metrics_free")
        if text := _events.join(metrics):
            check(lib.metrics_add(formulas, encode(text), 0))
        self.kind = KINDS[info.kind]
        """One of "counts", "regions" and "profile"."""
        self.host = decode(info.host)
        self.rank: int | None = info.rank if info.rank >= 0 else None
        words = (info.command[index] for index in itertools.count())
        self.command = [decode(word)
                        for word in itertools.takewhile(lambda word: word is not None, words)]
        self._rows: list[_Row] = []
        run = 1
        reading = ctypes.POINTER(c.gpmu_saved_reading)()
        while check(lib.saved_next(saved, reading)):
            rows = self._parts if self.kind == "counts" else self._items
            self._rows += rows(reading.contents, run, info, formulas)
            run += reading.contents.is_run
        self.complete: bool = lib.saved_is_complete(saved)
        """False if the writer was killed, or is still running."""

    def _parts(self, reading: Any, run: int, info: Any, metrics: Handle) -> Iterator[_Row]:
        # Where -G paired events with cgroups, no part has all the inputs of a metric.
        whole = reading.nr_parts == 1
        for part in reading.parts[:reading.nr_parts]:
            for index in range(lib.snapshot_nr_rows(part.snapshot)):
                row = lib.snapshot_row(part.snapshot, index).contents
                labels: dict[str, Cell] = {
                    "run": run,
                    "time": reading.elapsed_ns / 1e9,
                    "status": reading.status,
                    "target": decode(part.labels[row.target]),
                    "cpu": row.place.cpu if row.place.cpu >= 0 else None,
                }
                span = read_span(part.snapshot, index, metrics if whole else None)
                yield _Row(labels, Counts(span), is_interval=not reading.is_run)

    def _items(self, reading: Any, run: int, info: Any, metrics: Handle) -> Iterator[_Row]:
        for item in reading.items[:reading.nr_items] if reading.nr_items else ():
            labels: dict[str, Cell] = {"run": run}
            if self.kind == "regions":
                labels.update(region=decode(item.name), depth=item.depth, calls=item.calls)
            else:
                labels.update(function=decode(item.name), object=decode(item.object))
            labels["thread"] = item.thread if item.thread >= 0 else None
            span = read_span(_item_snapshot(info.events, item), 0, metrics)
            yield _Row(labels, Counts(span), is_thread=item.thread >= 0)

    def _select(self, intervals: bool, threads: bool) -> list[_Row]:
        return [row for row in self._rows
                if (row.is_interval, row.is_thread) == (intervals, threads)]

    def records(self, *, intervals: bool = False, threads: bool = False) -> list[Record]:
        """A flat dict for each event and metric of each row, ready for pandas.

        The rows are those of whole runs, and for regions the sums over threads. With intervals
        they are the runs' intervals, and with threads each thread's in a region that several had.
        """
        return [{"host": self.host, "rank": self.rank, **row.labels, **record}
                for row in self._select(intervals, threads) for record in row.counts.records()]

    def _table(self) -> Table:
        rows = self._select(False, False)
        labels = [label for label in ("run", "target", "cpu", "region", "function", "calls")
                  if any(row.labels.get(label) not in (None, "") for row in rows)]
        lines = [([row.labels[key] for key in labels], row.counts) for row in rows]
        return wide_table(labels, lines, () if self.complete else ("the file is incomplete",))


def load(path: str | os.PathLike[str], metrics: Names = None) -> SavedRun:
    """Reads a file from gpmu-read --save, gpmu-profile --save or GPMU_SAVE. That needs no PMU.

    Beside the run's own metrics, it can work out any whose inputs were counted.
    """
    return SavedRun(path, metrics)
