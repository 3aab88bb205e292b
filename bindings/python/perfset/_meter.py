"""Counts sets and events from inside the program, with no launcher."""

from __future__ import annotations

import ctypes
import itertools
import math
import weakref
from typing import Any, Iterable, Iterator, Literal, NamedTuple

from . import _native
from ._installation import Error
from ._report import Row

Quality = Literal["exact", "scaled", "estimated", "simulated", "unavailable"]


class Metric(NamedTuple):
    """`value` is None if it is unavailable. `reason` says why it is not exact."""

    set: str
    name: str
    title: str
    unit: str
    scope: Literal["total", "thread", "cpu"]
    thread_name: str | None
    reason: str | None
    remedy: str | None
    advice: str | None
    value: float | None
    quality: Quality
    id: int | None
    user_only: bool


class Results(NamedTuple):
    """The metrics of the total, and then of each thread and CPU. `text` is a report for people."""

    metrics: list[Metric]
    warnings: list[str]
    elapsed_s: float | None
    text: str

    def rows(self) -> list[Row]:
        """The metrics, as pandas.DataFrame and csv.DictWriter take them."""
        return [metric._asdict() for metric in self.metrics]


def _text(given: bytes) -> str:
    return given.decode("utf-8", "replace")


def _number(given: float) -> float | None:
    return None if math.isnan(given) else given


def _bytes(text: str) -> bytes:
    if "\0" in text:
        raise Error(f"{text!r} holds a null character", "invalid")
    return text.encode("utf-8", "surrogateescape")


def _metric(given: _native.Metric) -> Metric:
    texts: list[Any] = [getattr(given, name) for name in _native.TEXTS]
    quality = _text(_native.meter_library().perfset_quality_name(given.quality))
    return Metric._make([*(text if text is None else _text(text) for text in texts), _number(given.value),
                         quality, None if given.id < 0 else given.id, bool(given.user_only)])


def _failure(status: int) -> Error:
    return Error(_text(_native.meter_library().perfset_status_text(status)), _native.STATUSES[status])


class _Handle:
    """Closes the meter once nothing refers to it, and so never under another thread's call."""

    def __init__(self, address: int) -> None:
        self._as_parameter_ = ctypes.c_void_p(address)
        weakref.finalize(self, _native.meter_library().perfset_meter_close, address).atexit = False


class Meter:
    """A stopwatch for counters. Each `with` block adds to those before it. See meter()."""

    def __init__(self, handle: _Handle) -> None:
        self._library = _native.meter_library()
        self._handle: _Handle | None = handle
        self._names = [metric.name for metric in self.results().metrics if metric.scope == "total"]
        # So that ctypes takes its first page faults now.
        self._library.perfset_meter_start(None)
        self._library.perfset_meter_stop(None)

    def _open_handle(self) -> _Handle:
        handle = self._handle
        if handle is None:
            raise Error("the meter is closed", "invalid")
        return handle

    def start(self) -> None:
        status = self._library.perfset_meter_start(self._open_handle())
        if status:
            raise self._failure_to_start(status)

    def _failure_to_start(self, status: int) -> Error:
        name = _native.STATUSES[status]
        causes = self.results().warnings if name in ("refused", "failed") else []
        return Error(causes[-1], name) if causes else _failure(status)

    def stop(self) -> None:
        status = self._library.perfset_meter_stop(self._open_handle())
        if status:
            raise _failure(status)

    def reset(self) -> None:
        """Forgets all counts. A meter that runs starts afresh."""
        status = self._library.perfset_meter_reset(self._open_handle())
        if status:
            raise self._failure_to_start(status)

    def close(self) -> None:
        """Frees the counters now, and not when the meter is collected."""
        self._handle = None

    def __enter__(self) -> Meter:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        # The block may have stopped or closed it, and the child of a fork leaves the block too.
        self._library.perfset_meter_stop(self._handle)

    def read(self) -> dict[str, float | None]:
        """Each metric's total so far, from one reading. The cheapest way to read a running meter."""
        values = (ctypes.c_double * len(self._names))()
        status = self._library.perfset_meter_read(self._open_handle(), values, None, len(values))
        if status:
            raise _failure(status)
        totals: dict[str, float | None] = {}
        for name, value in zip(self._names, values):
            totals.setdefault(name, _number(value))
        return totals

    def results(self) -> Results:
        library = self._library
        results = library.perfset_meter_results(self._open_handle())
        if not results:
            raise _failure(_native.STATUSES.index("forked"))

        def each(function: Any) -> Iterator[Any]:
            return itertools.takewhile(bool, (function(results, index) for index in itertools.count()))

        try:
            return Results([_metric(pointer.contents) for pointer in each(library.perfset_results_at)],
                           [_text(warning) for warning in each(library.perfset_results_warning)],
                           _number(library.perfset_results_elapsed(results)),
                           _text(library.perfset_results_text(results)))
        finally:
            library.perfset_results_free(results)

    def _index(self, name: str) -> int:
        return int(self._library.perfset_meter_index(self._open_handle(), _bytes(name)))

    def __getitem__(self, name: str) -> Metric:
        """The total of a metric, such as "page_faults" or "tlb.page_faults"."""
        index = self._index(name)
        if index < 0:
            raise KeyError(f"the meter has no metric {name!r}; it has {', '.join(self)}")
        return self.results().metrics[index]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._index(name) >= 0

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(self._names))

    def __str__(self) -> str:
        return self.results().text.rstrip("\n")


def _words(given: str | Iterable[object]) -> str:
    return given if isinstance(given, str) else ",".join(map(str, given))


def _options(target: str | None, pid: int | None, cpus: str | None, by: str) -> _native.Options:
    targets = {"thread": _native.THIS_THREAD, "process": _native.THIS_PROCESS, "cpus": _native.CPUS}
    options = _native.Options(size=ctypes.sizeof(_native.Options))
    if target is not None and target not in targets:
        raise Error(f"the target is one of {', '.join(targets)}, not {target!r}", "invalid")
    if pid is not None:
        if not 0 < pid < 2**31:
            raise Error(f"there is no process {pid}", "invalid")
        options.target, options.pid = _native.OTHER_PROCESS, pid
    if cpus is not None:
        options.target, options.cpus = _native.CPUS, _bytes(cpus)
    if target is not None and (target != "process" or pid is None):
        options.target = targets[target]
    for level in filter(None, (word.strip().lower() for word in by.split(","))):
        if level not in _native.BY:
            raise Error(f"rows are by thread or by cpu, not by {level!r}", "invalid")
        options.by |= _native.BY[level]
    return options


def meter(names: str | Iterable[str] = "overview", *,
          target: Literal["thread", "process", "cpus"] | None = None, pid: int | None = None,
          cpus: str | Iterable[int] | None = None, by: str | Iterable[str] = (),
          strict: bool = False) -> Meter:
    """Opens sets and events, as in "tlb,task-clock". The meter does not run yet.

    It counts this thread, or else the `target`, the process `pid`, or whatever runs on `cpus`. `by`
    adds rows for each "thread" or "cpu". With `strict`, a metric that cannot be counted is an Error.
    """
    options = _options(target, pid, None if cpus is None else _words(cpus), _words(by))
    options.strict = bool(strict)
    failure = _native.Failure()
    address = _native.meter_library().perfset_meter_open(_bytes(_words(names)), options, failure)
    if not address:
        raise Error(_text(failure.message), _native.STATUSES[failure.status])
    return Meter(_Handle(address))
