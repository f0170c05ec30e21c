# SPDX-License-Identifier: LGPL-2.1-or-later
"""Named regions, which are libgpmu's own: C, C++ and Fortran in the process share them."""

from __future__ import annotations

import functools
import inspect
import os
import sys
from typing import Any, Callable, Iterator, Mapping, TypeVar, cast

from . import _events
from ._counts import Counts, Record, read_span, wide_table
from ._errors import Error
from ._events import Names
from ._library import Handle, check, decode, encode, last_error, lib
from ._table import Table, Tabular

Function = TypeVar("Function", bound=Callable[..., Any])

_texts = ("", "")  # the events and metrics that the program chose
_started = False  # this process has begun a region
_forked = False


def _after_fork() -> None:
    global _started, _forked
    _started, _forked = False, True


os.register_at_fork(after_in_child=_after_fork)


def _start() -> None:
    """multiprocessing ends its children by _exit(), which would skip the library's report."""
    global _started
    _started = True
    # Looking this up for the first time would be counted.
    _ = lib.region_end_any
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing is not None and multiprocessing.parent_process() is not None:
        from multiprocessing import util
        cast(Any, util).Finalize(None, lib.region_flush, exitpriority=0)


def _failure(events: str, metrics: str) -> Error:
    error = last_error()
    events = os.environ.get("GPMU_EVENTS") or events
    metrics = os.environ.get("GPMU_METRICS") or metrics
    return _events.explain(error, events, metrics if events or metrics else "ipc")


def configure_regions(events: Names = None, metrics: Names = None, *,
                      report: str | os.PathLike[str] = "",
                      save: str | os.PathLike[str] = "") -> None:
    """Before the first region, chooses what regions count and where they go at exit.

    GPMU_EVENTS, GPMU_METRICS, GPMU_REPORT and GPMU_SAVE take precedence.
    """
    global _texts
    texts = _events.join(events), _events.join(metrics)
    if lib.region_configure(*map(encode, texts), encode(report), encode(save)):
        raise _failure(*texts)
    _texts = texts


def flush_regions() -> None:
    """Reports and saves the regions now, as before os._exit()."""
    check(lib.region_flush())


class region:
    """A named region: a context manager, and a decorator. Any number of threads may share one."""

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError('a region needs a name, as in @gpmu.region("forward")')
        self._name = encode(name)

    def __enter__(self) -> None:
        if not _started:
            _start()
        if lib.region_begin(self._name):
            raise _failure(*_texts)

    def __exit__(self, *exception: object) -> None:
        # A child of fork() starts with no region, though it may leave its parent's block.
        if lib.region_end_any(self._name):
            error = last_error()
            if not _forked or error.kind != "invalid":
                raise error

    def __call__(self, function: Function) -> Function:
        if (inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function) or
                inspect.isasyncgenfunction(function)):
            raise TypeError(f"a call of {function.__name__} returns before its work is done; "
                            "use 'with gpmu.region(...)' between its awaits or yields")

        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        return cast(Function, wrapper)


class RegionCounts(Counts):
    """A region's totals, in one thread or in all."""

    def __init__(self, table: Handle, index: int) -> None:
        snapshot = lib.regions_get_snapshot(table)
        super().__init__(read_span(snapshot, index, lib.regions_get_metrics(table)))
        row = lib.regions_get(table, index).contents
        events = lib.snapshot_get_events(snapshot)
        self.path = decode(row.path)
        """Its name after those of the regions around it, as in "solve/sweep"."""
        self.depth: int = row.depth
        self.thread: int | None = row.thread if row.thread >= 0 else None
        self.nr_threads: int = row.nr_threads
        self.calls: int = row.calls
        self.imbalance: dict[str, float] = {"elapsed": row.elapsed_imbalance}
        """By event, the percentage by which the highest thread exceeds the mean; or NaN."""
        for event in range(lib.snapshot_nr_events(snapshot)):
            name = decode(lib.events_get(events, event).contents.name)
            self.imbalance.setdefault(name, row.imbalances[event])

    def records(self) -> list[Record]:
        labels = {"region": self.path, "depth": self.depth, "thread": self.thread,
                  "calls": self.calls}
        return [{**labels, **record} for record in super().records()]


class Regions(Tabular, Mapping[str, RegionCounts]):
    """Each region's sum over the threads, by its path."""

    def __init__(self, rows: list[RegionCounts]) -> None:
        self._sums = [row for row in rows if row.thread is None]
        self._by_path = {row.path: row for row in self._sums}
        self.threads = [row for row in rows if row.thread is not None]
        """Each thread's part of each region."""

    def __getitem__(self, path: str) -> RegionCounts:
        return self._by_path[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_path)

    def __len__(self) -> int:
        return len(self._by_path)

    def records(self, *, threads: bool = False) -> list[Record]:
        """A flat dict for each event and metric of each sum, or of each thread's part."""
        rows = self.threads if threads else self._sums
        return [record for row in rows for record in row.records()]

    def _table(self) -> Table:
        return wide_table(("region", "threads", "calls"),
                          [((row.path, row.nr_threads, row.calls), row) for row in self._sums])


def regions() -> Regions:
    """The process's regions so far."""
    table = Handle(lib.regions_read(), "regions_free")
    return Regions([RegionCounts(table, index) for index in range(lib.regions_count(table))])
