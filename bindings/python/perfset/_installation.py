"""Finds the libraries and the program, which pip does not install with this module."""

from __future__ import annotations

import ctypes
import os
import shutil
import sysconfig
from pathlib import Path


class Error(Exception):
    """A failure of perfset's. Where a meter failed, `status` says how, as in "refused"."""

    def __init__(self, message: str, status: str = "failed") -> None:
        super().__init__(message)
        self.status = status


def _own_prefix() -> list[Path]:
    """That of `make install`, if this is in PREFIX/lib/pythonX.Y/site-packages/perfset."""
    above = list(Path(__file__).resolve().parents)
    return above[4:5] if len(above) > 4 and above[3].name in ("lib", "lib64") else []


def program() -> str | None:
    folders = [str(prefix / "bin") for prefix in _own_prefix()] + os.get_exec_path()
    return shutil.which("perfset", path=os.pathsep.join(folders))


def _library_folders(prefix: Path) -> list[Path]:
    return [prefix / "lib", prefix / "lib64", prefix / "lib" / (sysconfig.get_config_var("MULTIARCH") or "")]


def _places(soname: str) -> list[Path]:
    found = program()
    if not found:
        return []
    home = Path(found).resolve().parent
    # In a build tree, the libraries are beside the program.
    return [folder / soname for folder in (*_library_folders(home.parent), home)]


def library(soname: str) -> ctypes.PyDLL:
    """The one that goes with the program, or else the system's.

    Its calls keep the GIL, since waiting to get that back would be measured too.
    """
    try:
        return ctypes.PyDLL(next((str(path) for path in _places(soname) if path.exists()), soname))
    except OSError as error:
        raise Error(f"{error}; install perfset, and have it in the PATH") from None
