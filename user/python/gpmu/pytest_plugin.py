# SPDX-License-Identifier: LGPL-2.1-or-later
"""The fixture gpmu_count. pytest finds this module through the package's entry point."""

from __future__ import annotations

import math
from typing import Any, Callable, Iterator

import pytest

from ._count import Counter, count
from ._errors import Error, RefusedError
from ._events import Names, Threads
from ._table import Table

PREFIX = "gpmu:"


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--gpmu-strict", action="store_true",
                     help="fail a test whose counts are refused or not exact")


@pytest.fixture
def gpmu_count(request: Any) -> Iterator[Callable[..., Counter]]:
    """gpmu.count(), whose counts also go to pytest's summary and to its JUnit XML.

    The test is skipped where the machine does not count what it asks for.
    """
    strict = request.config.getoption("gpmu_strict")
    counters: list[Counter] = []

    def make(events: Names = None, metrics: Names = None, *, threads: Threads = "all") -> Counter:
        try:
            counters.append(count(events, metrics, threads=threads))
        except RefusedError as error:
            if not strict:
                pytest.skip(str(error))
            raise
        return counters[-1]

    yield make
    doubts = []
    for counter in counters:
        try:
            records = counter.records()
        except Error:
            continue  # the test never entered it
        for record in records:
            value = None if math.isnan(record["value"]) else record["value"]
            request.node.user_properties.append((PREFIX + record["name"], value))
            if record["flags"]:
                request.node.user_properties.append((f"gpmu-flags:{record['name']}",
                                                     record["flags"]))
                doubts.append(f"{record['name']} is {record['flags']}")
    if strict and doubts:
        pytest.fail("; ".join(doubts), pytrace=False)


def pytest_terminal_summary(terminalreporter: Any) -> None:
    rows: list[list[Any]] = []
    for reports in terminalreporter.stats.values():
        for report in reports:
            if getattr(report, "when", None) != "teardown":
                continue
            for key, value in getattr(report, "user_properties", ()):
                if str(key).startswith(PREFIX):
                    rows.append([report.nodeid, key[len(PREFIX):], value, ""])
                elif str(key).startswith("gpmu-flags:") and rows:
                    rows[-1][-1] = value
    if rows:
        terminalreporter.section("gpmu")
        terminalreporter.write_line(Table(("test", "name", "value", "flags"), rows).text())
