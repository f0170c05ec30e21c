# SPDX-License-Identifier: LGPL-2.1-or-later
"""libgpmu's structures, with the names that they have in C. Those that may grow stop early."""

from ctypes import (POINTER, Structure, c_bool, c_char, c_char_p, c_double, c_int, c_int32, c_int64,
                    c_size_t, c_uint32, c_uint64, c_void_p)

NAME_SIZE = 64


class gpmu_event(Structure):
    _fields_ = [
        ("name", c_char_p), ("unit", c_char_p), ("pmu", c_char_p), ("refusal", c_char_p),
        ("label", c_char_p), ("scale", c_double), ("config", c_uint64), ("threshold", c_uint64),
        ("window_ns", c_uint64), ("clear_below", c_uint64), ("flags", c_uint32),
        ("counters", c_uint32), ("pmu_type", c_uint32), ("source", c_int), ("tier", c_int),
    ]


class gpmu_metric(Structure):
    _fields_ = [
        ("name", c_char_p), ("unit", c_char_p), ("description", c_char_p), ("groups", c_char_p),
        ("formula", c_char_p), ("refusal", c_char_p), ("events", c_void_p),
        ("nr_events", c_size_t), ("tier", c_int),
    ]


class gpmu_machine_info(Structure):
    _fields_ = [("platform", c_char_p), ("title", c_char_p), ("arch", c_char_p), ("tier", c_int)]


class gpmu_value(Structure):
    _fields_ = [
        ("count", c_uint64), ("raw", c_uint64), ("enabled_ns", c_uint64),
        ("running_ns", c_uint64), ("crossings", c_uint64), ("flags", c_uint32),
    ]


class gpmu_place(Structure):
    _fields_ = [
        ("cpu", c_int32), ("core", c_int32), ("die", c_int32), ("socket", c_int32),
        ("node", c_int32),
    ]


class gpmu_row(Structure):
    _fields_ = [
        ("target", c_int32), ("place", gpmu_place), ("nr_cpus", c_uint32), ("flags", c_uint32),
        ("key", c_int64), ("elapsed_ns", c_uint64),
    ]


class gpmu_region(Structure):
    _fields_ = [
        ("name", c_char_p), ("path", c_char_p), ("depth", c_uint32), ("thread", c_int32),
        ("nr_threads", c_uint32), ("open", c_bool), ("calls", c_uint64), ("elapsed_ns", c_uint64),
        ("cpu_ns", c_uint64), ("elapsed_imbalance", c_double), ("imbalances", POINTER(c_double)),
    ]


class gpmu_ioc_event(Structure):
    _fields_ = [
        ("config", c_uint64), ("flags", c_uint32), ("trigger", c_uint32), ("threshold", c_uint64),
        ("window_ns", c_uint64), ("clear_below", c_uint64), ("name", c_char * NAME_SIZE),
        ("reserved", c_uint64 * 3),
    ]


class gpmu_alert(Structure):
    _fields_ = [
        ("type", c_int), ("flags", c_uint32), ("seq", c_uint64), ("time_ns", c_uint64),
        ("lost", c_uint64), ("set", c_uint64), ("target", c_uint32), ("index", c_uint32),
        ("event", gpmu_ioc_event), ("count", c_uint64), ("crossings", c_uint64),
        ("total", c_uint64), ("cgroup", c_uint64), ("ip", c_uint64), ("cpu", c_int32),
        ("pid", c_int32), ("tid", c_int32), ("comm", c_char * NAME_SIZE),
    ]


# The rest may change in any release.

class gpmu_saved_info(Structure):
    _fields_ = [
        ("kind", c_int), ("events", c_void_p), ("nr_named", c_size_t),
        ("command", POINTER(c_char_p)), ("title", c_char_p), ("target", c_char_p),
        ("view", c_void_p), ("interval_ns", c_uint64), ("repeat", c_uint64), ("has_cpus", c_bool),
        ("started", c_int64), ("path", c_char_p), ("host", c_char_p), ("kernel", c_char_p),
        ("processor", c_char_p), ("rank", c_int64),
    ]


class gpmu_saved_part(Structure):
    _fields_ = [
        ("snapshot", c_void_p), ("columns", POINTER(c_size_t)), ("labels", POINTER(c_char_p)),
        ("keys", c_void_p),
    ]


class gpmu_saved_value(Structure):
    _fields_ = [("count", c_uint64), ("samples", c_uint64), ("flags", c_uint32)]


class gpmu_saved_item(Structure):
    _fields_ = [
        ("name", c_char_p), ("object", c_char_p), ("depth", c_uint32), ("thread", c_int64),
        ("calls", c_uint64), ("elapsed_ns", c_uint64), ("cpu_ns", c_uint64),
        ("values", POINTER(gpmu_saved_value)),
    ]


class gpmu_saved_reading(Structure):
    _fields_ = [
        ("is_run", c_bool), ("elapsed_ns", c_uint64), ("parts", POINTER(gpmu_saved_part)),
        ("nr_parts", c_size_t), ("items", POINTER(gpmu_saved_item)), ("nr_items", c_size_t),
        ("status", c_int), ("omitted", c_bool),
    ]
