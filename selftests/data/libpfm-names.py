# SPDX-License-Identifier: GPL-2.0-or-later
"""Prints libpfm's Sapphire Rapids events: the name, the name with every attribute, and the code."""
import ctypes
import itertools
import os

os.environ["LIBPFM_FORCE_PMU"] = "spr"
pfm = ctypes.CDLL("libpfm.so.4")
BOTH_MODES = 9
EVENT_BITS = 0x1FFFFF


class Encoding(ctypes.Structure):
    _fields_ = [("codes", ctypes.POINTER(ctypes.c_uint64)),
                ("full_name", ctypes.POINTER(ctypes.c_char_p)), ("size", ctypes.c_size_t),
                ("count", ctypes.c_int), ("index", ctypes.c_int)]


def name_from(function, *arguments):
    """The first member of what an info function fills in, or None if it fails."""
    info = (ctypes.c_uint64 * 16)()
    return None if function(*arguments, 0, info) else ctypes.string_at(info[0]).decode()


def show(name):
    full_name = ctypes.c_char_p()
    encoding = Encoding(full_name=ctypes.pointer(full_name))
    if not pfm.pfm_get_os_event_encoding(name.encode(), BOTH_MODES, 0, ctypes.byref(encoding)):
        print(name, full_name.value.decode(), f"{encoding.codes[0]:x}")


assert pfm.pfm_initialize() == 0
index = pfm.pfm_find_event(b"UOPS_ISSUED") & ~EVENT_BITS
while index >= 0:
    event = name_from(pfm.pfm_get_event_info, index)
    show(event)
    attributes = (name_from(pfm.pfm_get_event_attr_info, index, i) for i in itertools.count())
    for attribute in itertools.takewhile(bool, attributes):
        if attribute == attribute.upper():
            show(f"{event}:{attribute}")
    index = pfm.pfm_get_event_next(index)
