# SPDX-License-Identifier: LGPL-2.1-or-later
"""Lists of events and metrics, and the sets that count them."""

from __future__ import annotations

import errno
import itertools
from typing import Iterable, Literal, Union

from ._errors import Error, RefusedError
from ._library import Handle, check, decode, encode, lib

Names = Union[str, Iterable[str], None]
Threads = Literal["all", "this"]

SKIP_REFUSED = 1 << 0
NEW_THREADS = 1 << 0
DESCENDANTS = NEW_THREADS | 1 << 1


def join(names: Names) -> str:
    return names if isinstance(names, str) else ",".join(names or ())


class Events:
    """Events, followed by the inputs of some metrics."""

    def __init__(self, events: str, metrics: str, flags: int = 0) -> None:
        self.handle = Handle(lib.events_new(None), "events_free")
        self.metrics = Handle(lib.metrics_new(self.handle), "metrics_free")
        if events:
            check(lib.events_add(self.handle, encode(events), flags))
        self.nr_named: int = lib.events_count(self.handle)
        if metrics:
            check(lib.metrics_add(self.metrics, encode(metrics), flags))

    def notes(self) -> tuple[str, ...]:
        notes = (lib.metrics_note(self.metrics, index) for index in itertools.count())
        return tuple(map(decode, itertools.takewhile(bool, notes)))


def explain(error: Error, events: str, metrics: str) -> Error:
    """Gives a refusal the name and the tier of what was refused."""
    if not isinstance(error, RefusedError):
        return error
    for texts in (events, ""), ("", metrics):
        try:
            trial = Events(*texts, SKIP_REFUSED)
        except Error:
            continue
        info = lib.machine_get_info(lib.events_machine(trial.handle)).contents
        error.tier = decode(lib.tier_name(info.tier))
        items = [lib.events_get(trial.handle, i) for i in range(trial.nr_named)]
        items += [lib.metrics_get(trial.metrics, i)
                  for i in range(lib.metrics_count(trial.metrics))]
        for item in (each.contents for each in items if each.contents.refusal):
            error.event = decode(item.name)
            if item.tier and error.kind != "unsupported":
                error.tier_needed = decode(lib.tier_name(item.tier))
            return error
    return error


def choose(events: str, metrics: str) -> Events:
    try:
        return Events(events, metrics)
    except Error as error:
        raise explain(error, events, metrics) from None


def check_threads(threads: Threads) -> Threads:
    if threads not in ("all", "this"):
        raise ValueError(f"threads is {threads!r}; use 'all' or 'this'")
    return threads


def open_set(events: Events, threads: Threads, pid: int = 0) -> Handle:
    """A stopped set of the calling thread, or of all the threads that a process has or makes."""
    counters = Handle(lib.set_new(events.handle, 0), "set_free")
    if threads == "this":
        check(lib.set_add_thread(counters, pid, 0))
        return counters
    result = lib.set_add_process(counters, pid, NEW_THREADS)
    # perf_event has told threads from processes since Linux 5.13.
    if result == -errno.EOPNOTSUPP:
        result = lib.set_add_process(counters, pid, DESCENDANTS)
    check(result)
    return counters
