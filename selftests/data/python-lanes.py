# SPDX-License-Identifier: GPL-2.0-or-later
"""The Python column of faults.sh. Python starts slowly, so one process forks for each run.

Each line of input has a back end, the FIFO for the result, and the lane's directory and CPU.
"""

import ctypes
import os
import sys

import gpmu

EVENT = "instructions:u"


class Laps:
    """Counts each lap as a block. The lane calls look() before and after it."""

    def __init__(self):
        self.block, self.total, self.flags = None, 0, set()

    def look(self):
        block, self.block = self.block, None
        if "error" in self.flags:
            return
        try:
            if block is None:
                self.block = gpmu.count(EVENT).__enter__()
                return
            block.__exit__()
            self.total += block[EVENT]
            self.flags.update(block.flags(EVENT))
        except gpmu.Error:
            self.flags.add("error")


def run(backend, output, directory, cpu):
    os.environ["GPMU_BACKEND"] = backend
    words = b"lane", directory.encode(), cpu.encode(), b"host"
    with open(output, "w") as result:
        lane, laps = ctypes.CDLL("helpers/lane.so"), Laps()
        look = ctypes.CFUNCTYPE(None)(laps.look)
        hook = ctypes.c_void_p.in_dll(lane, "host_look")
        hook.value = ctypes.cast(look, ctypes.c_void_p).value
        lane.main(len(words), (ctypes.c_char_p * (len(words) + 1))(*words))
        print(laps.total, *laps.flags, file=result)


for line in sys.stdin:
    if not os.fork():
        run(*line.split())
        os._exit(0)
    os.wait()
