"""A recording's tables, from `perfset report`."""

from __future__ import annotations

import os
from typing import Any, Dict, Iterable, Iterator, Mapping, List, Union

from ._installation import Error, program

Row = Dict[str, Any]
Option = Union[str, float, Iterable[Union[str, int]], None]


class Report(Mapping[str, List[Row]]):
    """Maps each table's name to its rows. What was not measured is None."""

    def __init__(self, document: dict[str, Any]) -> None:
        self._tables: dict[str, list[Row]] = document["tables"]
        self.findings: list[Row] = document["findings"]
        self.task: Row = document.get("task", {})

    def __getitem__(self, name: str) -> list[Row]:
        if name not in self._tables:
            raise KeyError(f"the report has no table {name!r}; it has {', '.join(self)}")
        return self._tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __repr__(self) -> str:
        return f"<perfset.Report with the tables {', '.join(self)}>"


def _argument(name: str, value: Option) -> str:
    text = ",".join(map(str, value)) if isinstance(value, Iterable) and not isinstance(value, str) else value
    return f"--{name.rstrip('_').replace('_', '-')}" + ("" if value is True else f"={text}")


def report(path: str | os.PathLike[str] = "perfset.pset", **options: Option) -> Report:
    """Reads a recording, or a perf.data file.

    The options are those of `perfset report`, as in report(region="load", thread=[7, 8], from_=1.5).
    """
    # These are slow to load, and a program that only marks regions does not need them.
    import json
    import subprocess

    if options.keys() & {"format", "output", "help"}:
        raise TypeError("report() returns the tables, so it takes no format, output or help")
    perfset = program()
    if not perfset:
        raise Error("perfset is not in the PATH")
    arguments = [_argument(name, value) for name, value in options.items()
                 if value is not None and value is not False]
    done = subprocess.run([perfset, "report", "--format=json", *arguments, os.path.join(".", path)],
                          stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        raise Error(done.stderr.decode("utf-8", "replace").strip() or f"perfset's status was {done.returncode}")
    return Report(json.loads(done.stdout))
