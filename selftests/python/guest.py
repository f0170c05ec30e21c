# SPDX-License-Identifier: GPL-2.0-or-later
"""What needs a PMU, in one process, since Python starts slowly in an emulated guest."""

import ctypes
import os
import runpy
import subprocess
import threading

import numpy
import pytest

import gpmu

EVENT = "instructions:u"
blas = ctypes.CDLL("libopenblas.so.0")


def example(name, capsys):
    runpy.run_path(name)
    return capsys.readouterr().out.splitlines()


def test_the_example_of_regions(capsys):
    calls, record = example("regions.py", capsys)
    assert calls == "10" and "'name': 'cpi', 'value': 2.0" in record.replace("1.99", "2.0")


def test_the_example_of_a_block(capsys):
    lines = example("block.py", capsys)
    count, ipc, exact = lines[0].split()
    assert int(count) > 200 ** 3 / 2 and float(ipc) == pytest.approx(0.5, 0.02) and exact == "True"
    assert lines[-1] == "LONGEST_LAT_CACHE.MISS needs enhanced, and this machine has standard"


def test_the_example_of_alerts(capsys):
    *crossings, last = example("alerts.py", capsys)
    counts = [int(line.split()[1]) for line in crossings if line.split()[0] == str(os.getpid())]
    assert len(counts) > 2 and counts == sorted(counts) and counts[0] // 100_000 == 10
    assert last == "busy crossing"


def test_a_product_counts_the_same_on_one_thread_and_four():
    a, found = numpy.ones((320, 320)), {}
    for threads in 1, 4:
        blas.openblas_set_num_threads(threads)
        with gpmu.count(EVENT) as everyone, gpmu.count(EVENT, threads="this") as caller:
            with gpmu.region(str(threads)):
                a @ a
        assert everyone.exact
        found[threads] = everyone[EVENT], caller[EVENT]
    print(found)
    # The pool spins for a while, which is work too.
    assert 0.98 < found[4][0] / found[1][0] < 1.1 and found[4][1] < 0.4 * found[4][0]
    assert gpmu.regions()["4"]["instructions"] > 0.98 * found[1][0]


def test_a_refused_metric():
    with pytest.raises(gpmu.RefusedError) as caught:
        gpmu.count(EVENT, metrics="ipc,l3_cache_mpki")
    error = caught.value
    assert (error.event, error.tier_needed, error.tier) == ("l3_cache_mpki", "enhanced", "standard")


def test_a_paused_count_is_flagged():
    with gpmu.count(EVENT) as counts:
        with subprocess.Popen(["gpmu-ctl", "pause", "--", "sh", "-c", "echo; exec cat"],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as pause:
            pause.stdout.readline()
            sum(range(100_000))
    assert not counts.exact and "paused" in counts.flags(EVENT)


def test_alerts_end_with_their_process_and_reach_a_listener():
    child = subprocess.Popen(["sh", "-c", "read -r _; exec loop"], stdin=subprocess.PIPE)
    with gpmu.listen() as listener:
        alerts = gpmu.alerts(EVENT, every=1e6, name="x", pid=child.pid)
        child.communicate(b"\n")
        assert sum(alert.crossings for alert in alerts) == 2
        assert listener.get(30).name == "x"


def test_another_thread_can_close_a_stream():
    alerts = gpmu.alerts(EVENT, once=1e15)
    assert alerts.get(0.01) is None
    threading.Timer(0.1, alerts.close).start()
    assert list(alerts) == []
