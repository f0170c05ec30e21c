# SPDX-License-Identifier: LGPL-2.1-or-later
"""Alerts from thresholds."""

from __future__ import annotations

import collections
import ctypes
import dataclasses
import os
import select
import threading
import time
from typing import Any, NamedTuple

from . import _events
from . import _structures as c
from ._errors import Error
from ._events import Threads
from ._library import Handle, check, decode, encode, lib

# By enum gpmu_alert_type.
TYPES = ("crossing", "clear", "lost", "unload", "load")
HAS_TASK, HAS_CGROUP, HAS_IP = 1 << 0, 1 << 1, 1 << 2
EVERY, ONCE, ABOVE = 1, 2, 3
ROW_GONE = 1 << 1
# How long a wait lasts before it looks whether the stream was closed, or its process has ended.
PATIENCE = 0.25


@dataclasses.dataclass(frozen=True)
class Alert:
    """One message of a stream; see gpmu_alerts_next(3). What does not apply is 0, "" or None."""

    type: str
    """One of "crossing", "clear" and "lost"; for a listener also "unload" and "load"."""
    name: str
    """The threshold's name, or else its event's."""
    count: int
    """The thread's or the CPU's count; for `above`, that of the period."""
    crossings: int
    """How many this alert stands for."""
    total: int
    """The thread's or the CPU's crossings so far."""
    lost: int
    """How many messages this reader missed here."""
    time_ns: int
    """As time.monotonic_ns()."""
    cpu: int | None
    pid: int | None
    tid: int | None
    comm: str
    cgroup: int | None
    ip: int | None


def _copy(alert: Any) -> Alert:
    task = alert.flags & HAS_TASK
    return Alert(
        type=TYPES[alert.type], name=decode(alert.event.name), count=alert.count,
        crossings=alert.crossings, total=alert.total, lost=alert.lost, time_ns=alert.time_ns,
        cpu=alert.cpu if alert.cpu >= 0 and TYPES[alert.type] in ("crossing", "clear") else None,
        pid=alert.pid if task else None, tid=alert.tid if task else None, comm=decode(alert.comm),
        cgroup=alert.cgroup if alert.flags & HAS_CGROUP else None,
        ip=alert.ip if alert.flags & HAS_IP else None)


class _Source(NamedTuple):
    stream: Handle | int
    counters: Handle | None = None  # the set that owns the stream; None for a listener
    can_end: bool = False  # the set counts another process


class Alerts:
    """A stream of alerts, for `for` and `async for`, and a context manager that closes it.

    Iteration waits for the next alert. It ends once the stream is closed, from any thread, or the
    watched process has ended, and all the alerts up to then have been taken.
    """

    def __init__(self, source: _Source) -> None:
        self._source: _Source | None = source
        self._ready: collections.deque[Alert] = collections.deque()
        self._lock = threading.RLock()
        self._process = os.getpid()

    def _fetch(self, source: _Source) -> bool:
        alert = ctypes.POINTER(c.gpmu_alert)()
        if not check(lib.alerts_next(source.stream, alert)):
            return False
        if alert.contents.type < len(TYPES):
            self._ready.append(_copy(alert.contents))
        return True

    def _take(self) -> Alert | _Source | None:
        """An alert, or else the source to wait for, or None at the end."""
        # A child would take its parent's alerts, and may have inherited the lock while it was held.
        if self._process != os.getpid():
            raise Error("these alerts belong to the parent process; open new ones after fork()")
        with self._lock:
            while not self._ready and self._source and self._fetch(self._source):
                pass
            return self._ready.popleft() if self._ready else self._source

    def _close_if_ended(self, source: _Source) -> None:
        if source.can_end:
            snapshot = Handle(lib.set_read(source.counters), "snapshot_free")
            if lib.snapshot_row(snapshot, 0).contents.flags & ROW_GONE:
                self.close()

    def get(self, timeout: float | None = None) -> Alert | None:
        """The next alert, or None if the stream ends or none comes within timeout seconds."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while isinstance(found := self._take(), _Source):
            left = deadline - time.monotonic()
            if left <= 0:
                return None
            waiter = select.poll()
            waiter.register(lib.alerts_fd(found.stream), select.POLLIN)
            if not waiter.poll(1000 * min(left, PATIENCE)):
                self._close_if_ended(found)
        return found

    def close(self) -> None:
        """Stops counting. The alerts that have come so far can still be taken."""
        if self._process != os.getpid():
            self._source = None
            return
        with self._lock:
            source, self._source = self._source, None
            if source is None:
                return
            if source.counters is not None:
                check(lib.set_stop(source.counters))
            check(lib.alerts_sync(source.stream))
            while self._fetch(source):
                pass

    def __enter__(self) -> Alerts:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Alerts:
        return self

    def __next__(self) -> Alert:
        if (alert := self.get()) is None:
            raise StopIteration
        return alert

    def __aiter__(self) -> Alerts:
        return self

    async def __anext__(self) -> Alert:
        import asyncio

        loop = asyncio.get_running_loop()
        # A storm of alerts must not starve the other tasks.
        await asyncio.sleep(0)
        while isinstance(found := self._take(), _Source):
            readable = asyncio.Event()
            descriptor = lib.alerts_fd(found.stream)
            loop.add_reader(descriptor, readable.set)
            timer = loop.call_later(PATIENCE, readable.set)
            try:
                await readable.wait()
            finally:
                timer.cancel()
                loop.remove_reader(descriptor)
            if loop.time() >= timer.when():
                self._close_if_ended(found)
        if found is None:
            raise StopAsyncIteration
        return found


def _whole(name: str, number: float, limit: int = 1 << 64) -> int:
    if not 0 <= number < limit or number != int(number):
        raise ValueError(f"{name} is {number!r}; use a whole number from 0 to {limit - 1}")
    return int(number)


def alerts(event: str, *, every: float | None = None, once: float | None = None,
           above: float | None = None, period: float = 0, clear_below: float = 0,
           name: str | None = None, pid: int = 0, threads: Threads = "all") -> Alerts:
    """Starts to watch a hardware event in each thread of this process, or of process pid.

    A thread alerts at each multiple of `every`, when it first reaches `once`, or when it has
    `above` events within `period` seconds; see gpmu-watch(1).
    """
    levels = {EVERY: every, ONCE: once, ABOVE: above}
    given = [(trigger, level) for trigger, level in levels.items() if level is not None]
    if len(given) != 1:
        raise ValueError("give exactly one of every, once and above")
    trigger, level = given[0]
    threshold = (trigger, _whole("the threshold", level),
                 _whole("the period in nanoseconds", round(period * 1e9)),
                 _whole("clear_below", clear_below), None if name is None else encode(name))
    pid = _whole("pid", pid, 1 << 31)
    events = _events.choose(event, "")
    for index in range(events.nr_named):
        check(lib.events_set_threshold(events.handle, index, *threshold))
    counters = _events.open_set(events, _events.check_threads(threads), pid)
    stream = Alerts(_Source(lib.set_alerts(counters), counters, pid not in (0, os.getpid())))
    check(lib.set_start(counters))
    return stream


def listen() -> Alerts:
    """Everybody's alerts on this machine. That needs the module and CAP_SYS_ADMIN."""
    return Alerts(_Source(Handle(lib.alerts_listen(), "alerts_close")))
