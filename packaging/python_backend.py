"""Builds the Python module for pip. It needs no download, as on a cluster without a network."""

from __future__ import annotations

import base64
import hashlib
import io
import re
import tarfile
import zipfile
from pathlib import Path

MODULES = Path("bindings/python")
VERSION = re.findall(r"AC_INIT\(\[perfset\], \[(.*?)\]", Path("configure.ac").read_text(encoding="utf-8"))[0]
NAME = f"perfset-{VERSION}"
METADATA = f"""Metadata-Version: 2.1
Name: perfset
Version: {VERSION}
Summary: Regions, meters and recordings of perfset, a toolkit for performance counters
Requires-Python: >=3.8
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
""".encode()
WHEEL = b"Wheel-Version: 1.0\nGenerator: perfset\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def _sources() -> list[Path]:
    return sorted(path for path in (MODULES / "perfset").iterdir() if path.suffix in (".py", ".typed"))


def _record(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(data)}\n"


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    about, name = f"{NAME}.dist-info", f"{NAME}-py3-none-any.whl"
    files = {str(path.relative_to(MODULES)): path.read_bytes() for path in _sources()}
    files.update({f"{about}/METADATA": METADATA, f"{about}/WHEEL": WHEEL,
                  f"{about}/LICENSE": Path("LICENSE").read_bytes()})
    files[f"{about}/RECORD"] = ("".join(_record(*file) for file in files.items()) + f"{about}/RECORD,,\n").encode()
    with zipfile.ZipFile(Path(wheel_directory, name), "w") as wheel:
        for path, data in files.items():
            member = zipfile.ZipInfo(path)
            member.external_attr = 0o100644 << 16
            wheel.writestr(member, data, zipfile.ZIP_DEFLATED)
    return name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    with tarfile.open(Path(sdist_directory, f"{NAME}.tar.gz"), "w:gz") as archive:
        for path in ("pyproject.toml", "packaging/python_backend.py", "configure.ac", "LICENSE",
                     *map(str, _sources())):
            archive.add(path, f"{NAME}/{path}")
        about = tarfile.TarInfo(f"{NAME}/PKG-INFO")
        about.size = len(METADATA)
        archive.addfile(about, io.BytesIO(METADATA))
    return f"{NAME}.tar.gz"
