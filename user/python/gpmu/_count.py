# SPDX-License-Identifier: LGPL-2.1-or-later
"""Counting a block of code."""

from __future__ import annotations

import os
import threading

from . import _events
from ._counts import Counts, Span, read_span
from ._errors import Error
from ._events import Names, Threads
from ._library import Handle, check, last_error, lib
from ._table import Table


class Counter(Counts):
    """What count() returns: a context manager, and the counts of its latest block.

    Within the block it gives the counts so far. After it, the counters have been given back, and
    the object can be pickled, or entered again.
    """

    def __init__(self, events: str, metrics: str, threads: Threads) -> None:
        self._texts = events, metrics
        self._threads = _events.check_threads(threads)
        self._result: Span | None = None
        self._open: tuple[Handle, _events.Events, int] | None = None
        # A refusal comes from the line that names the event.
        _events.choose(events, metrics)

    def __enter__(self) -> Counter:
        events = _events.choose(*self._texts)
        counters = _events.open_set(events, self._threads)
        # Looking this up for the first time would be counted.
        _ = lib.set_stop
        with _entering:
            if self._open:
                raise Error("this counter is in use; call gpmu.count() for each block")
            self._result, self._open = None, (counters, events, os.getpid())
        if lib.set_start(counters):
            self._open = None
            raise last_error()
        return self

    def __exit__(self, *exception: object) -> None:
        state = self._open
        if state is None:
            return
        result = lib.set_stop(state[0])
        try:
            # The child of a fork() within the block leaves it with no counts.
            if state[2] == os.getpid():
                check(result)
                self._result = self._span()
        finally:
            self._open = None

    def _span(self) -> Span:
        state = self._open
        if state is not None:
            counters, events, _ = state
            snapshot = Handle(lib.set_read(counters), "snapshot_free")
            span = read_span(snapshot, 0, events.metrics, events.nr_named)
            return span._replace(notes=events.notes())
        if self._result is None:
            raise Error("nothing has been counted in this process; use 'with gpmu.count(...)'")
        return self._result

    def _table(self) -> Table:
        if self._open is None and self._result is None:
            return Table(("nothing has been counted",), ())
        return super()._table()


def _renew_lock() -> None:
    global _entering
    _entering = threading.RLock()


_entering = threading.RLock()
os.register_at_fork(after_in_child=_renew_lock)


def count(events: Names = None, metrics: Names = None, *, threads: Threads = "all") -> Counter:
    """Counts a `with` block in every thread of the process, or with threads="this" in the caller.

    Events and metrics are as for gpmu-read's -e and -M, in one string or several. With neither,
    it counts ipc and its inputs. It raises RefusedError for what this machine does not count.
    """
    event_text, metric_text = _events.join(events), _events.join(metrics)
    return Counter(event_text, metric_text if event_text or metric_text else "ipc", threads)
