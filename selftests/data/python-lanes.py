# SPDX-License-Identifier: GPL-2.0-or-later
"""The Python column of faults.sh. Python starts slowly in a guest, so one process forks for each run.

Each line of input has a back end, the FIFO for the result, and the lane's directory and CPU.
"""

import ctypes
import os
import sys

import gpmu

EVENT = "instructions:u"


def run(backend, output, directory, cpu):
    os.environ["GPMU_BACKEND"] = backend
    words = b"lane", directory.encode(), cpu.encode(), b"host"
    argv = (ctypes.c_char_p * (len(words) + 1))(*words)
    with open(output, "w") as result:
        os.dup2(result.fileno(), 2)
        lane = ctypes.CDLL("helpers/lane.so").main
        try:
            with gpmu.count(EVENT) as counts:
                lane(len(words), argv)
            print(counts[EVENT], *counts.flags(EVENT), file=result)
        except gpmu.Error as error:
            print("- error:", error, file=result)


for line in sys.stdin:
    if not os.fork():
        run(*line.split())
        os._exit(0)
    os.wait()
