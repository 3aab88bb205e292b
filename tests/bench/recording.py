"""What the benchmarks of perfset record share."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

PYTHON = "/usr/bin/python3"
PYTHON_JOB = [PYTHON, str(Path(__file__).resolve().with_name("python_job.py"))]


def give_up(reason: str) -> NoReturn:
    print(reason, file=sys.stderr)
    sys.exit(2)


def need(*programs: str) -> None:
    for program in programs:
        if not shutil.which(program):
            give_up(f"{program} is not installed")


def find_perfset() -> str:
    if "BUILD_DIR" not in os.environ:
        give_up("set BUILD_DIR to the build folder")
    return str(Path(os.environ["BUILD_DIR"], "perfset").resolve())


def output_of(command: list[str]) -> str:
    # A download of debug files would be timed too.
    environment = {**os.environ, "DEBUGINFOD_URLS": "", "LC_ALL": "C", "MAKEFLAGS": ""}
    done = subprocess.run(command, capture_output=True, text=True, errors="replace",
                          stdin=subprocess.DEVNULL, env=environment, check=False)
    if done.returncode:
        give_up(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stdout


def seconds_of(command: list[str]) -> float:
    start = time.perf_counter()
    output_of(command)
    return time.perf_counter() - start


def python_job(seconds: float) -> list[str]:
    """A fixed amount of work that takes about that long here."""
    trial = 20
    round_s = min(seconds_of([*PYTHON_JOB, "rounds", str(trial)]) for _ in range(2)) / trial
    return [*PYTHON_JOB, "rounds", str(max(round(seconds / round_s), 1))]


def tables_of(perfset: str, path: str) -> dict[str, list[dict[str, Any]]]:
    command = [perfset, "report", path, "--format", "json", "--view", "summary,procedures"]
    return json.loads(output_of(command))["tables"]


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


def peak_until_exit(pid: int) -> float:
    """In MB. rusage will not do: it includes the memory of this interpreter, from before the exec."""
    peak_kb = 0
    while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
        if line := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            peak_kb = int(line[1])
        time.sleep(0.001)
    return peak_kb * 1024 / 1e6


def cost_of(command: list[str]) -> Cost:
    """The CPU time is the process's own, without that of the command that it measures."""
    with tempfile.NamedTemporaryFile("r") as messages:
        quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
                 (os.POSIX_SPAWN_OPEN, 2, messages.name, os.O_WRONLY, 0)]
        start = time.perf_counter()
        pid = os.posix_spawn(command[0], command, os.environ, file_actions=quiet)
        peak_mb = peak_until_exit(pid)
        wall_s = time.perf_counter() - start
        cpu_s = time.clock_gettime(~pid << 3 | 2)  # what clock_getcpuclockid(3) returns
        if os.waitpid(pid, 0)[1]:
            give_up(f"{' '.join(command)[:200]} failed:\n{messages.read()}")
    return Cost(wall_s, cpu_s, peak_mb)
