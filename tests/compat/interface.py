"""The names that users' programs and scripts rely on, as the build has them and as they are stored."""

import csv
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fixtures import BUILD, HERE, PERFSET, SOURCE, restore

# Each is run with --format json, in a folder with the fixtures. None depends on what this machine
# can measure. The first word is the heading under which its tables are listed.
SCENARIOS = [
    "stat stat -o - -I 10 -- sleep 0.03",
    "report report version-1.pset --at 0.1",
    "report report version-1-sharing.pset",
    "report report version-2-recording.pset",
    "report report version-3-simulation.pset",
    "compare report version-3-simulations.pset",
    "report report openmp.pset",
    "report report runtimes.pset",
    "report report service.pset",
    "report report roofline.pset",
    "report report perf.data",
    "compare compare perf.data perf.data",
    "annotate annotate version-1.pset sixty",
    "merge report version-2-merged.pset",
    "compare report version-2-comparison.pset",
    "compare compare -r 1 -w 0 -L n 1,2 true",
    "numa report version-2-placements.pset",
    "list list sets",
    "list list events",
    "list list cpus",
    "show show cpi --cpu-model spr",
    "import import --dry-run MINE.txt",
    "topo topo odd-machine.xml",
    "probe probe --only core-to-core",
    "doctor doctor",
    "verify verify cpi",
]


def run(*command: str | Path, folder: str = ".", status: int = 0) -> str:
    environment = {name: value for name, value in os.environ.items() if name != "PERFSET_PATH"}
    environment["XDG_DATA_HOME"] = os.path.abspath(folder)  # for what verify keeps
    done = subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, check=False)
    if done.returncode != status:
        raise SystemExit(f"{' '.join(map(str, command))}: status {done.returncode}\n{done.stderr}")
    return done.stderr if status else done.stdout


def perfset(*arguments: str, folder: str = ".", status: int = 0) -> str:
    return run(PERFSET, *arguments, folder=folder, status=status)


def symbols() -> set[str]:
    """With their versions, and the libraries' own names."""
    names = set()
    for library in BUILD / "libperfset.so", BUILD / "libperfset-meter.so":
        table = run("nm", "--dynamic", "--defined-only", "--with-symbol-versions", library)
        names |= {name for _, kind, name in map(str.split, table.splitlines()) if kind != "A"}
        sonames = re.findall(r"SONAME +(\S+)", run("objdump", "--private-headers", library))
        names |= {f"soname {name}" for name in sonames}
    return names


def options() -> set[str]:
    """Each command, each spelling of its options, whether they take a value, and the formats."""
    overview = perfset("--help").partition("Commands:\n")[2].partition("\n\n")[0]
    names = set()
    for command in re.findall(r"^  (\w+)", overview, re.MULTILINE):
        names.add(command)
        for short, long, value in re.findall(r"^  (?:(-\w),|   ) (--[\w-]+)( \S)?",
                                             perfset(command, "--help"), re.MULTILINE):
            names |= {f"{command} {name}{' VALUE' if value else ''}" for name in (short, long) if name}
    formats = perfset("list", "--format", "?", status=125).partition("there are ")[2]
    return names | {f"--format {name}" for name in re.findall(r"\w+", formats)}


def documents(view: list[str]) -> list[tuple[str, dict[str, Any], dict[str, list[str]]]]:
    """Of each scenario: its heading, its JSON, and the fields of each table."""
    results = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "MINE.txt").write_text("EVENTSET\nPMC0 L1D_REPLACEMENT\n", encoding="utf-8")
        for fixture in SOURCE / "tests/cli/version-1.sql", *HERE.glob("version-*.sql"):
            restore(fixture, Path(folder, fixture.stem + ".pset"))
        run("python3", "-B", SOURCE / "tests/perfdata/writer.py", "perf.data", folder=folder)
        for script in HERE.glob("*.script"):
            run("sh", "-c", '"$0" "$1" <"$2"', BUILD / "tests/bin/perfset-replay", script.stem + ".pset", script,
                folder=folder)
        shutil.copy(SOURCE / "tests/cli/odd-machine.xml", folder)
        for heading, command, *rest in map(str.split, SCENARIOS):
            document = json.loads(perfset(command, "--format", "json", *view, *rest, folder=folder))
            columns = {}
            for table, rows in document["tables"].items():
                # A table without rows shows its fields only as CSV's first line.
                columns[table] = list(rows[0]) if rows else next(csv.reader(perfset(
                    command, "--format", "csv", "--view", table, *rest, folder=folder).splitlines()))
            results.append((heading, document, columns))
    return results


def fields() -> set[str]:
    names = set()
    for heading, document, columns in documents([]):
        names |= {f"{heading} {key}" for key in document}
        names |= {f"{heading} task.{key}" for key in document.get("task", {})}
        names |= {f"{heading} tables.{table}.{column}" for table in columns for column in columns[table]}
        # Whether a live run has findings depends on the machine, so these have no heading.
        names |= {f"findings.{key}" for finding in document["findings"] for key in finding}
    return names


def unseen_tables() -> set[str]:
    """Those that the manual lists, and no scenario shows."""
    made = set(re.findall(r"^### `(\w+)`", (SOURCE / "docs/tables.md").read_text(encoding="utf-8"), re.MULTILINE))
    assert made
    return made - {table for _, _, columns in documents(["--view", "all"]) for table in columns}


LISTS: dict[str, Callable[[], set[str]]] = {"symbols": symbols, "options": options, "fields": fields}


def stored(name: str) -> set[str]:
    return set((HERE / f"{name}.txt").read_text(encoding="utf-8").splitlines())


def store(name: str, names: set[str]) -> None:
    (HERE / f"{name}.txt").write_text("".join(f"{line}\n" for line in sorted(names)), encoding="utf-8")


def complaints(name: str, promised: set[str], present: set[str]) -> str:
    text = ""
    if gone := promised - present:
        text += (f"These are in tests/compat/{name}.txt, so users rely on them, but they are gone. "
                 "Bring them back:\n" + "".join(f"    {line}\n" for line in sorted(gone)))
    if new := present - promised:
        text += (f"These are new. Run tests/compat/update, and commit tests/compat/{name}.txt:\n"
                 + "".join(f"    {line}\n" for line in sorted(new)))
    return text
