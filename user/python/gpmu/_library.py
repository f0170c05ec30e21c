# SPDX-License-Identifier: LGPL-2.1-or-later
"""Loading libgpmu, calling it, and owning what it makes."""

from __future__ import annotations

import ctypes
import os
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_size_t, c_uint32, c_uint64
from ctypes import c_void_p as pointer
from typing import Any

from . import _structures as c
from ._errors import Error, LibraryError, RefusedError

SONAME = "libgpmu.so.1"
ADVICE = (
    "install the package libgpmu1, or run 'make install && ldconfig' in gpmu's source; "
    f"GPMU_LIBRARY=/path/to/{SONAME} names a copy elsewhere"
)
# By enum gpmu_error.
ERROR_KINDS = (
    "none", "system", "invalid", "unknown", "tier", "unsupported", "no-pmu", "no-module",
    "permission", "busy", "no-room", "limit", "target",
)
REFUSALS = ("tier", "unsupported", "no-pmu")

# Each function without its "gpmu_": its result, and then its arguments.
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "error_kind": (c_int,),
    "error_message": (c_char_p,),
    "tier_name": (c_char_p, c_int),
    "count_flag_name": (c_char_p, c_uint32),
    "machine_get_info": (POINTER(c.gpmu_machine_info), pointer),
    "events_new": (pointer, pointer),
    "events_free": (None, pointer),
    "events_add": (c_int, pointer, c_char_p, c_uint32),
    "events_count": (c_size_t, pointer),
    "events_get": (POINTER(c.gpmu_event), pointer, c_size_t),
    "events_machine": (pointer, pointer),
    "events_set_threshold":
        (c_int, pointer, c_size_t, c_int, c_uint64, c_uint64, c_uint64, c_char_p),
    "metrics_new": (pointer, pointer),
    "metrics_free": (None, pointer),
    "metrics_add": (c_int, pointer, c_char_p, c_uint32),
    "metrics_count": (c_size_t, pointer),
    "metrics_get": (POINTER(c.gpmu_metric), pointer, c_size_t),
    "metrics_note": (c_char_p, pointer, c_size_t),
    "metrics_value": (c_double, pointer, c_size_t, pointer, c_size_t, POINTER(c_uint32)),
    "set_new": (pointer, pointer, c_uint32),
    "set_free": (None, pointer),
    "set_add_thread": (c_int, pointer, c_int, c_uint32),
    "set_add_process": (c_int, pointer, c_int, c_uint32),
    "set_start": (c_int, pointer),
    "set_stop": (c_int, pointer),
    "set_read": (pointer, pointer),
    "set_alerts": (pointer, pointer),
    "snapshot_new": (pointer, pointer, c_int, c_uint64, c_uint64),
    "snapshot_add_target": (c_int, pointer, c_int, c_int, c_uint64, c_char_p),
    "snapshot_add_row":
        (c_int, pointer, c_int, pointer, c_uint32, c_uint32, POINTER(c.gpmu_value)),
    "snapshot_free": (None, pointer),
    "snapshot_nr_rows": (c_size_t, pointer),
    "snapshot_nr_events": (c_size_t, pointer),
    "snapshot_row": (POINTER(c.gpmu_row), pointer, c_size_t),
    "snapshot_value": (POINTER(c.gpmu_value), pointer, c_size_t, c_size_t),
    "snapshot_get_flags": (c_uint32, pointer, c_size_t, c_size_t),
    "snapshot_get_events": (pointer, pointer),
    "region_configure": (c_int, c_char_p, c_char_p, c_char_p, c_char_p),
    "region_begin": (c_int, c_char_p),
    "region_end_any": (c_int, c_char_p),
    "region_flush": (c_int,),
    "regions_read": (pointer,),
    "regions_free": (None, pointer),
    "regions_count": (c_size_t, pointer),
    "regions_get": (POINTER(c.gpmu_region), pointer, c_size_t),
    "regions_get_snapshot": (pointer, pointer),
    "regions_get_metrics": (pointer, pointer),
    "alerts_listen": (pointer,),
    "alerts_close": (None, pointer),
    "alerts_fd": (c_int, pointer),
    "alerts_next": (c_int, pointer, POINTER(POINTER(c.gpmu_alert))),
    "alerts_sync": (c_int, pointer),
    "saved_open": (pointer, c_char_p),
    "saved_close": (None, pointer),
    "saved_get_info": (POINTER(c.gpmu_saved_info), pointer),
    "saved_next": (c_int, pointer, POINTER(POINTER(c.gpmu_saved_reading))),
    "saved_is_complete": (c_bool, pointer),
    "saved_new_metrics": (pointer, pointer, c_bool),
}
# These keep the interpreter's lock, so that no switch of threads falls in what they measure.
BOUNDARIES = ("set_start", "set_stop", "region_begin", "region_end_any")


class _Library:
    """libgpmu's functions as attributes. Each is looked up at its first use."""

    def __getattr__(self, name: str) -> Any:
        if name not in PROTOTYPES:
            raise AttributeError(name)
        path = os.environ.get("GPMU_LIBRARY") or SONAME
        try:
            library = (ctypes.PyDLL if name in BOUNDARIES else ctypes.CDLL)(path)
        except OSError as error:
            raise LibraryError(f"cannot load libgpmu: {error}; {ADVICE}") from None
        if not hasattr(library, "gpmu_regions_read") or not hasattr(library, "gpmu_" + name):
            raise LibraryError(f"{path} is too old for this package; {ADVICE}")
        function = library["gpmu_" + name]
        function.restype, *arguments = PROTOTYPES[name]
        function.argtypes = arguments
        setattr(self, name, function)
        return function


lib = _Library()


def decode(text: bytes | None) -> str:
    return (text or b"").decode(errors="replace")


def encode(text: str | os.PathLike[str]) -> bytes:
    data = os.fsencode(text)
    if b"\0" in data:
        raise ValueError(f"{text!r} has a null character")
    return data


def last_error() -> Error:
    """The calling thread's last failure."""
    number, message = lib.error_kind(), decode(lib.error_message())
    kind = ERROR_KINDS[number] if number < len(ERROR_KINDS) else "system"
    error = RefusedError(message) if kind in REFUSALS else Error(message)
    error.kind = kind
    return error


def check(result: int) -> int:
    if result < 0:
        raise last_error()
    return result


class Handle:
    """Owns an object of the library's, and stands for it in calls.

    Nothing frees the object but the end of the last reference to its handle. So no thread can
    free what another is using, and the library allows a child of fork() to free it too.
    """

    def __init__(self, address: int | None, free: str) -> None:
        if not address:
            raise last_error()
        self._free = getattr(lib, free)
        self._as_parameter_ = pointer(address)

    def __del__(self) -> None:
        # In a cycle, another object's finalizer may still come to use the handle, and then fails.
        address = self.__dict__.pop("_as_parameter_", None)
        if address is not None:
            self._free(address)

    def __reduce__(self) -> str:
        raise TypeError("open counters cannot be copied or pickled")
