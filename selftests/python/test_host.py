# SPDX-License-Identifier: GPL-2.0-or-later
"""The Python package, with clocks that need no PMU and no privilege."""

import ctypes
import gc
import json
import math
import os
import pickle
import re
import subprocess
import sys
import textwrap
import threading
import time

import pytest

import gpmu
from gpmu import _library, _structures

TOP = os.environ["TOP"]
CLOCK = "task-clock"


def spin(milliseconds):
    end = time.thread_time() + milliseconds / 1000
    while time.thread_time() < end:
        pass


def in_threads(number, function):
    threads = [threading.Thread(target=function) for _ in range(number)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def python(source, status=0, **environment):
    """Regions last as long as their process, so each test of them has its own."""
    result = subprocess.run([sys.executable, "-c", textwrap.dedent(source)], text=True, timeout=120,
                            capture_output=True, env={**os.environ, **environment})
    assert result.returncode == status, result.stderr
    return result


def descriptors():
    return len(os.listdir("/proc/self/fd"))


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_structures_and_prototypes_match_the_headers():
    lines = ["#include <gpmu.h>"]
    for name, structure in vars(_structures).items():
        for field, _ in structure._fields_ if name.startswith("gpmu_") else ():
            known = getattr(structure, field)
            lines.append(f"_Static_assert(offsetof(struct {name}, {field}) == {known.offset} && "
                         f'sizeof(((struct {name} *)0)->{field}) == {known.size}, "{field}");')
    # These are indexed as arrays.
    for name in "gpmu_value", "gpmu_saved_part", "gpmu_saved_item", "gpmu_saved_value":
        size = ctypes.sizeof(getattr(_structures, name))
        lines.append(f'_Static_assert(sizeof(struct {name}) == {size}, "{name}");')
    for number, kind in enumerate(_library.ERROR_KINDS):
        name = kind.upper().replace("-", "_")
        lines.append(f'_Static_assert(GPMU_ERROR_{name} == {number}, "");')
    for name, (_, *arguments) in _library.PROTOTYPES.items():
        lines.append(f"typeof(gpmu_{name}({', '.join('0' * len(arguments))})) *call_{name};")
    assert len(lines) > 150
    subprocess.run(["gcc", "-fsyntax-only", f"-I{TOP}/user/include", f"-I{TOP}/kmod/uapi", "-xc",
                    "-"], input="\n".join(lines), text=True, check=True)


def test_the_version_is_the_release_s():
    with open(f"{TOP}/dkms.conf") as file:
        assert f'PACKAGE_VERSION="{gpmu.__version__}"' in file.read()


def test_all_threads_or_this_one():
    with gpmu.count(CLOCK) as everyone, gpmu.count(CLOCK, threads="this") as caller:
        in_threads(2, lambda: spin(30))
    assert everyone[CLOCK] - caller[CLOCK] > 55
    assert everyone.exact and everyone.flags() == () and everyone.elapsed > 0.03


def test_metrics_names_and_tables():
    metrics = ["twice=2 * task-clock", "none=task-clock / 0"]
    with gpmu.count([CLOCK, "duration_time/name='<b>'/"], metrics) as counts:
        spin(5)
        so_far = counts[CLOCK]
        spin(5)
    assert 4 < so_far < counts[" TASK-CLOCK"] - 4
    assert counts["twice"] == pytest.approx(2 * counts[CLOCK], rel=0.2)
    assert math.isnan(counts["none"]) and isinstance(counts["<b>"], int)
    assert re.search(r"^none +-$", str(counts), re.M)
    assert "&lt;b&gt;" in counts._repr_html_() and "<b>" not in counts._repr_html_()
    assert pickle.loads(pickle.dumps(counts)).records()[0] == counts.records()[0]
    with pytest.raises(KeyError, match="cycles was not counted; there are task-clock"):
        counts["cycles"]


def test_misuse_is_named():
    with pytest.raises(gpmu.Error, match="task-clok.*task-clock") as caught:
        gpmu.count("task-clok")
    assert pickle.loads(pickle.dumps(caught.value)).kind == "unknown"
    with pytest.raises(ValueError, match="'some'"):
        gpmu.count(CLOCK, threads="some")
    with pytest.raises(ValueError, match="null"):
        gpmu.count(CLOCK + "\0cycles")
    with pytest.raises(ValueError, match="whole number"):
        gpmu.alerts("instructions", every=-1)
    with pytest.raises(ValueError, match="exactly one"):
        gpmu.alerts("instructions")
    with pytest.raises(gpmu.Error, match="cannot have a threshold"):
        gpmu.alerts(CLOCK, every=1000)
    with pytest.raises(TypeError, match="needs a name"):
        gpmu.region(spin)
    with pytest.raises(TypeError, match="returns before its work"):
        gpmu.region("generator")(lambda: (yield))
    counter = gpmu.count(CLOCK)
    with pytest.raises(gpmu.Error, match="nothing has been counted"):
        counter[CLOCK]
    with counter, pytest.raises(gpmu.Error, match="in use"), counter:
        pass


def test_a_missing_library_is_explained():
    result = python("import gpmu; print('imported'); gpmu.count()", 1, GPMU_LIBRARY="/none.so")
    assert result.stdout == "imported\n"
    assert re.search("LibraryError: cannot load libgpmu.*libgpmu1.*make install", result.stderr)
    assert "too old" in python("import gpmu; gpmu.count()", 1, GPMU_LIBRARY="libm.so.6").stderr


def test_threads_and_the_collector_leak_nothing():
    shared, failures = gpmu.count(CLOCK), []

    def churn():
        try:
            for _ in range(50):
                with gpmu.count(CLOCK, threads="this"):
                    cycle = [gpmu.count(CLOCK, threads="this").__enter__()]
                    cycle.append(cycle)
                    gc.collect(0)
                try:
                    with shared:
                        pass
                    shared[CLOCK]
                except gpmu.Error as error:
                    assert re.match("this counter is in use|nothing has been", str(error))
        except BaseException as error:
            failures.append(error)

    gc.collect()
    before = descriptors()
    in_threads(4, churn)
    gc.collect()
    assert not failures and descriptors() == before


def test_a_child_cannot_disturb_its_parent():
    python("""
        import gpmu, os, time
        with gpmu.region("parent"), gpmu.count("task-clock") as counts:
            child = os.fork()
            if child:
                assert os.waitpid(child, 0)[1] == 0
                before, end = counts["task-clock"], time.thread_time() + 0.02
                while time.thread_time() < end:
                    pass
        if child:
            assert counts["task-clock"] > before + 15
        else:
            assert "nothing has been counted" in str(counts)
            with gpmu.region("child"), gpmu.count("task-clock") as counts:
                pass
            assert counts["task-clock"] > 0 and list(gpmu.regions()) == ["child"]
    """, GPMU_EVENTS=CLOCK)


def test_regions_are_data_and_load_again():
    result = python("""
        import gpmu, json, threading
        gpmu.configure_regions("task-clock", "cpus=task-clock / duration_time", save="r.gpmu")
        barrier = threading.Barrier(3)

        @gpmu.region("step é")
        def step():
            "Its docstring."
            barrier.wait()

        assert step.__doc__ == "Its docstring."
        try:
            with gpmu.region("job"):
                threads = [threading.Thread(target=step) for _ in range(2)]
                [thread.start() for thread in threads]
                step()
                [thread.join() for thread in threads]
                raise KeyError
        except KeyError:
            pass
        regions = gpmu.regions()
        assert regions["job/step é"].nr_threads == 3 and "<td" in regions._repr_html_()
        assert regions["job/step é"].imbalance["elapsed"] >= 0
        parts = [record for record in regions.records(threads=True) if record["depth"]]
        print(json.dumps([regions.records(), parts]))
    """, RANK="5")
    run = gpmu.load("r.gpmu")
    assert (run.kind, run.rank, run.complete, run.command[1]) == ("regions", 5, True, "-c")
    for live, saved in zip(json.loads(result.stdout), (run.records(), run.records(threads=True))):
        assert [{key: record[key] for key in live[0]} for record in saved] == live
    calls = {record["region"]: record["calls"] for record in run.records()}
    assert calls == {"job": 1, "job/step é": 3}
    assert "job/step é" in str(run)


def test_children_of_multiprocessing_and_sigterm_leave_their_regions():
    result = python("""
        import gpmu, multiprocessing, os, signal, time

        @gpmu.region("child")
        def child():
            pass

        with gpmu.region("parent"):
            process = multiprocessing.get_context("fork").Process(target=child)
            process.start()
            process.join()
            assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(60)
    """, -15, GPMU_EVENTS=CLOCK, GPMU_SAVE="r.gpmu")
    assert re.search(r"^child +1 .*^parent +0 [^\n]*cut-short", result.stderr, re.M | re.S)
    assert gpmu.load("r.gpmu").records()[0]["flags"] == "cut-short"
    assert len(os.listdir()) == 2


def test_saved_counts():
    subprocess.run(["gpmu-read", "--save", "c.gpmu", "-o", "c.csv", "-x,", "-I", "100",
                    "-e", "duration_time,task-clock", "--summary", "sleep", "0.25"], check=True)
    run = gpmu.load("c.gpmu", metrics="two=2 + 0 * task-clock")
    total, _, two = run.records()
    assert run.command == ["sleep", "0.25"] and (two["name"], two["value"]) == ("two", 2)
    steps = [r["value"] for r in run.records(intervals=True) if r["name"] == "duration_time"]
    assert len(steps) > 1 and sum(steps) == total["value"] > 2.4e8
    killed = gpmu.load(f"{TOP}/selftests/data/saved/1-killed.gpmu")
    assert not killed.complete and "cut-short" in killed.records()[0]["flags"]
    with pytest.raises(gpmu.Error, match="c.csv:1: this is not a saved run"):
        gpmu.load("c.csv")
    with pytest.raises(gpmu.Error, match="ipc"):
        gpmu.load("c.gpmu", metrics="ipc")


def test_the_fixture():
    with open("test_it.py", "w") as file:
        file.write(textwrap.dedent("""
            def test_counted(gpmu_count):
                with gpmu_count("task-clock") as counts:
                    pass
                assert counts["task-clock"] > 0

            def test_refused(gpmu_count):
                gpmu_count("node-prefetch-misses")
        """))
    command = [sys.executable, "-m", "pytest", "--junitxml=x.xml", "test_it.py"]
    output = subprocess.run(command, text=True, capture_output=True).stdout
    assert re.search(r"test_counted +task-clock(:u)? +[0-9].*1 passed, 1 skipped", output, re.S)
    with open("x.xml") as file:
        assert '<property name="gpmu:task-clock' in file.read()
    output = subprocess.run([*command, "--gpmu-strict"], text=True, capture_output=True).stdout
    assert "1 failed, 1 passed" in output and "RefusedError" in output
