"""<perfset/meter.h>, as ctypes declares it."""

from __future__ import annotations

import functools
from ctypes import POINTER, PyDLL, Structure, c_char, c_char_p, c_double, c_int, c_size_t, c_uint, c_void_p

from ._installation import library

STATUSES = ("ok", "invalid", "refused", "failed", "wrong-state", "forked")
THIS_THREAD, THIS_PROCESS, OTHER_PROCESS, CPUS = range(4)
BY = {"thread": 1, "cpu": 2}
TEXTS = ("set", "name", "title", "unit", "scope", "thread_name", "reason", "remedy", "advice")


class Options(Structure):
    _fields_ = [("size", c_size_t), ("cpus", c_char_p), ("target", c_int), ("pid", c_int), ("by", c_uint),
                ("strict", c_int)]


class Failure(Structure):
    _fields_ = [("status", c_int), ("message", c_char * 1020)]


class Metric(Structure):
    _fields_ = [*((name, c_char_p) for name in TEXTS),
                ("value", c_double), ("quality", c_int), ("id", c_int), ("user_only", c_int)]


# The result's type, and then the arguments'.
_FUNCTIONS = {
    "meter_open": (c_void_p, c_char_p, POINTER(Options), POINTER(Failure)),
    "meter_close": (None, c_void_p),
    "meter_start": (c_int, c_void_p),
    "meter_stop": (c_int, c_void_p),
    "meter_reset": (c_int, c_void_p),
    "meter_index": (c_int, c_void_p, c_char_p),
    "meter_read": (c_int, c_void_p, POINTER(c_double), POINTER(c_int), c_size_t),
    "meter_results": (c_void_p, c_void_p),
    "results_free": (None, c_void_p),
    "results_at": (POINTER(Metric), c_void_p, c_size_t),
    "results_warning": (c_char_p, c_void_p, c_size_t),
    "results_elapsed": (c_double, c_void_p),
    "results_text": (c_char_p, c_void_p),
    "quality_name": (c_char_p, c_int),
    "status_text": (c_char_p, c_int),
}


@functools.lru_cache(maxsize=None)
def meter_library() -> PyDLL:
    loaded = library("libperfset-meter.so.1")
    for name, types in _FUNCTIONS.items():
        function = getattr(loaded, f"perfset_{name}")
        function.restype, *function.argtypes = types
    return loaded
