"""Regions, for `perfset stat` and `perfset record`."""

from __future__ import annotations

import ctypes
import functools
import operator
import os
import warnings
from typing import Any, Callable, TypeVar, cast, overload

from ._installation import Error, library

Function = TypeVar("Function", bound=Callable[..., Any])


def _load() -> ctypes.PyDLL | None:
    """Outside perfset there is nothing to measure, so a marked program runs without it."""
    if "PERFSET_REGIONS" not in os.environ:
        return None
    try:
        loaded = library("libperfset.so.1")
        for function in (loaded.perfset_region_begin, loaded.perfset_region_end_only,
                         loaded.perfset_region_reset, loaded.perfset_region_items):
            function.restype = None
    except (Error, AttributeError) as error:
        warnings.warn(f"regions are not measured: {error}", RuntimeWarning)
        return None
    loaded.perfset_region_items.argtypes = [ctypes.c_uint64]
    loaded.perfset_region_read.restype = ctypes.c_uint64
    return loaded


_library = _load()


def _encoded(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"a region's name is a str, not {type(name).__name__}")
    return name.replace("\0", "\\x00").encode("utf-8", "backslashreplace")


def _can_pause(function: Callable[..., Any]) -> bool:
    import inspect  # It is slow to load, and only decorators need it.
    return (inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function)
            or inspect.isasyncgenfunction(function))


class Region:
    """A context manager and a decorator. It holds only its name, so threads may share it."""

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        self._name = _encoded(name)

    def __enter__(self) -> None:
        if _library:
            _library.perfset_region_begin(self._name)

    def __exit__(self, *exception: object) -> None:
        # What is still open inside it is the block of a generator or a task that has paused.
        if _library:
            _library.perfset_region_end_only(self._name)

    def __call__(self, function: Function) -> Function:
        if _can_pause(function):
            raise TypeError("a call of a generator or a coroutine returns before its work is done; "
                            "use 'with perfset.region(...)' inside it")
        if not _library:
            return function

        @functools.wraps(function)
        def measured(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        return cast(Function, measured)


@overload
def region(name: str) -> Region: ...
@overload
def region(name: Function) -> Function: ...


def region(name: str | Callable[..., Any]) -> Region | Callable[..., Any]:
    """`with region("load"):`, `@region("load")`, or `@region` for the function's own name."""
    if callable(name):
        return Region(getattr(name, "__qualname__", type(name).__qualname__))(name)
    return Region(name)


def region_items(count: int) -> None:
    """Adds to the work done by this thread's innermost open region: rows, bytes, requests."""
    if not 0 <= operator.index(count) < 2**64:
        raise ValueError(f"{count} is no number of items")
    if _library:
        _library.perfset_region_items(operator.index(count))


def region_reset(name: str) -> None:
    """Forgets this thread's calls of the region so far, as after a warm-up."""
    encoded = _encoded(name)
    if _library:
        _library.perfset_region_reset(encoded)


def region_read(name: str) -> tuple[int, float] | None:
    """This thread's finished calls of the region, and their seconds. None outside perfset."""
    encoded, seconds = _encoded(name), ctypes.c_double()
    if not _library:
        return None
    return _library.perfset_region_read(encoded, ctypes.byref(seconds)), seconds.value
